"""Turns MQTT messages into readings of the configured signals."""

import math
from array import array
from collections.abc import Iterable, Sequence
from datetime import tzinfo
from itertools import compress, groupby
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec

from ..readings import UNDATED, Readings
from ..stamps import Clock, read_stamp
from .fast_json import Habit, habit_of
from .plain import time_in
from .reader import Found, Heard, Reader
from .readers import Readers
from .values import ABSENT, FROM_NOW, Refusal, Tagged, find, number, parse_json
from .writers import Claim, names_of

LARGEST_PAYLOAD = 1 << 20
SPARKPLUG = "spBv1.0/"
_TIME = attrgetter("time")
REASONS = (
    *("unreadable", "too_large", "too_deep", "bad_time", "no_field", "unknown_topic"),
    *("retained", "queued", "awaiting_birth", "sequence_gap", "awaiting_names", "ambiguous"),
)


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


class Decoder:
    def __init__(
        self, sources: Iterable[Source], readers: Readers, zone: tzinfo | None = None
    ) -> None:
        self._plain: dict[str, dict[str | None, _Group]] = {}
        self._readers = readers
        self._by_filter: dict[str, Reader] = {}
        self._tagged: dict[tuple[str, str | None], list[int]] = {}
        self._habits: dict[str, tuple[array, Habit]] = {}
        self._misses: dict[str, int] = {}  # By topic, the messages that no habit has read.
        self._keeping: set[int] = set()
        self._words: dict[int, dict[str, float]] = {}
        self._held_from_sparkplug = array("q")
        self._refuse = readers.refuse
        self.clock = Clock(zone)
        for source in sources:
            if source.format == "plain":
                by_time_field = self._plain.setdefault(source.topic, {})
                group = by_time_field.setdefault(source.time_field, _Group(array("q"), []))
                group.signals.append(source.signal)
                group.fields.append(source.field)
            else:
                reader = readers[source.format]
                self._by_filter |= dict.fromkeys(reader.filters(source.topic), reader)
                self._tagged.setdefault((source.topic, source.field), []).append(source.signal)
            if source.words:
                self._words[source.signal] = {w.lower(): n for n, w in enumerate(source.words)}
            if source.keeps:
                self._keeping.add(source.signal)
            if source.keeps and source.format == "sparkplug":
                self._held_from_sparkplug.append(source.signal)

    @property
    def topics(self) -> list[str]:
        return list({**self._by_filter, **self._plain})

    @property
    def waiting(self) -> bool:
        """Whether `release` may have something to do."""
        return self._readers.waiting

    def release(self, now: int, readings: Readings) -> None:
        """Adds the messages that were held back long enough. `now` is on the arrivals' clock."""
        self._add_found(self._readers.release(now), readings)

    def reconnected(self, now: int, readings: Readings) -> None:
        """For the start of every connection, since messages may have been missed.

        A broker does not queue Sparkplug data, so a held value may have changed unheard. That
        goes also for one from before a restart, which no reader knows of.
        """
        self._add_found(self._readers.reconnected(now), readings)
        if signals := self._held_from_sparkplug:
            self._add(signals, array("d", [math.nan]) * len(signals), UNDATED, None, now, readings)
            readings.end_message(now)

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
            if not (route := self._plain.get(topic)):
                heard = Heard(topic, payload, stale, arrival)
                self._add_found(self._reader_for(topic).read(heard), readings)
                return
            self._add_plain(route, topic, payload, stale, arrival, readings)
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

    def _reader_for(self, topic: str) -> Reader:
        if topic.startswith(SPARKPLUG):
            levels = topic.split("/")
            topic = "/".join([*levels[:2], "+", *levels[3:4], "#"])
        if reader := self._by_filter.get(topic):
            return reader
        raise Refusal("unknown_topic", "no signal is configured on it")

    def _add_found(self, found: list[Found], readings: Readings) -> None:
        for heard, tags in found:
            start = len(readings.signals)
            if tags and tags[0].writer:
                tags = self._from_sole_writers(heard, tags)
            self._add_tagged(heard, tags, readings)
            if len(readings.signals) > start:
                readings.end_message(heard.arrival)

    def _from_sole_writers(self, heard: Heard, tags: list[Tagged]) -> list[Tagged]:
        """Under the names that signals know them by. A name that writers dispute has no value."""
        note = self._readers.writers.note
        claimed: list[tuple[Tagged, Claim]] = [
            (one, note(one.topic, name, one.writer[-1], heard.arrival))
            for one in tags
            for name in names_of(one)
            if (one.topic, name) in self._tagged
        ]
        if disputed := next((claim for _, claim in claimed if claim.disputed), None):
            self._refuse("ambiguous", heard.topic, disputed.trouble())
        return [
            Tagged(one.topic, claim.tag, math.nan, FROM_NOW)
            if claim.disputed
            else Tagged(one.topic, claim.tag, one.value, one.time)
            for one, claim in claimed
        ]

    def _add_tagged(self, heard: Heard, tags: list[Tagged], readings: Readings) -> None:
        topic, _, stale, arrival = heard
        trouble = None
        # Tags that share a time are added together, which costs a third.
        for time, group in groupby(tags, _TIME):
            signals, values = array("q"), array("d")
            for source, tag, value, _, _, held_only in group:
                for signal in self._tagged.get((source, tag), ()):
                    if not held_only or signal in self._keeping:
                        signals.append(signal)
                        values.append(value if math.isfinite(value) else math.nan)
            try:
                if signals:
                    stamp = UNDATED if time is FROM_NOW else self._stamp(time, topic)
                    self._add(signals, values, stamp, stale, arrival, readings)
            except Refusal as refusal:
                trouble = refusal
        if trouble:
            self._refuse(trouble.args[0], topic, trouble.args[1])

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
