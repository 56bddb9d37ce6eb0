"""Finds the configured signals among the tags that a format's reader gives."""

import functools
import math
from array import array
from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter

from ..readings import UNDATED, Readings
from .reader import Found, Heard, Reader
from .readers import Readers
from .routes import Route
from .sources import SPARKPLUG, Source
from .stamping import Stamper
from .values import FROM_NOW, Columns, Refusal, Tagged, Tags
from .writers import Claim, names_of

_TIME = attrgetter("time")


class TaggedSignals:
    def __init__(self, sources: Iterable[Source], readers: Readers, stamper: Stamper) -> None:
        self.filters: dict[str, Reader] = {}  # What to subscribe to, and who reads it.
        self._readers = readers
        self._stamper = stamper
        self._signals: dict[tuple[str, str | None], list[int]] = {}  # By topic and tag.
        self._routes: dict[str, Route] = {}  # The latest of each topic that has signals.
        self._held_from_sparkplug = array("q")
        for source in sources:
            reader = readers[source.format]
            self.filters |= dict.fromkeys(reader.filters(source.topic), reader)
            self._signals.setdefault((source.topic, source.field), []).append(source.signal)
            if source.keeps and source.format == "sparkplug":
                self._held_from_sparkplug.append(source.signal)
        self._topics = {topic for topic, _ in self._signals}

    def add(self, heard: Heard, readings: Readings) -> None:
        """Raises Refusal if the whole message is of no use."""
        self._add_found(self._reader_for(heard.topic).read(heard), readings)

    def release(self, now: int, readings: Readings) -> None:
        self._add_found(self._readers.release(now), readings)

    def reconnected(self, now: int, readings: Readings) -> None:
        """A broker does not queue Sparkplug data, so a held value may have changed unheard.

        That goes also for one from before a restart, which no reader knows of.
        """
        self._add_found(self._readers.reconnected(now), readings)
        if signals := self._held_from_sparkplug:
            unknown = array("d", [math.nan]) * len(signals)
            self._stamper.add(signals, unknown, UNDATED, None, now, readings)
            readings.end_message(now)

    def _reader_for(self, topic: str) -> Reader:
        subscription = _node_filter(topic) if topic.startswith(SPARKPLUG) else topic
        if reader := self.filters.get(subscription):
            return reader
        raise Refusal("unknown_topic", "no signal is configured on it")

    def _add_found(self, found: list[Found], readings: Readings) -> None:
        for heard, tags in found:
            start = len(readings.signals)
            if not (type(tags) is Columns and self._add_at_once(heard, tags, readings)):
                self._add_tags(heard, self._from_sole_writers(heard, tags), readings)
            if len(readings.signals) > start:
                readings.end_message(heard.arrival)

    def _add_at_once(self, heard: Heard, columns: Columns, readings: Readings) -> bool:
        """False, with nothing added, unless they share a time and no writer disputes them."""
        if columns.topic not in self._topics or not columns.times:
            return True
        time = columns.times[0]
        if columns.times.count(time) < len(columns.times):
            return False
        route = self._routes.get(columns.topic)
        if not route or route.names != columns.names or route.writer != columns.writer:
            route = Route(columns, self._signals)
            self._routes[columns.topic] = route
        if columns.writer:
            # The time must be that of a configured tag, and 1 equals true, which is no time.
            is_sure = time is None or type(time) is str
            renew = self._readers.writers.renew
            if not (is_sure and renew(route.configured, columns.writer[-1], heard.arrival)):
                return False
        if route.signals:
            values = route.pick(columns.values)
            try:
                stamp = self._stamper.read(time, heard.topic)
                self._stamper.add(
                    route.signals, values, stamp, heard.stale, heard.arrival, readings
                )
            except Refusal as refusal:
                self._readers.refuse(refusal.reason, heard.topic, refusal.cause)
        return True

    def _from_sole_writers(self, heard: Heard, tags: Tags) -> list[Tagged]:
        """Under the names that signals know them by. A name that writers dispute has no value."""
        tags = list(tags)
        if not (tags and tags[0].writer):
            return tags
        note = self._readers.writers.note
        claimed: list[tuple[Tagged, Claim]] = [
            (one, note(one.topic, name, one.writer[-1], heard.arrival))
            for one in tags
            for name in names_of(one)
            if (one.topic, name) in self._signals
        ]
        if disputed := next((claim for _, claim in claimed if claim.disputed), None):
            self._readers.refuse("ambiguous", heard.topic, disputed.trouble())
        return [
            Tagged(one.topic, claim.tag, math.nan, FROM_NOW)
            if claim.disputed
            else Tagged(one.topic, claim.tag, one.value, one.time)
            for one, claim in claimed
        ]

    def _add_tags(self, heard: Heard, tags: list[Tagged], readings: Readings) -> None:
        stamper = self._stamper
        trouble = None
        # Tags that share a time are added together, which costs a third.
        for time, group in groupby(tags, _TIME):
            signals = array("q")
            values = array("d")
            for one in group:
                for signal in self._signals.get((one.topic, one.tag), ()):
                    if not one.held_only or signal in stamper.held:
                        signals.append(signal)
                        values.append(one.value if math.isfinite(one.value) else math.nan)
            if not signals:
                continue
            try:
                stamp = UNDATED if time is FROM_NOW else stamper.read(time, heard.topic)
                stamper.add(signals, values, stamp, heard.stale, heard.arrival, readings)
            except Refusal as refusal:  # Tags with another time are not affected.
                trouble = refusal
        if trouble:
            self._readers.refuse(trouble.reason, heard.topic, trouble.cause)


@functools.lru_cache(4096)  # As many topics as the Sparkplug reader keeps the address of.
def _node_filter(topic: str) -> str:
    """One filter takes all of a Sparkplug node, of any message type."""
    levels = topic.split("/")
    return "/".join([*levels[:2], "+", *levels[3:4], "#"])
