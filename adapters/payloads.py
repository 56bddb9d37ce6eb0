"""Turns MQTT payloads into readings: bare values, and flat or nested JSON."""

import json
import math
import re
from array import array
from collections.abc import Callable, Iterable
from itertools import accumulate, compress
from typing import Any, NamedTuple

import msgspec

from .readings import UNDATED, Readings
from .stamps import read_stamp

LARGEST_PAYLOAD = 1 << 20
DEEPEST = 64
TIME_KEYS = ("time", "timestamp", "ts")
WORDS: dict[str, float] = dict.fromkeys(("false", "off", "man", "manual"), 0.0)
WORDS |= dict.fromkeys(("true", "on", "auto", "automatic", "cas", "cascade"), 1.0)
REASONS = (
    "unreadable",
    "too_large",
    "too_deep",
    "bad_time",
    "no_field",
    "unknown_topic",
    "retained",
    "queued",
)

_decode_json = msgspec.json.Decoder().decode
_ABSENT: Any = object()


class Source(NamedTuple):
    """Where one of the engine's signals is found."""

    signal: int
    topic: str
    field: str | None
    time_field: str | None
    keeps: bool  # Its value stands until it changes, so a retained one is of use.


class _Group(NamedTuple):
    """The signals of one topic that share a stamp."""

    signals: array
    fields: list[str | None]


class Refusal(Exception):
    """A message that gives no readings: one of REASONS, and the cause in words."""


class Decoder:
    def __init__(self, sources: Iterable[Source], refuse: Callable[[str, str, str], None]) -> None:
        """`refuse` is told the reason, the topic and the cause for each message that is no use."""
        self._routes: dict[str, dict[str | None, _Group]] = {}
        self._keeping: set[int] = set()
        self._refuse = refuse
        for source in sources:
            by_time_field = self._routes.setdefault(source.topic, {})
            group = by_time_field.setdefault(source.time_field, _Group(array("q"), []))
            group.signals.append(source.signal)
            group.fields.append(source.field)
            if source.keeps:
                self._keeping.add(source.signal)

    @property
    def topics(self) -> list[str]:
        return list(self._routes)

    def decode(
        self, topic: str, payload: bytes, stale: str | None, arrival: int, readings: Readings
    ) -> None:
        """Adds the message's readings. `stale` is "retained" or "queued" if it is not fresh."""
        start = len(readings.signals)
        try:
            if (route := self._routes.get(topic)) is None:
                raise Refusal("unknown_topic", "no signal is configured on it")
            body = _parse(payload)
        except Refusal as refusal:
            return self._refuse(refusal.args[0], topic, refusal.args[1])
        document: dict[Any, Any] = body if type(body) is dict else {None: body}
        trouble = None
        for time_field, group in route.items():
            try:
                self._add(document, time_field, group, stale, arrival, readings)
            except Refusal as refusal:  # Signals with another stamp are not affected.
                trouble = refusal.args
        if len(readings.signals) > start:
            readings.end_message(arrival)
        elif not trouble:
            found = ", ".join(list(body)[:8])[:200] if type(body) is dict else "a bare value"
            trouble = "no_field", f"it holds none of the configured fields, but {found!r}"
        return self._refuse(trouble[0], topic, trouble[1]) if trouble else None

    def _add(
        self,
        document: dict[Any, Any],
        time_field: str | None,
        group: _Group,
        stale: str | None,
        arrival: int,
        readings: Readings,
    ) -> None:
        try:  # Most messages hold every field, as a number.
            signals, values = group.signals, array("d", [document[field] for field in group.fields])
        except (KeyError, TypeError, OverflowError):
            cells = [_find(document, field) for field in group.fields]
            signals = _only(group.signals, [cell is not _ABSENT for cell in cells])
            values = array("d", [_number(cell) for cell in cells if cell is not _ABSENT])
            if not values:
                return
        stamp = _stamp_of(document, time_field)
        if stamp is None and stale:
            keeping = [signal in self._keeping for signal in signals]
            stamp, signals, values = UNDATED, _only(signals, keeping), _only(values, keeping)
            if not values:
                raise Refusal(stale, f"a {stale} value without a time may be of any age")
        readings.signals += signals
        readings.values += values
        readings.stamps += array("q", (arrival if stamp is None else stamp,)) * len(values)


def _only(column: array, wanted: list[bool]) -> array:
    return array(column.typecode, compress(column, wanted))


def _depth(payload: bytes) -> int:
    brackets = re.sub(rb'"(?:[^"\\]|\\.)*+"?|[^"[\]{}]+', b"", payload)
    return max(accumulate(1 if bracket in b"[{" else -1 for bracket in brackets), default=0)


def _parse(payload: bytes) -> Any:
    if len(payload) > LARGEST_PAYLOAD:
        raise Refusal("too_large", f"{len(payload)} bytes is over the limit of {LARGEST_PAYLOAD}")
    crowded = len(payload) > DEEPEST and payload.count(b"[") + payload.count(b"{") > DEEPEST
    if crowded and _depth(payload) > DEEPEST:
        raise Refusal("too_deep", f"it is nested more than {DEEPEST} deep")
    try:
        try:
            return _decode_json(payload)
        except msgspec.DecodeError:
            text = payload.decode("utf-8-sig").strip("\0 \t\r\n")
            if text[:1] in ("{", "["):
                return json.loads(text)  # It takes the bare NaN that sensors send.
            return WORDS[text.lower()] if text.lower() in WORDS else float(text)
    except ValueError:
        raise Refusal("unreadable", f"neither JSON nor a number: {bytes(payload[:60])!r}") from None


def _stamp_of(document: dict[Any, Any], time_field: str | None) -> int | None:
    if time_field is not None:
        stamp = _find(document, time_field)
    else:
        for key in TIME_KEYS:
            if (stamp := document.get(key)) is not None:
                break
        else:
            return None
    try:
        return read_stamp(stamp)
    except ValueError:
        found = f"no {time_field!r}" if stamp is _ABSENT else f"{stamp!r:.60}"
        raise Refusal("bad_time", f"expected an epoch time or ISO 8601, found {found}") from None


def _find(node: Any, path: str | None) -> Any:
    """Follows a dotted path through objects and lists. Keys may hold dots themselves."""
    if path is None:
        return node.get(None, _ABSENT)
    if type(node) is list:
        index, dot, rest = path.partition(".")
        if not index.isdecimal() or int(index) >= len(node):
            return _ABSENT
        return _find(node[int(index)], rest) if dot else node[int(index)]
    if type(node) is not dict:
        return _ABSENT
    if path in node:
        return node[path]
    cut = -1
    while (cut := path.find(".", cut + 1)) >= 0:
        if (
            path[:cut] in node
            and (value := _find(node[path[:cut]], path[cut + 1 :])) is not _ABSENT
        ):
            return value
    return _find(node[None], path) if None in node else _ABSENT


def _number(value: Any) -> float:
    """NaN for null, a word such as "Bad", or anything else that is not a number."""
    try:
        return float(WORDS.get(value.lower(), value) if type(value) is str else value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
