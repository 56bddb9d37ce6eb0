"""Reads a configuration from YAML, and says exactly where it is wrong.

The schema guides the reading of YAML's nodes. So each error has a line, and a tag named `on` or
`007` stays text.
"""

from pathlib import Path
from typing import Any

import msgspec
import yaml
from msgspec import inspect

from ..adapters.errors import UserError, suggestion
from ..estimators.options import AnyMethod
from .config import Config
from .fleet import Misplaced, expand

LARGEST_FILE = 32 << 20
DEEPEST = 20
MOST_PROBLEMS = 10
NULL = "tag:yaml.org,2002:null"

_Loader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_constructor = yaml.constructor.SafeConstructor()
Keys = tuple[str, ...]


class _Invalid(Exception):
    def __init__(self, *problems: tuple[yaml.Node, Keys, str]) -> None:
        self.problems = problems


def read_config(path: Path) -> Config:
    """Relative paths are taken from the file's own folder."""
    # Built among YAML's nodes, its parts would keep ten times their size from being freed.
    return msgspec.msgpack.decode(msgspec.msgpack.encode(_read(path)), type=Config)


def _read(path: Path) -> Config:
    try:
        expand(root := _compose(path))
        config = _build(inspect.type_info(Config), root, ())
    except Misplaced as error:
        node, text = error.args
        raise UserError(f"{path}, line {node.start_mark.line + 1}: {text}") from None
    except _Invalid as invalid:
        lines = [
            f"{path}, line {node.start_mark.line + 1}: {'.'.join(keys)}{': ' * bool(keys)}{text}"
            for node, keys, text in invalid.problems[:MOST_PROBLEMS]
        ]
        if "\N{NO-BREAK SPACE}".encode() in path.read_bytes():
            lines.append("The file holds no-break spaces, as from a web page. Use plain ones.")
        raise UserError("\n".join(lines)) from None

    def beside(text: str | None) -> str | None:
        return text and str(path.parent / Path(text).expanduser())

    files = {
        key: beside(getattr(config.mqtt, key)) for key in ("password_file", "ca", "cert", "key")
    }
    mqtt = msgspec.structs.replace(config.mqtt, **files)
    return msgspec.structs.replace(config, state=beside(config.state), mqtt=mqtt)


def read_estimators(text: str) -> tuple[AnyMethod, ...]:
    """As in a configuration's list, without its brackets. Raises ValueError."""
    try:
        kind = inspect.type_info(tuple[AnyMethod, ...])
        node: Any = yaml.compose(f"[{text}]", yaml.SafeLoader)
        return _build(kind, node, ())
    except yaml.YAMLError, RecursionError:
        raise ValueError("write it like 'auto, {name: rls, lags: 6}'") from None
    except _Invalid as invalid:
        _, keys, problem = invalid.problems[0]
        raise ValueError(": ".join([*keys, problem])) from None


def _compose(path: Path) -> yaml.Node:
    try:
        with path.open("rb") as file:
            text = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    if len(text) > LARGEST_FILE:
        raise UserError(f"{path} is larger than {LARGEST_FILE >> 20} MiB")
    try:
        depth = 0
        for event in yaml.parse(text, _Loader):  # The composer recurses, in C, without a limit.
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > DEEPEST:
                raise UserError(f"{path} is nested more than {DEEPEST} deep")
        root = yaml.compose(text, _Loader)
    except yaml.MarkedYAMLError as error:
        marks = [mark.line + 1 for mark in (error.problem_mark, error.context_mark) if mark]
        context = f", {error.context} from line {marks[-1]}" if error.context else ""
        cure = "Indent with spaces, not tabs." if b"\t" in text else "Check indents and brackets."
        raise UserError(f"{path}, line {marks[0]}: {error.problem}{context}. {cure}") from None
    except yaml.YAMLError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if root is None:
        raise UserError(f"{path} is empty. It needs `mqtt` and `models`.")
    return root


def _build(kind: Any, node: yaml.Node, keys: Keys) -> Any:
    try:
        if isinstance(kind, inspect.UnionType):
            return _build_union(kind, node, keys)
        if isinstance(kind, inspect.StructType):
            return _build_struct(kind, _entries(node, keys), node, keys)
        if isinstance(kind, inspect.DictType):
            return _build_dict(kind, node, keys)
        if isinstance(kind, inspect.VarTupleType):  # A single item needs no brackets.
            items = node.value if isinstance(node, yaml.SequenceNode) else [node]
            return tuple(_build(kind.item_type, item, keys) for item in items)
        if isinstance(kind, inspect.TupleType):
            return _build_span(kind, node, keys)
        if not isinstance(node, yaml.ScalarNode):
            raise ValueError("expected a single value")
        if node.tag == NULL:
            raise ValueError("the value is missing (quote one that starts with #)")
        return _build_scalar(kind, node.value)
    except ValueError as error:
        raise _Invalid((node, keys, str(error))) from None


