"""Fewer lines with the same extremes. A line is a time and then values, and NaN is no value."""

import numpy as np

from ...estimators.core import Floats

TIME = 0


def thinned(lines: Floats, spacing: float, keeps_last: bool = False) -> Floats:
    """Two lines for each `spacing` seconds: each column's lowest and highest, as it rose or fell.

    Values that hold until the next line need `keeps_last`, which adds the last as it was.
    """
    most = 2 + keeps_last
    if len(lines) <= most or not spacing:
        return lines
    starts = np.flatnonzero(np.diff(lines[:, TIME] // spacing, prepend=np.nan))
    sizes = np.diff(starts, append=len(lines))
    ends = starts + sizes - 1
    low = np.fmin.reduceat(lines, starts)
    high = np.fmax.reduceat(lines, starts)
    places = np.where(np.isfinite(lines), np.arange(len(lines))[:, None], np.nan)
    earliest, latest = (
        np.nan_to_num(end.reduceat(places, starts)).astype(np.int64) for end in (np.fmin, np.fmax)
    )
    falls = np.take_along_axis(lines, latest, 0) < np.take_along_axis(lines, earliest, 0)
    first = np.where(falls, high, low)
    second = np.where(falls, low, high)
    # A laboratory's one result must not turn into two.
    second[earliest == latest] = np.nan
    if keeps_last:
        second[:, TIME] = lines[ends - 1, TIME]
    summaries = np.stack([first, second, lines[ends]][:most], axis=1)

    is_crowded = sizes > most
    is_summary = is_crowded.repeat(np.minimum(sizes, most))
    kept = np.empty((len(is_summary), lines.shape[1]))
    kept[is_summary] = summaries[is_crowded].reshape(-1, lines.shape[1])
    kept[~is_summary] = lines[~is_crowded.repeat(sizes)]
    return kept
