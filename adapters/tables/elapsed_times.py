"""Times with no date: a clock's 14:05, a stopwatch's 14:05, `1 day, 2:03:04` and `1m 30s`."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import UserError
from .blocks import place_of
from .dates import DAY
from .header import Header

HOUR = DAY // 24
MINUTES_FIRST, HOURS_FIRST = "%M:%S", "%H:%M"  # What --time-format may say of two parts.
_WITH_COLONS = (
    r"^(?P<minus>-)?(?:(?P<days>\d{1,4})(?: days?,? |d |\.))?"
    r"(?P<first>\d{1,5}):(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?(?P<fraction>\.\d+)?$"
)
_SECONDS_PER_UNIT = {"d": 86400, "h": 3600, "m(?:ins?)?": 60, "s(?:ecs?)?": 1, "ms": 1e-3}
_WITH_UNITS = "^{}$".format(
    "".join(rf"(?:(\d{{1,9}}(?:\.\d+)?) ?{unit} ?)?" for unit in _SECONDS_PER_UNIT)
)
_STOPWATCH = re.compile(r"(?i)elapsed|duration|run.?time|timer|stop.?watch")
_CLOCK = re.compile(r"(?i)clock|time.?of.?day|uhrzeit")
ELAPSED = re.compile(f"{_WITH_COLONS}|{_WITH_UNITS}".replace(r"\.\d+", r"[.,]\d+"))


class ElapsedTimes:
    """Only the whole column can tell whether 14:05 is in hours or in minutes."""

    def __init__(self, header: Header, column: int, time_format: str | None) -> None:
        self._name = header.names[column]
        self._format = time_format or _format_in_header(header, column)
        self._blocks: list[pl.DataFrame] = []
        self.guess = ""  # What had to be guessed, if anything, and what would settle it.
        self._first_short = ""  # The place of the first time that has two parts.

    def add(self, cells: pl.Series, required: pl.Series, lines: pl.Series) -> str | None:
        """Returns the line and the cell of the first required time that is none."""
        cells = cells.str.replace(r"(\d),(\d)", "$1.$2")
        block = _from_colons(cells)
        if block["seconds"].null_count():
            block = block.with_columns(pl.col("seconds").fill_null(_from_units(cells)))
        self._blocks.append(block)
        if not self._first_short and len(short := block["short"].arg_true()):
            self._first_short = place_of(cells, lines, short[0])
        failures = (block["seconds"].is_null() & required).arg_true()
        return place_of(cells, lines, failures[0]) if len(failures) else None

    def finish(self) -> tuple[NDArray[np.float64], int | None, str]:
        """Microseconds or NaN, the period at which they begin again, and how they were read."""
        times = pl.concat(self._blocks)
        seconds = times["seconds"].to_numpy(writable=True)
        short = times["short"].to_numpy()
        turn, description = DAY, ""
        if short.any():
            if (self._format or self._tell_format(times)) == HOURS_FIRST:
                seconds[short] *= 60
                description = ", in hours and minutes"
            else:
                turn = HOUR
                description = ", in minutes and seconds"
        micro = np.round(seconds * 1e6)
        wraps = times["colons"].any() and np.nanmax(micro) <= turn
        return micro, turn if wraps else None, description

    def _tell_format(self, times: pl.DataFrame) -> str:
        short = times.filter("short")["seconds"].to_numpy()
        leading = short // 60  # The part before the colon.
        # What stands next to a 0, whichever way the rows run, is where the times begin again.
        beside_zero = (leading[1:] + leading[:-1])[leading[1:] * leading[:-1] == 0]
        has_hours = (times["colons"] & ~times["short"]).any()
        past_a_day = short.max() > 24 * 60
        if (short % 1).any() or (past_a_day and (has_hours or 59 in beside_zero)):
            return MINUTES_FIRST
        # A stopwatch starts near zero, and does not begin again after 23.
        like_stopwatch = leading.min() <= 0 or _STOPWATCH.search(self._name)
        if not past_a_day and (has_hours or 23 in beside_zero or _CLOCK.search(self._name)):
            return HOURS_FIRST
        doubt = (
            f"{self._first_short} in column {self._name!r} may be minutes and seconds, or hours "
            f"and minutes. Give --time-format {MINUTES_FIRST} or --time-format {HOURS_FIRST}."
        )
        if past_a_day or like_stopwatch:
            raise UserError(doubt)
        # A clock is likelier, but a stopwatch's log may lack its first minutes.
        self.guess = f"The times were taken for times of day, but {doubt}"
        return HOURS_FIRST


def _format_in_header(header: Header, column: int) -> str | None:
    """As in 'Time (mm:ss)', or in a row of units."""
    said = " ".join([header.names[column], *header.sample(column)[:1]]).lower()
    if re.search(r"\b(hh?|hrs?|hours?):m", said):
        return HOURS_FIRST
    is_artisan = header.names[:2] == ["Time1", "Time2"] and "BT" in header.names  # Roasters' logs.
    if is_artisan or re.search(r"\b(mm?|mins?|minutes?):s", said):
        return MINUTES_FIRST
    return None


def _from_colons(cells: pl.Series) -> pl.DataFrame:
    """A `short` time has two parts, and is taken for minutes and seconds so far."""

    def part(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64, strict=False)

    two_parts = part("first") * 60 + part("second")
    days = part("days").fill_null(0) * 86400
    has_hours = pl.col("third").is_not_null() | pl.col("days").is_not_null()
    with_hours = days + two_parts * 60 + part("third").fill_null(0)
    seconds = pl.when(has_hours).then(with_hours).otherwise(two_parts)
    sign = pl.when(pl.col("minus").is_null()).then(1).otherwise(-1)
    parts = cells.str.extract_groups(_WITH_COLONS).struct.unnest()
    return parts.select(
        seconds=sign * (seconds + part("fraction").fill_null(0)),
        colons=pl.col("first").is_not_null(),
        short=pl.col("first").is_not_null() & ~has_hours,
    )


def _from_units(cells: pl.Series) -> pl.Series:
    parts = cells.str.extract_groups(_WITH_UNITS).struct.unnest().cast(pl.Float64, strict=False)
    terms = [pl.nth(place) * scale for place, scale in enumerate(_SECONDS_PER_UNIT.values())]
    is_time = pl.any_horizontal(pl.all().is_not_null())
    return parts.select(pl.when(is_time).then(pl.sum_horizontal(terms))).to_series()
