"""What all formats share: JSON, paths into it, and tagged values."""

import math
import re
from array import array
from collections.abc import Iterator
from itertools import accumulate, compress, repeat
from typing import Any

import msgspec

from ..meanings import number
from .loose_json import read_loosely

DEEPEST = 64
ABSENT: Any = object()
FROM_NOW: Any = object()  # As a time: no new sample, but what is known from now on.

_WORDS = re.compile(r"(?i)[^\W\d][\w /-]{0,40}|[-+]?(nan(\(\w*\))?|1\.#\w+)")
_NEITHER_QUOTE_NOR_BRACKET = bytes(set(range(256)) - set(b'"[]{}'))
_UP_OR_DOWN = bytes.maketrans(b"[{]}", array("b", [1, 1, -1, -1]))
_decode_json = msgspec.json.Decoder().decode


class Tagged(msgspec.Struct, frozen=True):
    """A value of NaN is a bad reading. The time is as the message has it, or None."""

    topic: str
    tag: str | None
    value: float
    time: Any
    writer: tuple[str, ...] = ()  # Its names, where several may share a topic. The fullest is last.
    held_only: bool = False  # It repeats a value, so it is only for signals that hold theirs.


class Columns(msgspec.Struct, frozen=True):
    """The tags of one topic and writer. It stands for a list of Tagged, and costs far less."""

    topic: str
    names: list[str]
    values: list[float]
    times: list[Any]
    writer: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[Tagged]:
        topics = repeat(self.topic)
        return map(Tagged, topics, self.names, self.values, self.times, repeat(self.writer))


type Tags = list[Tagged] | Columns


def named_columns(topic: str, names: list[Any], values: list[float], times: list[Any]) -> Columns:
    """Without the values whose name is None."""
    if None in names:
        is_named = [name is not None for name in names]
        names = list(compress(names, is_named))
        values = list(compress(values, is_named))
        times = list(compress(times, is_named))
    return Columns(topic, names, values, times)


class Refusal(Exception):
    """A message gives no readings."""

    def __init__(self, reason: str, cause: str) -> None:
        super().__init__(reason, cause)
        self.reason = reason  # To count it under: one of decoder.REASONS.
        self.cause = cause  # In words, for the log.


def _is_too_deep(payload: bytes) -> bool:
    if b"\\" not in payload:  # Then most strings can go at once, which is far quicker.
        payload = payload.translate(None, _NEITHER_QUOTE_NOR_BRACKET).replace(b'""', b"")
        # Most brackets are those of flat records, which add one level however many they are.
        if len(payload.replace(b"{}", b"")) < DEEPEST:
            return False
    brackets = re.sub(rb'"(?:[^"\\]|\\.)*+"?|[^"[\]{}]+', b"", payload)
    return max(accumulate(array("b", brackets.translate(_UP_OR_DOWN))), default=0) > DEEPEST


def parse_json(payload: bytes) -> Any:
    """Also a bare number, or a few words such as "I/O Timeout"."""
    crowded = len(payload) > DEEPEST and payload.count(b"[") + payload.count(b"{") > DEEPEST
    if crowded and _is_too_deep(payload):
        raise Refusal("too_deep", f"it is nested more than {DEEPEST} deep")
    try:
        try:
            return _decode_json(payload)
        except ValueError:
            text = payload.decode("utf-8-sig", "replace").strip("\0 \t\r\n")
            return read_loosely(text) if text[:1] in ("{", "[") else _bare_value(text)
    except ValueError:
        raise Refusal("unreadable", f"neither JSON nor a number: {bytes(payload[:60])!r}") from None


def _bare_value(text: str) -> str:
    """Raises ValueError unless it is a number, a few words, or a way to write no number."""
    if math.isnan(number(text)) and not _WORDS.fullmatch(text):
        raise ValueError(text)
    return text


def find(node: Any, path: str | None) -> Any:
    """Follows a dotted path through objects and lists. Keys may hold dots themselves."""
    if path is None:
        return node.get(None, ABSENT)
    if type(node) is list:
        index, dot, rest = path.partition(".")
        if not index.isdecimal() or len(index) > 9 or int(index) >= len(node):
            return ABSENT
        return find(node[int(index)], rest) if dot else node[int(index)]
    if type(node) is not dict:
        return ABSENT
    if path in node:
        return node[path]
    cut = -1
    while (cut := path.find(".", cut + 1)) >= 0:
        if path[:cut] in node and (value := find(node[path[:cut]], path[cut + 1 :])) is not ABSENT:
            return value
    return find(node[None], path) if None in node else ABSENT
