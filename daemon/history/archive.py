"""Keeps traces on disk, in tiers. What a tier has no room for goes on to the next, thinned.

Room is counted in lines and not in days, so the disk is bounded at any period, and a wrong clock
ages nothing.
"""

import contextlib
import math
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..storage.history import Chunk, ChunkTable, Series
from .packing import pack_lines, unpack_lines
from .trace import Trace

MINUTE, HOUR, DAY = 60, 3600, 86400
SLACK = 1.5  # A tier grows to this many times its room before it is aged, which makes that rare.


class Tier(NamedTuple):
    spacing: float  # Seconds.
    room: int  # Lines.


class Kind(NamedTuple):
    name: str
    tiers: tuple[Tier, ...]
    holds: bool  # A line stands until the next.


def _covering(duration: float, spacing: float, lines_each: int = 2) -> Tier:
    return Tier(spacing, round(lines_each * duration / spacing))


ROWS = Kind(
    "rows",
    (
        Tier(0, 2400),
        _covering(6 * HOUR, 10),
        _covering(2 * DAY, MINUTE),
        _covering(14 * DAY, 10 * MINUTE),
        _covering(366 * DAY, 2 * HOUR),
    ),
    holds=False,
)
FIGURES = Kind(
    "figures",
    (Tier(0, 200), _covering(7 * DAY, HOUR, 3), _covering(366 * DAY, DAY, 3)),
    holds=True,
)


class Archive:
    def __init__(self, table: ChunkTable) -> None:
        self._table = table
        self._sizes: dict[Series, int] = {}  # Of each first tier, in lines.

    def forget(self) -> None:
        """After a rollback or a renaming, what it remembers of the file may be wrong."""
        self._sizes.clear()
        self._table.forget_layouts()

    def add(self, model: str, kind: Kind, trace: Trace) -> None:
        series = Series(model, kind.name)
        if series not in self._sizes:
            self._sizes[series] = self._table.count(series, 0)
        self._table.add(series, _chunk(0, trace))
        self._sizes[series] += len(trace.lines)
        if self._sizes[series] > SLACK * kind.tiers[0].room:
            self._age(series, kind, trace.names, self._sizes.pop(series))

    def extent(self, model: str, kind: Kind) -> tuple[float, float] | None:
        return self._table.extent(Series(model, kind.name))

    def between(
        self, model: str, kind: Kind, start: float = -math.inf, end: float = math.inf
    ) -> list[Trace]:
        """They may reach beyond those times."""
        return _traces(kind, self._table.between(Series(model, kind.name), start, end))

    def newest(self, model: str, kind: Kind, lines: int) -> list[Trace]:
        """They may hold more."""
        return _traces(kind, self._table.newest(Series(model, kind.name), lines))

    def _age(self, series: Series, kind: Kind, names: tuple[str, ...], size: int) -> None:
        for number, tier in enumerate(kind.tiers):
            if size <= SLACK * tier.room:
                return
            oldest = self._table.take_oldest(series, number, size - tier.room)
            if not oldest or number + 1 == len(kind.tiers):
                return
            trace = Trace.joined(names, _traces(kind, oldest)).in_order()
            thin = trace.thinned(kind.tiers[number + 1].spacing, kind.holds)
            if len(thin.lines):
                self._table.add(series, _chunk(number + 1, thin))
            size = self._table.count(series, number + 1)


def _chunk(tier: int, trace: Trace) -> Chunk:
    """The first tier is written often and soon replaced, so it is not worth packing."""
    lines = pack_lines(trace.lines) if tier else trace.lines.tobytes()
    times = trace.times
    return Chunk(tier, float(times.min()), float(times.max()), len(times), trace.names, lines)


def _traces(kind: Kind, chunks: Sequence[Chunk]) -> list[Trace]:
    traces = []
    for tier, _, _, size, names, data in chunks:
        # A damaged chunk leaves a gap. Otherwise it could never be aged, and would block the rest.
        with contextlib.suppress(zlib.error, ValueError):
            lines = unpack_lines(data, len(names)) if tier else np.frombuffer(data)
            traces.append(
                Trace.of(names, lines.reshape(size, len(names)), kind.tiers[tier].spacing)
            )
    return traces
