"""Turns MQTT messages into readings of the configured signals."""

import math
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import tzinfo
from itertools import compress, groupby
from operator import attrgetter
from typing import Any, NamedTuple, Protocol

import msgspec

from .formats import mapping
from .formats.habits import Habit, habit_of
from .formats.influx import Influx
from .formats.plain import time_in
from .formats.presets import CATALOGUES, PRESETS
from .formats.values import ABSENT, LOST, Refusal, Tagged, find, number, parse_json
from .readings import UNDATED, Readings
from .stamps import Clock, read_stamp

LARGEST_PAYLOAD = 1 << 20
SPARKPLUG = "spBv1.0/"
REASONS = (
    *("unreadable", "too_large", "too_deep", "bad_time", "no_field", "unknown_topic"),
    *("retained", "queued", "awaiting_birth", "sequence_gap"),
)
Refuse = Callable[[str, str, str], None]  # Is told the reason, the topic and the cause.


class Reader(Protocol):
    def filters(self, topic: str) -> list[str]:
        """What to subscribe to, for the values of this topic."""
        ...

    def read(self, topic: str, payload: bytes) -> list[Tagged]: ...


class Source(NamedTuple):
    """Where one of the engine's signals is found."""

    signal: int
    topic: str
    field: str | None
    time_field: str | None
    keeps: bool  # Its value stands until it changes, so a retained one is of use.
    format: str = "plain"
    words: Sequence[str] = ()  # That stand for 0, 1 and so on.


class _Group(NamedTuple):
    """The signals of one plain topic that share a stamp."""

    signals: array
    fields: list[str | None]


class Readers(dict[str, Reader]):
    """By format, made when first needed. Some remember what earlier messages said."""

    def __init__(self, refuse: Refuse, rules: Mapping[str, Sequence[mapping.Rule]]) -> None:
        self.refuse, self._rules = refuse, {**PRESETS, **rules}

    def __missing__(self, name: str) -> Reader:
        if name == "sparkplug":
            from .formats.sparkplug import Sparkplug  # protobuf is slow to import.

            return self.setdefault(name, Sparkplug(self.refuse))
        if name == "influx":
            return self.setdefault(name, Influx())
        return self.setdefault(name, mapping.Mapping(self._rules[name], CATALOGUES.get(name)))


