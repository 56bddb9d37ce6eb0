"""Gateway JSON, read by rules that say where the records are and which keys hold what."""

import functools
import math
import operator
import re
from collections.abc import Sequence
from itertools import batched, repeat
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta

from ..meanings import number, numbers
from .reader import Found, Heard, Reader
from .records import Siblings, siblings
from .values import Columns, Refusal, named_columns, parse_json

Text = Annotated[str, Meta(extra={"read": str})]
_KEY = re.compile(r"key([1-9][0-9]?)")  # No message is nested deeper than two digits count.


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
        self._plans = [_plan(rule) for rule in rules]

    def read(self, heard: Heard) -> list[Found]:
        return [Found(heard, self.tags_in(heard.topic, parse_json(heard.payload)))]

    def tags_in(self, topic: str, body: Any) -> Columns:
        """Raises Refusal if the rules find none."""
        names: list[str | None] = []  # None for a record without one.
        values: list[float] = []
        times: list[Any] = []
        for plan in self._plans:
            is_batch = type(body) is list and not plan.rule.records.startswith("*")
            for message in body if is_batch else [body]:
                for records in siblings(message, plan.steps):
                    names += _names(plan, records)
                    values += _values(plan, records)
                    times += records.column(plan.times)
        columns = named_columns(topic, names, values, times)
        if not columns.names:
            raise Refusal("no_field", "its format finds no tag in it")
        return columns


class _Placeholder(NamedTuple):
    paths: list[str]
    key_numbers: list[int]  # Of those paths that are `key1`, `key2` and so on.
    is_optional: bool
    then: str  # The text up to the next.


class _Plan(NamedTuple):
    """A rule, taken apart."""

    rule: Rule
    steps: list[str]  # The paths between the stars of `records`.
    beginning: str  # Of `tag`.
    placeholders: list[_Placeholder]
    values: list[str]
    times: list[str]
    qualities: list[str]


def _plan(rule: Rule) -> _Plan:
    beginning, *rest = re.split(r"\{(.*?)\}", rule.tag)
    return _Plan(
        rule=rule,
        steps=[step.strip(".") for step in rule.records.split("*")],
        beginning=beginning,
        placeholders=[_placeholder(text, then) for text, then in batched(rest, 2, strict=True)],
        values=_choices(rule.value),
        times=_choices(rule.time),
        qualities=_choices(rule.quality),
    )


def _placeholder(text: str, then: str) -> _Placeholder:
    paths = _choices(text.rstrip("?"))
    keys = [int(key[1]) for path in paths if (key := _KEY.fullmatch(path))]
    return _Placeholder(paths, keys, text.endswith("?"), then)


def _choices(paths: str) -> list[str]:
    return paths.split("|") if paths else []


def _names(plan: _Plan, records: Siblings) -> Sequence[str | None]:
    """None for a record that lacks a part of its name."""
    names: Sequence[str | None] = [plan.beginning] * len(records.cells)
    for paths, key_numbers, is_optional, then in plan.placeholders:
        parts = records.keys_under(key_numbers) or records.column(paths)
        names = [
            None
            if name is None or (part is None and not is_optional)
            else name + (part if type(part) is str else _as_text(part)) + then
            for name, part in zip(names, parts, strict=True)
        ]
    return names


def _as_text(part: Any) -> str:
    if type(part) is dict:
        return "".join(f",{key}={value}" for key, value in sorted(part.items()))
    return "" if part is None else str(part)


def _values(plan: _Plan, records: Siblings) -> list[float]:
    values = numbers(records.own_column(plan.values))
    if not plan.qualities:
        return values
    qualities = records.column(plan.qualities)
    if _are_identical(qualities) and _is_good(plan.rule, qualities[0]):
        return values
    return [
        value if _is_good(plan.rule, quality) else math.nan
        for value, quality in zip(values, qualities, strict=True)
    ]


def _are_identical(qualities: list[Any]) -> bool:
    """To be equal is not enough: 1 equals true, and a rule may take only one of them as good."""
    return all(map(operator.is_, qualities, repeat(qualities[0])))


def _is_good(rule: Rule, quality: Any) -> bool:
    if quality is None:
        return True
    if rule.good_below is not None and not math.isnan(code := number(quality)):
        return 0 <= code < rule.good_below
    return str(quality).lower() in _lowered(rule.good)


@functools.cache
def _lowered(words: tuple[str, ...]) -> frozenset[str]:
    return frozenset(word.lower() for word in words)
