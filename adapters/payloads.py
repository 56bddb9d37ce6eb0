"""Turns MQTT payloads into readings: bare values, and flat or nested JSON."""

import json
import math
from array import array
from collections.abc import Callable, Iterable
from itertools import compress
from typing import Any, NamedTuple

import msgspec

from .readings import UNDATED, Readings
from .stamps import read_stamp

LARGEST_PAYLOAD = 1 << 20
TIME_KEYS = ("time", "timestamp", "ts")
WORDS: dict[str, float] = dict.fromkeys(("false", "off", "man", "manual"), 0.0)
WORDS |= dict.fromkeys(("true", "on", "auto", "automatic", "cas", "cascade"), 1.0)
REASONS = ("unreadable", "too_large", "bad_time", "no_field", "retained", "unknown_topic")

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
        self, topic: str, payload: bytes, retained: bool, arrival: int, readings: Readings
    ) -> None:
        """Adds the message's readings: all of them, or none."""
        start = len(readings.signals)
        try:
            self._add(topic, payload, retained, arrival, readings)
        except Refusal as refusal:
            del readings.signals[start:], readings.stamps[start:], readings.values[start:]
            self._refuse(refusal.args[0], topic, refusal.args[1])
        else:
            readings.end_message(arrival)

    def _add(
        self, topic: str, payload: bytes, retained: bool, arrival: int, readings: Readings
    ) -> None:
        if (route := self._routes.get(topic)) is None:
            raise Refusal("unknown_topic", "no signal is configured on it")
        body = _parse(payload)
        document: dict[Any, Any] = body if type(body) is dict else {None: body}
        start = len(readings.signals)
        for time_field, group in route.items():
            stamp = _stamp_of(document, time_field)
            if stamp is None and retained:
                stamp, group = UNDATED, _only(group, [s in self._keeping for s in group.signals])
                if not group.signals:
                    raise Refusal("retained", "a retained value without a time may be of any age")
            try:  # Most messages hold every field, as a number.
                values = array("d", [document[field] for field in group.fields])
            except (KeyError, TypeError, OverflowError):
                cells = [_find(document, field) for field in group.fields]
                group = _only(group, [cell is not _ABSENT for cell in cells])
                values = array("d", [_number(cell) for cell in cells if cell is not _ABSENT])
            readings.signals += group.signals
            readings.values += values
            readings.stamps += array("q", (arrival if stamp is None else stamp,)) * len(values)
        if len(readings.signals) == start:
            found = ", ".join(list(body)[:8])[:200] if type(body) is dict else "a bare value"
            raise Refusal("no_field", f"it holds none of the configured fields, but {found!r}")


def _only(group: _Group, wanted: list[bool]) -> _Group:
    return _Group(array("q", compress(group.signals, wanted)), list(compress(group.fields, wanted)))


def _parse(payload: bytes) -> Any:
    if len(payload) > LARGEST_PAYLOAD:
        raise Refusal("too_large", f"{len(payload)} bytes is over the limit of {LARGEST_PAYLOAD}")
    try:
        try:
            return _decode_json(payload)
        except msgspec.DecodeError:
            text = payload.decode("utf-8-sig").strip("\0 \t\r\n")
            if text[:1] in ("{", "["):
                return json.loads(text)  # It takes the bare NaN that sensors send.
            return WORDS[text.lower()] if text.lower() in WORDS else float(text)
    except (ValueError, RecursionError):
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
