"""Lines of a time and some named values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...estimators.core import Flags, Floats
from .thinning import TIME, thinned

GAP_ROWS = 2.5  # Periods. One missing row is no gap.


@dataclass(frozen=True)
class Trace:
    names: tuple[str, ...]  # Of the columns, with the time first.
    lines: Floats
    spacings: Floats  # By line, the seconds to which it has been thinned, or 0.

    @classmethod
    def of(cls, names: tuple[str, ...], lines: Floats, spacing: float = 0) -> Trace:
        return cls(names, lines, np.full(len(lines), float(spacing)))

    @classmethod
    def joined(cls, names: tuple[str, ...], parts: Sequence[Trace]) -> Trace:
        """In the parts' order. A column that one lacks, as before an edit, has no values there."""
        lines = [np.empty((0, len(names))), *(part._columns(names) for part in parts)]
        spacings = [np.empty(0), *(part.spacings for part in parts)]
        return cls(names, np.concatenate(lines), np.concatenate(spacings))

    @property
    def times(self) -> Floats:
        return self.lines[:, TIME]

    def __getitem__(self, name: str) -> Floats:
        return self.lines[:, self.names.index(name)]

    def part(self, chosen: slice | Flags | np.ndarray) -> Trace:
        return replace(self, lines=self.lines[chosen], spacings=self.spacings[chosen])

    def in_order(self) -> Trace:
        """A plant's clock may have been set back."""
        if (np.diff(self.times) >= 0).all():
            return self
        return self.part(np.argsort(self.times, kind="stable"))

    def between(self, start: float, end: float) -> Trace:
        """With one more line on either side, so that a chart's line reaches its edges."""
        first = int(self.times.searchsorted(start))
        last = int(self.times.searchsorted(end, "right"))
        return self.part(slice(max(first - 1, 0), last + 1))

    def thinned(self, spacing: float, keeps_last: bool = False) -> Trace:
        lines = thinned(self.lines, spacing, keeps_last)
        sources = self.times.searchsorted(lines[:, TIME]).clip(max=len(self.lines) - 1)
        return Trace(self.names, lines, np.maximum(self.spacings[sources], spacing))

    def within(self, most: int, keeps_last: bool = False) -> Trace:
        """Thinned to about so many lines, if it has more. It must be in order."""
        if len(self.lines) <= most:
            return self
        # A long gap, or one stray stamp, must not use up the lines.
        steps = np.diff(self.times)
        covered = np.minimum(steps, np.quantile(steps, 1 - 0.1 * most / len(steps))).sum()
        trace = self
        # A power of two, so that a chart does not shimmer as it moves on.
        spacing = 2.0 ** np.ceil(np.log2(max(covered * (2 + keeps_last) / most, 1e-6)))
        while len(trace.lines) > most:
            trace = trace.thinned(spacing, keeps_last)
            spacing *= 2
        return trace

    def with_gaps(self, period: float) -> Trace:
        """An empty line keeps a chart from crossing a time with no rows."""
        coarser = np.maximum(self.spacings[1:], self.spacings[:-1])
        gaps = np.flatnonzero(np.diff(self.times) > np.maximum(coarser, GAP_ROWS * period))
        empty = np.full((len(gaps), len(self.names)), np.nan)
        empty[:, TIME] = self.times[gaps] + period
        lines = np.insert(self.lines, gaps + 1, empty, axis=0)
        return Trace(self.names, lines, np.insert(self.spacings, gaps + 1, 0))

    def _columns(self, names: tuple[str, ...]) -> Floats:
        if names == self.names:
            return self.lines
        places = {name: place for place, name in enumerate(self.names)}
        padded = np.column_stack([self.lines, np.full(len(self.lines), np.nan)])
        return padded[:, [places.get(name, -1) for name in names]]
