"""Times that a file gives as plain numbers, and their unit."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..errors import UserError
from ..meanings import spaced
from ..stamps import LATEST, microseconds_per_unit
from .dates import DAY
from .options import SECONDS_PER_UNIT, SPREADSHEET_DAYS

UNIT_NAMES = {
    "us": "us|\u00b5s|microseconds",
    "ms": "ms|msec|millis|milliseconds",
    "s": "s|secs?|seconds",
    "min": "mins?|minutes",
    "h": "h|hrs?|hours",
    "d": "d|days",
}
# Days, as a spreadsheet numbers them.
SPREADSHEET_1970 = 25_569
SPREADSHEET_1990 = 32_874
SPREADSHEET_2064 = 60_000
UNIT_BY_MICROSECONDS = {1e6: "s", 1e3: "ms", 1.0: "us", 1e-3: "ns"}


def unit_in_header(name: str, cells_below: Sequence[str]) -> str | None:
    """As in 'Time (min)', or in a row of units."""
    words = [*spaced(name).split(), *map(spaced, cells_below)]
    for unit, spellings in UNIT_NAMES.items():
        if any(re.fullmatch(spellings, word) for word in words):
            return unit
    return None


def in_microseconds(
    numbers: NDArray[np.float64], unit: str | None, column: str
) -> tuple[NDArray[np.float64], str]:
    """Also gives the unit, which the size of the numbers tells if none is stated."""
    if unit == SPREADSHEET_DAYS:
        # Such days are exact to a millisecond at best.
        micro = np.round((numbers - SPREADSHEET_1970) * (DAY // 1000)) * 1000
    elif unit:
        micro = numbers * (SECONDS_PER_UNIT[unit] * 1e6)
    else:
        known = np.isfinite(numbers)
        _refuse_hidden_dates(numbers[known], column)
        scale = microseconds_per_unit(float(np.median(numbers[known])))
        micro = numbers * scale
        unit = UNIT_BY_MICROSECONDS[scale]
    too_large = numbers[np.abs(micro) >= LATEST // 1000]
    if len(too_large):
        raise UserError(
            f"{too_large[0]:.15g} in column {column!r} is too large for a time. "
            "Give --time-unit, or --time-format such as '%Y%m%d%H%M%S'."
        )
    return micro, unit


def _refuse_hidden_dates(numbers: NDArray[np.float64], column: str) -> None:
    first, last = numbers.min(), numbers.max()
    called_date = "date" in column.lower() and last < 1e8  # Eight digits at most, as in 20260302.
    if first > SPREADSHEET_1990 and last < SPREADSHEET_2064:
        steps_are_fractions = last - first < 0.9 * (len(np.unique(numbers)) - 1)
        if called_date or steps_are_fractions:
            raise UserError(
                f"{numbers[0]:.12g} in column {column!r} may be a spreadsheet's date or "
                f"seconds. Give --time-unit {SPREADSHEET_DAYS} or --time-unit s."
            )
    elif called_date and first > 19_000_000:
        raise UserError(
            f"{numbers[0]:.12g} in column {column!r} may be a date or seconds. "
            "Give --time-format such as '%Y%m%d', or --time-unit s."
        )
