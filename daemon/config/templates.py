"""Expands `defaults` and `for_each` in a configuration's YAML nodes, keeping their lines."""

from .types import MOST_MODELS
from .yaml_nodes import (
    LARGEST_SIZE,
    TOO_LARGE,
    Entry,
    Keys,
    Mapping,
    Node,
    Scalar,
    Sequence,
    add_entry,
    invalid,
    mapping,
    merged,
    scalar,
)

PLACEHOLDER = "$each"


class Member(Node, gc=False):
    """A part of one model of a `for_each`. It is filled in when it is read, and then let go."""

    template: Node
    each: str


def expand(root: Node) -> Node:
    if not isinstance(root, Mapping):
        return root
    entries = dict(root.entries)
    given = entries.pop("defaults", None)
    defaults = merged(given.value, ("defaults",)) if given else {}
    if (models := entries.get("models")) and isinstance(models.value, Mapping):
        entries["models"] = Entry(models.key, _expand_models(models.value, defaults))
    return mapping(entries, root.line)


def filled(node: Node, keys: Keys) -> Node:
    """A member with its name put in, one level deep. Any other node is left as it is."""
    if not isinstance(node, Member):
        return node
    template, each = node.template, node.each
    if isinstance(template, Sequence):
        items = [_member(item, each, keys) for item in template.items]
        return Sequence(node.line, node.size, items)
    assert isinstance(template, Mapping)
    entries: dict[str, Entry] = {}
    for entry in template.entries.values():
        key = _filled_text(entry.key, each, keys)
        add_entry(entries, key, _member(entry.value, each, keys), keys)
    return Mapping(node.line, node.size, entries)


def _expand_models(models: Mapping, defaults: dict[str, Entry]) -> Mapping:
    keys = ("models",)
    expanded: dict[str, Entry] = {}
    size = 0
    for entry in models.entries.values():
        for name, model in _models_of(entry, defaults):
            add_entry(expanded, name, model, keys)
            size += model.size
            if size > LARGEST_SIZE:
                raise invalid(name, (), TOO_LARGE)
            if len(expanded) > MOST_MODELS:
                raise invalid(name, keys, f"at most {MOST_MODELS} are allowed")
    return Mapping(models.line, size, expanded)


def _models_of(entry: Entry, defaults: dict[str, Entry]) -> list[tuple[Scalar, Node]]:
    name, written = entry.key, entry.value
    if not isinstance(written, Mapping) or not (defaults or "for_each" in written.entries):
        return [(name, written)]
    own = dict(written.entries)
    for_each = own.pop("for_each", None)
    model = mapping(defaults | own, written.line)
    if for_each is None:
        return [(name, model)]
    members = _names(for_each.value)
    if PLACEHOLDER not in name.text:
        raise invalid(name, (), f"with `for_each`, the model's name must hold {PLACEHOLDER}")
    return [(_filled_text(name, each, ()), _member(model, each, ())) for each in members]


def _names(members: Node) -> list[str]:
    items = members.items if isinstance(members, Sequence) else []
    names = [item.text for item in items if isinstance(item, Scalar)]
    if not names or len(names) < len(items):
        raise invalid(members, (), "`for_each` takes a list of names, such as [a, b]")
    if len(names) > MOST_MODELS:
        raise invalid(members, (), f"`for_each` takes {MOST_MODELS} names at most")
    return names


def _member(template: Node, each: str, keys: Keys) -> Node:
    if isinstance(template, Scalar):
        return _filled_text(template, each, keys)
    return Member(template.line, template.size, template, each)


def _filled_text(template: Scalar, each: str, keys: Keys) -> Scalar:
    if PLACEHOLDER not in template.text:
        return template
    return scalar(template.text.replace(PLACEHOLDER, each), False, template.line, keys)
