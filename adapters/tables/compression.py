"""Tells from a trace how a historian stored and exported it, and finds its stored points.

By exception, a value is stored once it is a deadband away from the last. By a swinging door, it is
stored once a straight line would no longer pass near all the values since the last.
"""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .table import Trace

FEWEST_POINTS = 30  # Fewer show no pattern.
SAMPLE = 20_000  # Rows that tell whether a long trace is worth a closer look.

# A logger keeps most of its intervals near one value, even with jitter and dropouts.
REGULAR_SHARE = 0.7
# Moves by exception crowd just above the deadband: the smallest tenth are over half the median.
# Those of a freely moving signal reach down to nothing: for normal ones the ratio is 0.19.
DEADBAND_RATIO = 0.55

ROUNDING = 3  # Last digits by which a drawn point may miss its line.
SLOPING_SHARE = 0.3  # Of the rows. Flat stretches are straight in any signal that rests.
ON_LINE_SHARE = 0.98  # Of the rows. A kink below the last digit cannot be found.
HELD_SHARE = 0.5  # Of the rows, that repeat the one before.
FINER_THAN_DEADBAND = 10  # Times. Values that are no finer come from a coarse sensor.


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
        return Storage(Export.POINTS, trace, _deadband(trace.values))
    middle = max(len(trace.values) - SAMPLE, 0) // 2
    sample = trace.values[middle : middle + SAMPLE]
    if _is_held(sample):
        points = changes_of(trace)
        return Storage(Export.HELD, points, _deadband(points.values))
    if _corners(sample) is not None and (corners := _corners(trace.values)) is not None:
        points = trace.part(corners)
        return Storage(Export.LINES, points, _deadband(points.values))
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


def _deadband(values: NDArray[np.float64]) -> float | None:
    """A few moves may be smaller, since a historian also stores a value now and then anyway."""
    moves = np.abs(np.diff(values))
    moves = moves[moves > 0]
    if len(moves) < FEWEST_POINTS:
        return None
    small, usual = np.quantile(moves, [0.1, 0.5])
    return float(small) if small > DEADBAND_RATIO * usual else None


def _last_digit(values: NDArray[np.float64]) -> float:
    levels = np.unique(values[np.isfinite(values)])
    if len(levels) < 2:
        return np.inf
    return max(np.diff(levels).min(), np.spacing(np.abs(levels).max()))


def _is_held(values: NDArray[np.float64]) -> bool:
    if np.mean(values[1:] == values[:-1]) < HELD_SHARE:
        return False
    deadband = _deadband(values)
    return deadband is not None and deadband > FINER_THAN_DEADBAND * _last_digit(values)


def _corners(values: NDArray[np.float64]) -> NDArray[np.bool_] | None:
    """The rows between which straight lines give all the others. None if there are none such."""
    tolerance = ROUNDING * _last_digit(values)
    slopes = np.diff(values)
    straight = np.abs(np.diff(slopes)) <= tolerance
    if np.mean(straight & (np.abs(slopes[1:]) > tolerance)) < SLOPING_SHARE:
        return None
    corners = np.r_[True, ~straight, True]
    rows = np.arange(len(values))
    known = corners & np.isfinite(values)
    if np.count_nonzero(known) < FEWEST_POINTS:
        return None
    misses = np.abs(np.interp(rows, rows[known], values[known]) - values) > tolerance
    return corners if misses.mean() <= 1 - ON_LINE_SHARE else None