def _build_scalar(kind: Any, text: str) -> Any:
    if isinstance(kind, inspect.Metadata) and kind.extra:
        return kind.extra["read"](text)
    if isinstance(kind, inspect.LiteralType):
        if text not in kind.values:
            raise ValueError(f"{text!r} is not valid. {suggestion(text, map(str, kind.values))}")
        return text
    if isinstance(kind, inspect.BoolType):
        if text.lower() not in _constructor.bool_values:
            raise ValueError(f"expected true or false, found {text!r}")
        return _constructor.bool_values[text.lower()]
    return _build_number(kind, text)


def _build_number(kind: Any, text: str) -> float:
    whole = isinstance(kind, inspect.IntType)
    lowest = kind.gt if kind.ge is None else kind.ge
    highest = kind.lt if kind.le is None else kind.le
    try:
        number = int(text) if whole else float(text)
        if lowest <= number <= highest and number not in (kind.gt, kind.lt):
            return number
    except ValueError:
        pass
    ends = f"{'above' if kind.ge is None else 'from'} {lowest:g} "
    ends += f"{'and below' if kind.le is None else 'up to'} {highest:g}"
    raise ValueError(f"expected a {'whole ' * whole}number {ends}, found {text!r}")


def _build_span(kind: inspect.TupleType, node: yaml.Node, keys: Keys) -> tuple[float, float]:
    if isinstance(node, yaml.SequenceNode) and len(node.value) == 2:
        low, high = (_build(kind.item_types[0], end, keys) for end in node.value)
        if low < high:
            return low, high
    raise ValueError("expected [lowest, highest], such as [0, 100]")


def _build_union(kind: inspect.UnionType, node: yaml.Node, keys: Keys) -> Any:
    """Either an optional value, or a choice of structs by name, given alone or with options."""
    if kind.includes_none:
        return None if node.tag == NULL else _build(kind.types[0], node, keys)
    choices: dict[str, Any] = {getattr(choice, "tag", ""): choice for choice in kind.types}
    entries = {"name": (node, node)} if isinstance(node, yaml.ScalarNode) else _entries(node, keys)
    if "name" not in entries:
        raise ValueError(f"'name' is missing. {suggestion('', choices)}")
    _, named = entries.pop("name")
    if (name := str(named.value)) not in choices:
        raise _Invalid((named, keys, f"{name!r:.60} is not known. {suggestion(name, choices)}"))
    return _build_struct(choices[name], entries, node, keys)


def _build_struct(kind: Any, entries: dict[str, Any], node: yaml.Node, keys: Keys) -> Any:
    fields = {field.name: field for field in kind.fields}

    def build_field(name: str, key: yaml.Node, value: yaml.Node) -> Any:
        if name not in fields:
            raise _Invalid((key, keys, f"unknown key {name!r}. {suggestion(name, fields)}"))
        return _build(fields[name].type, value, (*keys, name))

    values = _build_each(entries, build_field)
    if missing := [name for name, field in fields.items() if field.required and name not in values]:
        raise _Invalid((node, keys, f"missing {' and '.join(map(repr, missing))}"))
    return kind.cls(**values)


def _build_dict(kind: inspect.DictType, node: yaml.Node, keys: Keys) -> dict[str, Any]:
    entries = _entries(node, keys)
    if not entries or len(entries) > (kind.max_length or len(entries)):
        raise ValueError(
            f"at most {kind.max_length} are allowed" if entries else "name at least one"
        )

    def build_item(name: str, key: yaml.Node, value: yaml.Node) -> Any:
        _build(kind.key_type, key, (*keys, name))
        return _build(kind.value_type, value, (*keys, name))

    return _build_each(entries, build_item)


def _build_each(entries: dict[str, Any], build: Any) -> dict[str, Any]:
    """Goes on after a problem, so that one run shows several."""
    values, problems = {}, []
    for name, (key, value) in entries.items():
        try:
            values[name] = build(name, key, value)
        except _Invalid as invalid:
            problems += invalid.problems
            if len(problems) >= MOST_PROBLEMS:
                break
    if problems:
        raise _Invalid(*problems)
    return values


def _entries(node: yaml.Node, keys: Keys, depth: int = 0) -> dict[str, tuple[yaml.Node, yaml.Node]]:
    """A mapping's key and value nodes by name, with those that `<<` merges in."""
    if not isinstance(node, yaml.MappingNode) or depth > DEEPEST:
        raise ValueError("expected `key: value` pairs here, with a space after each colon")
    merged, own = {}, {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _Invalid((key, keys, "a key must be plain text"))
        if key.value == "<<":
            for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                merged = _entries(source, keys, depth + 1) | merged
        elif key.value in own:
            first = own[key.value][0].start_mark.line + 1
            raise _Invalid((key, keys, f"{key.value!r} is already given on line {first}"))
        else:
            own[key.value] = key, value
    return merged | own
