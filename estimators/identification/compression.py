"""Finds the points that a historian stored, and makes measurements of them for a fit.

By exception, a value is stored once it is a deadband away from the last. By a swinging door, it is
stored once a straight line would no longer pass near all the values since the last.
"""

import numpy as np

from ..core.compiling import Flags, Floats, Integers, Singles
from ..core.summaries import differences, share_of

type Values = Floats | Singles

FEWEST_POINTS = 30  # Fewer show no pattern.
# Moves by exception crowd just above the deadband: the smallest tenth are over half the median.
# Those of a freely moving signal reach down to nothing: for normal ones the ratio is 0.19.
DEADBAND_RATIO = 0.55

ROUNDING = 3  # Last digits by which a drawn point may miss its line.
SLOPING_SHARE = 0.3  # Of the rows. Flat stretches are straight in any signal that rests.
ON_LINE_SHARE = 0.98  # Of the rows. A kink below the last digit cannot be found.
HELD_SHARE = 0.5  # Of the rows, that repeat the one before.
FINER_THAN_DEADBAND = 10  # Times. Values that are no finer come from a coarse sensor.
GLANCE = 2000  # Rows that tell whether the rest is worth a look.
FEW_IN_A_ROW = 0.6  # Of what chance gives. Simulated swinging doors give 0.3 to 0.4.
LONGEST_LINE = 12  # Usual gaps. A longer silence may as well be an outage.


def is_by_swinging_door(places: Integers) -> bool:
    """After a stored point, the signal needs a while to stray from its line again. Where readings
    are merely lost, the very next is at least as likely to come as any other."""
    gaps = np.diff(places)
    if len(gaps) < FEWEST_POINTS or gaps.mean() < 2:
        return False
    shorter, longer = np.quantile(gaps, [0.1, 0.9])
    is_uneven = longer > 3 * shorter  # Unlike an analyser's.
    return bool(is_uneven and np.mean(gaps == 1) < FEW_IN_A_ROW / gaps.mean())


def evenly(places: Integers, values: Floats, breaks: Integers) -> tuple[Integers, Floats]:
    """Reads the lines between stored points at their usual pace, and so at no finer one.

    The points themselves would mislead a fit, as they are the readings that strayed most. That
    nothing was stored between them says that the signal stayed near the line.
    """
    gaps = np.diff(places)
    pace = int(np.median(gaps))
    even = np.arange(places[0], places[-1], pace)
    before = np.searchsorted(places, even, "right") - 1
    is_unbroken = np.diff(np.searchsorted(breaks, places, "right")) == 0
    is_known = (is_unbroken & (gaps <= LONGEST_LINE * gaps.mean()))[before]
    if deadband_of(values):  # By exception, a response's last part goes unseen, off the line.
        is_known &= np.minimum(even - places[before], places[before + 1] - even) <= pace / 2
    even = even[is_known]
    return even, np.interp(even, places, values)


def stored_rows(values: Values) -> Flags | None:
    """Those that were neither held nor drawn. None if there is no sign of either."""
    if len(values) < FEWEST_POINTS:
        return None
    if is_held(values):
        return np.r_[True, values[1:] != values[:-1]]
    return None if corners_of(values[-GLANCE:]) is None else corners_of(values)


def deadband_of(values: Values) -> float | None:
    """A few moves may be smaller, since a historian also stores a value now and then anyway."""
    moves = np.abs(np.diff(values))
    moves = moves[moves > 0]
    if len(moves) < FEWEST_POINTS:
        return None
    small, usual = np.quantile(moves, [0.1, 0.5])
    return float(small) if small > DEADBAND_RATIO * usual else None


def _last_digit(values: Values) -> float:
    levels = np.sort(values[np.isfinite(values)])
    rises = differences(levels)
    rises = rises[rises > 0]
    if not len(rises):
        return np.inf
    return max(rises.min(), np.spacing(max(-levels[0], levels[-1])))


def is_held(values: Values) -> bool:
    if share_of(values[1:] == values[:-1]) < HELD_SHARE:
        return False
    deadband = deadband_of(values)
    return deadband is not None and deadband > FINER_THAN_DEADBAND * _last_digit(values)


def corners_of(values: Values) -> Flags | None:
    """The rows between which straight lines give all the others. None if there are none such."""
    tolerance = ROUNDING * _last_digit(values)
    slopes = differences(values)
    straight = np.abs(differences(slopes)) <= tolerance
    if share_of(straight & (np.abs(slopes[1:]) > tolerance)) < SLOPING_SHARE:
        return None
    corners = np.r_[True, ~straight, True]
    rows = np.arange(len(values))
    known = corners & np.isfinite(values)
    if np.count_nonzero(known) < FEWEST_POINTS:
        return None
    misses = np.abs(np.interp(rows, rows[known], values[known]) - values) > tolerance
    return corners if misses.mean() <= 1 - ON_LINE_SHARE else None
