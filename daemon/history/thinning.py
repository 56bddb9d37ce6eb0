"""Fewer lines with the same extremes. A line is a time and then values, and NaN is no value."""

import math

import numpy as np

from ...estimators.core import Floats, inline, kernel

TIME = 0


def thinned(lines: Floats, spacing: float, keeps_last: bool = False) -> Floats:
    """Two lines for each `spacing` seconds: each column's lowest and highest, as they came.

    Values that hold until the next line need `keeps_last`, which adds the last as it was.
    """
    kept = np.empty(lines.shape)
    count = _thin(np.ascontiguousarray(lines, np.float64), float(spacing), int(keeps_last), kept)
    return kept[:count].copy()


def compile_thinning() -> None:
    thinned(np.empty((0, 1)), 1)


@kernel
def _thin(lines: Floats, spacing: float, lasts: int, kept: Floats) -> int:
    count = start = 0
    while start < len(lines):
        stop = start + 1
        end = (lines[start, TIME] // spacing + 1) * spacing
        while stop < len(lines) and lines[stop, TIME] < end:
            stop += 1
        if stop - start > 2 + lasts:
            for column in range(lines.shape[1]):
                first, second = _extremes(lines, column, start, stop - lasts)
                kept[count, column] = first
                kept[count + 1, column] = second
            count += 2
            start = stop - lasts
        for line in range(start, stop):
            for column in range(lines.shape[1]):
                kept[count, column] = lines[line, column]
            count += 1
        start = stop
    return count


@inline
def _extremes(lines: Floats, column: int, start: int, stop: int) -> tuple[float, float]:
    """Of equal values, the first counts as the lowest and the last as the highest."""
    low, high = math.inf, -math.inf
    low_at = high_at = -1
    for line in range(start, stop):
        value = lines[line, column]
        if value < low:
            low, low_at = value, line
        if value >= high:
            high, high_at = value, line
    if low_at == high_at:  # A laboratory's one result must not turn into two.
        return low if low_at >= 0 else math.nan, math.nan
    return (low, high) if low_at < high_at else (high, low)
