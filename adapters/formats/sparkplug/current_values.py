"""The current values of a Sparkplug node, which its held signals must follow."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import astuple, replace

from ..values import FROM_NOW, Columns, Tagged, Tags
from .metrics import Metric
from .order import Message

MOST_TAGS = 100_000  # Remembered for one node or device.


class _Key(NamedTuple):
    source: str
    name: str


class CurrentValues:
    def __init__(self) -> None:
        self.suspended = False  # The signals have been told that nothing is known.
        self._live: defaultdict[str, dict[str, Metric]] = defaultdict(dict)  # By source.
        # For tags whose history is newer than their live value, the latest stamp given out.
        self._given_until: dict[_Key, int] = {}
        self._displaced: dict[_Key, None] = {}  # Those whose live value is yet to be repeated.
        self._present = 0  # On the node's clock.

    @property
    def sources(self) -> list[str]:
        return list(self._live)

    def update(self, message: Message, metrics: list[Metric]) -> Tags:
        live = self._live[message.source]
        has_history = self._displaced or True in [metric.historical for metric in metrics]
        if has_history or len(live) + len(metrics) > MOST_TAGS:
            return self._update_each(message, metrics)
        columns = Columns(message.source, [], [], [])
        for metric in metrics:
            live[metric.name] = metric
            columns.names.append(metric.name)
            columns.values.append(metric.value)
            columns.times.append(metric.stamp)
        if message.sent > 0:
            self._present = message.sent
        return columns

    def _update_each(self, message: Message, metrics: list[Metric]) -> list[Tagged]:
        source = message.source
        live = self._live[source]
        tags = []
        newest_history = 0
        for metric in metrics:
            name, value, stamp, historical = astuple(metric)
            if not historical:
                if name in live or len(live) < MOST_TAGS:
                    live[name] = metric
            elif stamp is None:
                continue
            else:
                newest_history = max(newest_history, stamp)
                self._note_history(_Key(source, name), stamp)
            tags.append(Tagged(source, name, value, stamp))
        if message.sent > newest_history:
            self._present = message.sent
        return tags + self._reinstate() if self._displaced else tags

    def begin(self, birth: Message, metrics: list[Metric]) -> list[Tagged]:
        """A birth gives each value the stamp of its last change, which a signal may be past."""
        source = birth.source
        before = self._live.pop(source, {})
        restated = []
        for name, value, stamp, historical in map(astuple, metrics):
            last = before.pop(name, None)
            given_until = max(
                last.stamp if last and last.stamp else birth.sent - 1,
                self._given_until.get(_Key(source, name), 0),
            )
            if stamp is not None and stamp <= given_until and not historical:
                restated.append(Tagged(source, name, value, FROM_NOW, held_only=True))
        gone = [Tagged(source, name, math.nan, FROM_NOW) for name in before]
        return gone + restated + self._update_each(birth, metrics)

    def late(self, source: str, metrics: list[Metric]) -> list[Tagged]:
        """Values from before the latest birth. They must not bring a lost tag back."""
        live = self._live[source]
        tags = [Tagged(source, metric.name, metric.value, metric.stamp) for metric in metrics]
        for metric in metrics:
            if metric.name not in live or math.isnan(live[metric.name].value):
                tags.append(Tagged(source, metric.name, math.nan, FROM_NOW, held_only=True))
        return tags

    def lose(self, sources: Iterable[str]) -> list[Tagged]:
        tags = []
        for source in sources:
            live = self._live[source]
            for name, metric in live.items():
                live[name] = replace(metric, value=math.nan)
                tags.append(Tagged(source, name, math.nan, FROM_NOW))
        return tags

    def suspend(self) -> list[Tagged]:
        """As `lose`, but the values are kept in case they turn out to be right."""
        self.suspended = True
        return [
            Tagged(source, name, math.nan, FROM_NOW)
            for source, live in self._live.items()
            for name in live
        ]

    def resume(self) -> list[Tagged]:
        self.suspended = False
        return [
            Tagged(source, name, metric.value, FROM_NOW, held_only=True)
            for source, live in self._live.items()
            for name, metric in live.items()
        ]

    def discard_suspended(self) -> None:
        if self.suspended:
            self.lose(self.sources)
            self.suspended = False

    def _note_history(self, key: _Key, stamp: int) -> None:
        live = self._live[key.source]
        if key.name not in live and len(live) < MOST_TAGS:
            live[key.name] = Metric(key.name, math.nan, None, historical=False)
        if key.name in live and stamp > (live[key.name].stamp or 0):
            self._given_until[key] = max(stamp, self._given_until.get(key, 0))
            self._displaced[key] = None

    def _reinstate(self) -> list[Tagged]:
        """A held signal keeps its newest value, so the live one is repeated after the history."""
        tags = []
        for key in list(self._displaced):
            stamp = self._given_until[key]
            live = self._live[key.source].get(key.name)
            if live is None or (live.stamp or 0) >= stamp:
                del self._displaced[key]
            elif self._present > stamp:
                del self._displaced[key]
                self._given_until[key] = self._present
                tags.append(Tagged(*key, live.value, self._present, held_only=True))
        return tags
