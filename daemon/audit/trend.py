"""A loop's rows, thinned to the few that a small chart can show."""

from typing import NamedTuple

import numpy as np

from ...estimators.core import Floats
from ..history.trace import Trace

NAMES = ("time", "op", "pv", "sp")
MOST_POINTS = 600
CYCLES = 12  # Of an oscillation. With more, a small chart no longer shows their shape.


class Trend(NamedTuple):
    rows: Trace  # With the columns in NAMES.
    is_whole: bool  # Or else it holds the latest cycles.


def trend_of(times: Floats, rows: Floats, cycle: float | None) -> Trend:
    """`rows` begin with OP, PV and SP. `cycle` is the period of their oscillation, in seconds."""
    first = 0
    if cycle:
        # The record may end in manual, where there is no cycle to see.
        last_move = np.flatnonzero(np.abs(np.diff(rows[:, 0])) > 0).max(initial=0) + 1
        times = times[: last_move + 1]
        first = int(times.searchsorted(times[-1] - CYCLES * cycle))
    is_whole = first == 0 and len(times) == len(rows)
    lines = np.column_stack([times[first:], rows[first : len(times), :3]])
    return Trend(Trace.of(NAMES, lines).within(MOST_POINTS), is_whole)
