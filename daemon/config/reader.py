"""Reads a configuration from YAML, and says exactly where it is wrong.

The schema guides the reading of YAML's nodes. So each error has a line, and a tag named `on` or
`007` stays text.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import yaml
from msgspec import inspect

from ...adapters.errors import UserError, suggestion
from ...estimators.options import AnyMethod
from .templates import expand, filled
from .types import Config
from .yaml_nodes import (
    NOT_A_MAPPING,
    Entry,
    Invalid,
    Keys,
    Mapping,
    Node,
    Problem,
    Scalar,
    Sequence,
    compose,
    invalid,
)

LARGEST_FILE = 32 << 20
MOST_PROBLEMS = 10

_constructor = yaml.constructor.SafeConstructor()


def read_config(path: Path) -> Config:
    """Relative paths are taken from the file's own folder."""
    text = _read_bytes(path)
    try:
        root = expand(_compose(path, text))
        config = _build(inspect.type_info(Config), root, ())
    except Invalid as error:
        lines = [_placed(path, problem) for problem in error.problems[:MOST_PROBLEMS]]
        if "\N{NO-BREAK SPACE}".encode() in text:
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
        node = compose(f"[{text}]")
        assert node is not None
        return _build(kind, node, ())
    except yaml.YAMLError, UnicodeError:
        raise ValueError("write it like 'auto, {name: rls, lags: 6}'") from None
    except Invalid as error:
        problem = error.problems[0]
        raise ValueError(": ".join([*problem.keys, problem.text])) from None


def _placed(path: Path, problem: Problem) -> str:
    place = f"{path}, line {problem.line}"
    if problem.keys:
        place += f": {'.'.join(problem.keys)}"
    return f"{place}: {problem.text}"


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            text = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    if len(text) > LARGEST_FILE:
        raise UserError(f"{path} is larger than {LARGEST_FILE >> 20} MiB")
    return text


def _compose(path: Path, text: bytes) -> Node:
    try:
        root = compose(text)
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


def _build(kind: Any, node: Node, keys: Keys) -> Any:
    node = filled(node, keys)
    try:
        if isinstance(kind, inspect.UnionType):
            return _build_union(kind, node, keys)
        if isinstance(kind, inspect.StructType):
            return _build_struct(kind, _entries(node), node, keys)
        if isinstance(kind, inspect.DictType):
            return _build_dict(kind, node, keys)
        if isinstance(kind, inspect.VarTupleType):  # A single item needs no brackets.
            items = node.items if isinstance(node, Sequence) else [node]
            return tuple(_build(kind.item_type, item, keys) for item in items)
        if isinstance(kind, inspect.TupleType):
            return _build_span(kind, node, keys)
        return _build_scalar(kind, _text(node))
    except ValueError as error:
        raise invalid(node, keys, str(error)) from None


def _text(node: Node) -> str:
    if not isinstance(node, Scalar):
        raise ValueError("expected a single value")
    if node.is_null:
        raise ValueError("the value is missing (quote one that starts with #)")
    return node.text


def _entries(node: Node) -> dict[str, Entry]:
    if not isinstance(node, Mapping):
        raise ValueError(NOT_A_MAPPING)
    return node.entries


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
    raise ValueError(f"expected a {'whole ' if whole else ''}number {ends}, found {text!r}")


def _build_span(kind: inspect.TupleType, node: Node, keys: Keys) -> tuple[float, float]:
    if isinstance(node, Sequence) and len(node.items) == 2:
        low, high = (_build(kind.item_types[0], end, keys) for end in node.items)
        if low < high:
            return low, high
    raise ValueError("expected [lowest, highest], such as [0, 100]")


def _build_union(kind: inspect.UnionType, node: Node, keys: Keys) -> Any:
    """Either an optional value, or a choice of structs by name, given alone or with options."""
    if kind.includes_none:
        is_null = isinstance(node, Scalar) and node.is_null
        return None if is_null else _build(kind.types[0], node, keys)
    choices: dict[str, Any] = {getattr(choice, "tag", ""): choice for choice in kind.types}
    options = {"name": Entry(node, node)} if isinstance(node, Scalar) else dict(_entries(node))
    if "name" not in options:
        raise ValueError(f"'name' is missing. {suggestion('', choices)}")
    name = options.pop("name").value
    if not isinstance(name, Scalar):
        raise invalid(name, keys, f"expected a single name. {suggestion('', choices)}")
    if name.text not in choices:
        hint = suggestion(name.text, choices)
        raise invalid(name, keys, f"{name.text!r:.60} is not known. {hint}")
    return _build_struct(choices[name.text], options, node, keys)


def _build_struct(kind: Any, entries: dict[str, Entry], node: Node, keys: Keys) -> Any:
    fields = {field.name: field for field in kind.fields}

    def build_field(name: str, entry: Entry) -> Any:
        if name not in fields:
            raise invalid(entry.key, keys, f"unknown key {name!r}. {suggestion(name, fields)}")
        return _build(fields[name].type, entry.value, (*keys, name))

    values = _build_each(entries, build_field)
    if missing := [name for name, field in fields.items() if field.required and name not in values]:
        raise invalid(node, keys, f"missing {' and '.join(map(repr, missing))}")
    return kind.cls(**values)


def _build_dict(kind: inspect.DictType, node: Node, keys: Keys) -> dict[str, Any]:
    entries = _entries(node)
    if not entries:
        raise ValueError("name at least one")
    if kind.max_length and len(entries) > kind.max_length:
        raise ValueError(f"at most {kind.max_length} are allowed")

    def build_item(name: str, entry: Entry) -> Any:
        _build(kind.key_type, entry.key, (*keys, name))
        return _build(kind.value_type, entry.value, (*keys, name))

    return _build_each(entries, build_item)


def _build_each(entries: dict[str, Entry], build: Callable[[str, Entry], Any]) -> dict[str, Any]:
    """Goes on after a problem, so that one run shows several."""
    values: dict[str, Any] = {}
    problems: list[Problem] = []
    for name, entry in entries.items():
        try:
            values[name] = build(name, entry)
        except Invalid as error:
            problems += error.problems
            if len(problems) >= MOST_PROBLEMS:
                break
    if problems:
        raise Invalid(*problems)
    return values
