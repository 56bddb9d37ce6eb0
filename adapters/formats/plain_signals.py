"""Finds the configured signals in plain messages, each by the path in its `field`."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..meanings import number
from ..readings import Readings
from .fast_json import FixedLayout, layout_of
from .plain import time_in
from .plain_quality import (
    QUALITY_HINT,
    Qualities,
    may_hold_nested_quality,
    may_hold_quality,
    value_in,
)
from .sources import Source
from .stamping import Stamper, only
from .values import ABSENT, Refusal, find, parse_json

# Messages between two searches for a shortcut, at most. A search costs as much as 20 of them.
LONGEST_RETRY = 1024

type Document = dict[Any, Any]  # A bare value or a list stands under the key None.


class Shortcut(NamedTuple):
    """How to read a topic while its messages keep their keys."""

    signals: array
    layout: FixedLayout


class _Group(NamedTuple):
    """The signals of one topic that share a stamp."""

    signals: array
    fields: list[str | None]


class PlainSignals:
    def __init__(self, sources: Iterable[Source], stamper: Stamper) -> None:
        self.topics: dict[str, dict[str | None, _Group]] = {}  # Each has its groups by time field.
        self.shortcuts: dict[str, Shortcut] = {}  # By topic. Whoever finds one wrong removes it.
        self._stamper = stamper
        self._slow_reads = Counter[str]()  # By topic, the messages that took no shortcut.
        self._labels: dict[int, dict[str, int]] = {}  # By signal, the number of each word.
        self._qualities = defaultdict[str, Qualities](Qualities)  # By topic.
        for source in sources:
            self._qualities[source.topic].signal_fields.add(source.field)
            groups = self.topics.setdefault(source.topic, {})
            group = groups.setdefault(source.time_field, _Group(array("q"), []))
            group.signals.append(source.signal)
            group.fields.append(source.field)
            if source.words:
                numbers = {word.lower(): n for n, word in enumerate(source.words)}
                self._labels[source.signal] = numbers

    def add(
        self, topic: str, payload: bytes, stale: str | None, arrival: int, readings: Readings
    ) -> None:
        """Raises Refusal if some of it is of no use, after adding the rest."""
        body = parse_json(payload)
        document: Document = body if type(body) is dict else {None: body}
        start = len(readings.signals)
        trouble = None
        for time_field, (signals, fields) in self.topics[topic].items():
            try:  # Most messages hold every field, as a number.
                values = array("d", [document[field] for field in fields])
            except KeyError, TypeError, OverflowError:
                values = None
            if values is None or may_hold_quality(document, fields):
                qualities = self._qualities[topic] if QUALITY_HINT.search(payload) else None
                signals, values = self._search(document, signals, fields, qualities)
            if not values:
                continue
            time = time_in(document) if time_field is None else find(document, time_field)
            try:
                stamp = self._stamper.read(time, topic)
                self._stamper.add(signals, values, stamp, stale, arrival, readings)
            except Refusal as refusal:  # Signals with another stamp are not affected.
                trouble = refusal
        if trouble:
            raise trouble
        self._look_for_shortcut(topic, document)
        if len(readings.signals) == start:
            found = ", ".join(list(body)[:8])[:200] if type(body) is dict else "a bare value"
            raise Refusal("no_field", f"it holds none of the configured fields, but {found!r}")

    def _search(
        self,
        document: Document,
        signals: array,
        fields: list[str | None],
        qualities: Qualities | None,
    ) -> tuple[array, array]:
        """The signals that are there, and their values, which may be nested or be words."""
        cells = [value_in(find(document, field)) for field in fields]
        if qualities:
            for place, field in enumerate(fields):
                if cells[place] is not ABSENT and qualities.is_bad(document, field):
                    cells[place] = math.nan
        if self._labels:
            cells = list(map(self._label_as_number, signals, cells, strict=True))
        present = only(signals, [cell is not ABSENT for cell in cells])
        return present, array("d", [number(cell) for cell in cells if cell is not ABSENT])

    def _label_as_number(self, signal: int, cell: Any) -> Any:
        numbers = self._labels.get(signal)
        return numbers.get(str(cell).lower(), cell) if numbers else cell

    def _look_for_shortcut(self, topic: str, document: Document) -> None:
        """At the 2nd, 4th, 8th ... message, so that a topic that has none costs little.

        The wait stops doubling, or a few dozen odd messages would end a topic's shortcut for good.
        """
        count = self._slow_reads[topic] + 1
        self._slow_reads[topic] = count
        is_due = (count > 1 and count.bit_count() == 1) or count % LONGEST_RETRY == 0
        if not is_due or len(self.topics[topic]) > 1:
            return
        [(time_field, group)] = self.topics[topic].items()
        is_flat = all(type(document.get(field)) in (int, float) for field in group.fields)
        if not is_flat and self._labels.keys() & group.signals:  # A label may be a number.
            return
        if may_hold_nested_quality(document, group.fields):
            return
        if layout := layout_of(document, group.fields, time_field):
            self.shortcuts[topic] = Shortcut(group.signals, layout)
