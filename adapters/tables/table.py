"""The signals of a file, in order of time, as the engine takes them."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import UserError
from ..readings import Readings


class Span(NamedTuple):
    """Of time, in nanoseconds. Both ends belong to it."""

    start: int
    end: int


class Trace(NamedTuple):
    """One signal. The full columns of a wide file share their stamps."""

    stamps: NDArray[np.int64]
    values: NDArray[np.float64]  # NaN where the file calls the value bad.

    def part(self, rows: slice | NDArray[np.bool_]) -> Trace:
        return Trace(self.stamps[rows], self.values[rows])

    def between(self, start: int, stop: int) -> Trace:
        """Without `stop` itself."""
        return self.part(slice(*np.searchsorted(self.stamps, (start, stop))))


@dataclass(frozen=True)
class Table:
    traces: list[Trace]
    zone: str | None  # None where the file's times are not dates.
    notes: list[str]  # For the user: how the file was understood, and what was left out.
    period_guess: str = ""  # Why its times are only a guess, if they are, and the remedy.

    @property
    def size(self) -> int:
        return sum(len(trace.stamps) for trace in self.traces)

    @property
    def span(self) -> Span:
        filled = [trace.stamps for trace in self.traces if len(trace.stamps)]
        return Span(
            start=min(int(stamps[0]) for stamps in filled),
            end=max(int(stamps[-1]) for stamps in filled),
        )

    def readings(self, per_block: int) -> Iterator[Readings]:
        """The readings of one time are one message, which arrives at that time."""
        stride = max(per_block // len(self.traces), 1)
        starts = np.unique(np.concatenate([trace.stamps[::stride] for trace in self.traces]))
        for start, stop in pairwise([*starts, self.span.end + 1]):
            yield _merged([trace.between(start, stop) for trace in self.traces])

    def within(self, only: Sequence[Span], skipped: Sequence[Span]) -> Table:
        if not only and not skipped:
            return self
        traces = []
        for trace in self.traces:
            kept = np.full(len(trace.stamps), not only)
            for spans, wanted in ((only, True), (skipped, False)):
                for start, end in spans:
                    kept[(start <= trace.stamps) & (trace.stamps <= end)] = wanted
            traces.append(trace.part(kept))
        table = replace(self, traces=traces)
        if not table.size:
            raise UserError("--only and --skip leave no rows")
        return table

    def period(self) -> int:
        """The most frequent signal's usual spacing, with no more digits than its jitter allows."""
        steps = np.diff(max((trace.stamps for trace in self.traces), key=len))
        steps = steps[steps > 0]
        if not len(steps):
            raise UserError("the file needs at least two different times")
        usual = np.quantile(steps, 0.5, method="lower")
        steps = steps[(usual / 2 <= steps) & (steps <= usual * 1.5)]
        mean, jitter = steps.mean(), steps.std()
        # A logger that sleeps between samples runs slightly slow, and its nominal period is meant.
        doubt = max(4 * jitter / np.sqrt(len(steps)), min(jitter, mean / 200))
        tidy = (round(mean, -digits) for digits in range(15, -1, -1))
        return int(next(period for period in tidy if period and abs(period - mean) <= doubt + 1))


def _merged(traces: Sequence[Trace]) -> Readings:
    counts = [len(trace.stamps) for trace in traces]
    signals = np.arange(len(traces), dtype=np.int64).repeat(counts)
    stamps = np.concatenate([trace.stamps for trace in traces])
    values = np.concatenate([trace.values for trace in traces])
    order = np.argsort(stamps, kind="stable")
    stamps = stamps[order]
    ends = np.append(np.flatnonzero(np.diff(stamps)) + 1, len(stamps)).astype(np.int64)
    return Readings(
        signals=array("q", signals[order].tobytes()),
        stamps=array("q", stamps.tobytes()),
        values=array("d", values[order].tobytes()),
        ends=array("q", ends.tobytes()),
        arrivals=array("q", stamps[ends - 1].tobytes()),
    )