class Decoder:
    def __init__(
        self, sources: Iterable[Source], readers: Readers, zone: tzinfo | None = None
    ) -> None:
        self._plain: dict[str, dict[str | None, _Group]] = {}
        self._readers: dict[str, Reader] = {}  # By filter.
        self._tagged: dict[tuple[str, str | None], list[int]] = {}
        self._habits: dict[str, tuple[array, Habit]] = {}
        self._misses: dict[str, int] = {}  # By topic, the messages that no habit has read.
        self._keeping: set[int] = set()
        self._words: dict[int, dict[str, float]] = {}
        self._refuse, self.clock = readers.refuse, Clock(zone)
        for source in sources:
            if source.format == "plain":
                by_time_field = self._plain.setdefault(source.topic, {})
                group = by_time_field.setdefault(source.time_field, _Group(array("q"), []))
                group.signals.append(source.signal)
                group.fields.append(source.field)
            else:
                reader = readers[source.format]
                self._readers |= dict.fromkeys(reader.filters(source.topic), reader)
                self._tagged.setdefault((source.topic, source.field), []).append(source.signal)
            if source.words:
                self._words[source.signal] = {w.lower(): n for n, w in enumerate(source.words)}
            if source.keeps:
                self._keeping.add(source.signal)
        self._data_topics = {topic for topic, _ in self._tagged}

    @property
    def topics(self) -> list[str]:
        return list({**self._readers, **self._plain})

    def decode(
        self, topic: str, payload: bytes, stale: str | None, arrival: int, readings: Readings
    ) -> None:
        """Adds the message's readings. `stale` is "retained" or "queued" if it is not fresh."""
        start = len(readings.signals)
        if (known := self._habits.get(topic)) and len(payload) <= LARGEST_PAYLOAD:
            signals, (decode, pick) = known
            try:
                *values, time = pick(decode(payload))
                readings.stamps += array("q", (read_stamp(time),)) * len(signals)
            except msgspec.DecodeError, ValueError:
                del self._habits[topic]
            else:
                readings.signals += signals
                readings.values.fromlist(values)
                readings.end_message(arrival)
                return
        try:
            if len(payload) > LARGEST_PAYLOAD:
                raise Refusal("too_large", f"{len(payload)} bytes is over {LARGEST_PAYLOAD}")
            if route := self._plain.get(topic):
                self._add_plain(route, topic, payload, stale, arrival, readings)
            else:
                self._add_tagged(topic, payload, stale, arrival, readings)
        except Refusal as refusal:
            self._refuse(refusal.args[0], topic, refusal.args[1])
        if len(readings.signals) > start:
            readings.end_message(arrival)

    def _add_plain(
        self,
        route: dict[str | None, _Group],
        topic: str,
        payload: bytes,
        stale: str | None,
        arrival: int,
        readings: Readings,
    ) -> None:
        body, start, trouble = parse_json(payload), len(readings.signals), None
        document: dict[Any, Any] = body if type(body) is dict else {None: body}
        for time_field, (signals, fields) in route.items():
            try:  # Most messages hold every field, as a number.
                values = array("d", [document[field] for field in fields])
            except KeyError, TypeError, OverflowError:
                cells = [find(document, field) for field in fields]
                if self._words:
                    pairs = zip(signals, cells, strict=True)
                    cells = [
                        self._words[s].get(str(c).lower(), c) if s in self._words else c
                        for s, c in pairs
                    ]
                signals = _only(signals, [cell is not ABSENT for cell in cells])
                values = array("d", [number(cell) for cell in cells if cell is not ABSENT])
            time = time_in(document) if time_field is None else find(document, time_field)
            try:
                if values:
                    self._add(signals, values, self._stamp(time, topic), stale, arrival, readings)
            except Refusal as refusal:  # Signals with another stamp are not affected.
                trouble = refusal
        if trouble:
            raise trouble
        self._look_for_habit(topic, document)
        if len(readings.signals) == start:
            found = ", ".join(list(body)[:8])[:200] if type(body) is dict else "a bare value"
            raise Refusal("no_field", f"it holds none of the configured fields, but {found!r}")

    def _look_for_habit(self, topic: str, document: dict[Any, Any]) -> None:
        """Ever more rarely, so that a topic with none costs little."""
        count = self._misses[topic] = self._misses.get(topic, 0) + 1
        if count & (count - 1) == 0 and count > 1 and len(route := self._plain[topic]) == 1:
            ((time_field, (signals, fields)),) = route.items()
            if habit := habit_of(document, fields, time_field):
                self._habits[topic] = signals, habit

    def _add_tagged(
        self, topic: str, payload: bytes, stale: str | None, arrival: int, readings: Readings
    ) -> None:
        levels, trouble = topic.split("/"), None
        node = "/".join([*levels[:2], "+", *levels[3:4], "#"])
        if not (reader := self._readers.get(node if topic.startswith(SPARKPLUG) else topic)):
            raise Refusal("unknown_topic", "no signal is configured on it")
        found = reader.read(topic, payload)
        if not found and topic in self._data_topics and not topic.startswith(SPARKPLUG):
            raise Refusal("no_field", "its format finds no tag in it, or none that has a name yet")
        # Tags that share a time are added together, which costs a third.
        for time, tags in groupby(found, attrgetter("time")):
            signals, values = array("q"), array("d")
            for source, tag, value, _ in tags:
                for signal in self._tagged.get((source, tag), ()):
                    signals.append(signal)
                    values.append(value if math.isfinite(value) else math.nan)
            try:
                if signals:
                    stamp = UNDATED if time is LOST else self._stamp(time, topic)
                    self._add(signals, values, stamp, stale, arrival, readings)
            except Refusal as refusal:
                trouble = refusal
        if trouble:
            raise trouble

    def _stamp(self, time: Any, topic: str) -> int | None:
        try:
            return None if time is None else self.clock.read(time, topic)
        except ValueError:
            found = "nothing at `time_field`" if time is ABSENT else f"{time!r:.60}"
            raise Refusal(
                "bad_time", f"expected an epoch time or ISO 8601, found {found}"
            ) from None

    def _add(
        self,
        signals: array,
        values: array,
        stamp: int | None,
        stale: str | None,
        arrival: int,
        readings: Readings,
    ) -> None:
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
