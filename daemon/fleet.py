"""Expands `defaults` and `for_each` in a configuration's YAML nodes, keeping their lines."""

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from .config import MOST_MODELS

PLACEHOLDER = "$each"
MOST_NODES = 5_000_000
DEEPEST = 20


class Misplaced(Exception):
    """The node, and what is wrong with it."""


def expand(root: Node) -> None:
    if not isinstance(root, MappingNode):
        return
    defaults, budget = _take(root, "defaults"), [MOST_NODES]
    models = next((value for key, value in root.value if key.value == "models"), None)
    if not isinstance(models, MappingNode):
        return
    expanded = []
    for name, written in models.value:
        if not isinstance(written, MappingNode):
            expanded.append((name, written))
            continue
        model = MappingNode(written.tag, list(written.value), written.start_mark, written.end_mark)
        if defaults:  # As a merge, so that the model's own keys win.
            model.value.append((ScalarNode("", "<<", defaults.start_mark), defaults))
        if (members := _take(model, "for_each")) is None:
            expanded.append((name, model))
            continue
        names = members.value if isinstance(members, SequenceNode) else []
        if not 0 < len(names) <= MOST_MODELS or not all(isinstance(n, ScalarNode) for n in names):
            raise Misplaced(members, "`for_each` takes a list of names, such as [a, b]")
        if PLACEHOLDER not in str(name.value):
            raise Misplaced(name, f"with `for_each`, the model's name must hold {PLACEHOLDER}")
        expanded += [tuple(_filled(n, each.value, budget) for n in (name, model)) for each in names]
    models.value = expanded


def _take(mapping: MappingNode, wanted: str) -> Node | None:
    found = [value for key, value in mapping.value if key.value == wanted]
    if len(found) > 1:
        raise Misplaced(found[1], f"{wanted!r} is given twice")
    mapping.value = [(key, value) for key, value in mapping.value if key.value != wanted]
    return found[0] if found else None


def _filled(node: Node, each: str, budget: list[int], depth: int = 0) -> Node:
    budget[0] -= 1
    if budget[0] < 0 or depth > DEEPEST:
        raise Misplaced(node, "`for_each` makes too large a configuration")
    if isinstance(node, ScalarNode):
        return ScalarNode(node.tag, node.value.replace(PLACEHOLDER, each), node.start_mark)

    def fill(child: Node) -> Node:
        return _filled(child, each, budget, depth + 1)

    if isinstance(node, SequenceNode):
        return SequenceNode(node.tag, list(map(fill, node.value)), node.start_mark)
    return MappingNode(node.tag, [(fill(k), fill(v)) for k, v in node.value], node.start_mark)
