"""Tells from a trace how a historian stored and exported it, and finds its stored points."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...adapters.tables.table import Trace
from ...estimators.identification import FEWEST_POINTS, corners_of, deadband_of, is_held

SAMPLE = 20_000  # Rows that tell whether a long trace is worth a closer look.

# A logger keeps most of its intervals near one value, even with jitter and dropouts.
REGULAR_SHARE = 0.7


class Export(Enum):
    EVERY_ROW = auto()  # Each row is a reading, at a steady pace.
    POINTS = auto()  # Only the stored points, at uneven times.
    LINES = auto()  # A grid, with lines drawn between the stored points.
    HELD = auto()  # A grid, with each stored point repeated until the next.


class Storage(NamedTuple):
    export: Export
    points: Trace  # Those that were stored. A bad one stands where a bad stretch begins.
    deadband: float | None = None  # If it was stored by exception.


def find_storage(trace: Trace) -> Storage:
    if len(trace.stamps) < FEWEST_POINTS:
        return Storage(Export.POINTS, trace)
    if not _is_regular(trace.stamps):
        return Storage(Export.POINTS, trace, deadband_of(trace.values))
    middle = max(len(trace.values) - SAMPLE, 0) // 2
    sample = trace.values[middle : middle + SAMPLE]
    if is_held(sample):
        points = changes_of(trace)
        return Storage(Export.HELD, points, deadband_of(points.values))
    if corners_of(sample) is not None and (corners := corners_of(trace.values)) is not None:
        points = trace.part(corners)
        return Storage(Export.LINES, points, deadband_of(points.values))
    return Storage(Export.EVERY_ROW, trace)


def changes_of(trace: Trace) -> Trace:
    """Without the points that only repeat the one before."""
    return trace.part(np.r_[True, trace.values[1:] != trace.values[:-1]])


def _is_regular(stamps: NDArray[np.int64]) -> bool:
    intervals = np.diff(stamps[-SAMPLE:])
    intervals = intervals[intervals > 0]
    if not len(intervals):
        return True
    usual = np.median(intervals)
    return bool(np.mean(np.abs(intervals - usual) < usual / 4) >= REGULAR_SHARE)
