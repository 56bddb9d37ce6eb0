"""Gateway JSON, read by rules that say where the records are and which keys hold what."""

import functools
import math
import re
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta

from ..meanings import number
from .reader import Found, Heard, Reader
from .values import ABSENT, Refusal, Tagged, find, parse_json

Text = Annotated[str, Meta(extra={"read": str})]
Scopes = tuple[Any, ...]  # A record, then each object around it.


class Rule(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    """See docs/formats.md. In a path or a tag, `a|b` takes the first that is there."""

    records: Text = ""
    tag: Text = "{key1}"
    value: Text = ""
    time: Text = ""
    quality: Text = ""
    good: tuple[Text, ...] = ("true",)
    good_below: Annotated[float, Meta(ge=0, le=2**64)] | None = None


class RuleReader(Reader):
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules

    def read(self, heard: Heard) -> list[Found]:
        return [Found(heard, apply_rules(self._rules, heard.topic, parse_json(heard.payload)))]


def apply_rules(rules: Sequence[Rule], topic: str, body: Any) -> list[Tagged]:
    """Raises Refusal if they find no tag."""
    if tags := [one for rule in rules for one in _apply(rule, topic, body)]:
        return tags
    raise Refusal("no_field", "its format finds no tag in it")


def _apply(rule: Rule, topic: str, body: Any) -> Iterator[Tagged]:
    steps = _steps(rule.records)
    naming = _naming(rule.tag)
    values, times, qualities = map(_choices, (rule.value, rule.time, rule.quality))
    is_batch = type(body) is list and not rule.records.startswith("*")
    for message in body if is_batch else [body]:
        for scopes, keys in _records(message, steps, (), ()):
            tag = _tag(naming, scopes, keys)
            if tag is None:
                continue
            cell = scopes[0]
            if values and type(cell) is dict:
                cell = _first(values, scopes[:1])
            is_good = not qualities or _is_good(rule, _first(qualities, scopes))
            time = _first(times, scopes)
            yield Tagged(
                topic, tag, number(cell) if is_good else math.nan, None if time is ABSENT else time
            )


class _Placeholder(NamedTuple):
    paths: list[str]
    is_optional: bool
    then: str  # The text up to the next.


class _Naming(NamedTuple):
    """A rule's `tag`, taken apart."""

    beginning: str
    placeholders: list[_Placeholder]


@functools.cache
def _steps(records: str) -> list[str]:
    """The paths between the stars."""
    return [step.strip(".") for step in records.split("*")]


@functools.cache
def _naming(tag: str) -> _Naming:
    beginning, *rest = re.split(r"\{(.*?)\}", tag)
    return _Naming(
        beginning,
        [
            _Placeholder(_choices(paths.rstrip("?")), paths.endswith("?"), then)
            for paths, then in batched(rest, 2, strict=True)
        ],
    )


@functools.cache
def _choices(paths: str) -> list[str]:
    return paths.split("|") if paths else []


def _records(
    node: Any, steps: list[str], around: Scopes, keys: tuple[str, ...]
) -> Iterator[tuple[Scopes, tuple[str, ...]]]:
    """Between two steps lies a `*`: each item of a list, or each entry of an object."""
    if steps[0]:
        around = (node, *around)
        node = _get(node, steps[0])
    if len(steps) == 1:
        if node is not ABSENT:
            yield (node, *around), keys
        return
    later = steps[1:]
    if later == [""] and type(node) is list:  # The usual case, without a call for each record.
        yield from (((child, *around), keys) for child in node)
    elif type(node) is dict:
        for key, child in node.items():
            yield from _records(child, later, around, (*keys, key))
    elif type(node) is list:
        for child in node:
            yield from _records(child, later, around, keys)


def _get(node: Any, path: str) -> Any:
    return find(node, path) if type(node) in (dict, list) else ABSENT


def _first(choices: list[str], scopes: Scopes) -> Any:
    for scope in scopes:
        for path in choices:
            if type(scope) is dict and (found := scope.get(path)) is not None:
                return found
            if (found := _get(scope, path)) is not ABSENT and found is not None:
                return found
    return ABSENT


def _tag(naming: _Naming, scopes: Scopes, keys: tuple[str, ...]) -> str | None:
    tag, placeholders = naming
    if keys:
        scopes = ({f"key{n}": key for n, key in enumerate(keys, 1)}, *scopes)
    for paths, is_optional, then in placeholders:
        found = _first(paths, scopes)
        if found is ABSENT and not is_optional:
            return None
        if type(found) is dict:
            found = "".join(f",{key}={value}" for key, value in sorted(found.items()))
        tag += then if found is ABSENT else f"{found}{then}"
    return tag


def _is_good(rule: Rule, quality: Any) -> bool:
    if quality is ABSENT:
        return True
    if rule.good_below is not None and not math.isnan(code := number(quality)):
        return 0 <= code < rule.good_below
    return str(quality).lower() in _lowered(rule.good)


@functools.cache
def _lowered(words: tuple[str, ...]) -> frozenset[str]:
    return frozenset(word.lower() for word in words)
