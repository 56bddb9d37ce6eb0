"""Reads a file's times, be they dates, numbers or absent, into nanoseconds."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import UserError
from ..stamps import LATEST, SECOND, microseconds_per_unit
from .dates import CLOCK_ONLY, DAY, OFFSET, rival_layouts, settle_layout, tidied
from .header import DAY_ZERO, Header, spaced
from .numbers import Numbers
from .options import SECONDS_PER_UNIT, SPREADSHEET_DAYS, FileOptions
from .sheets import LINE

Stamps = NDArray[np.int64]
Flags = NDArray[np.bool_]

UNKNOWN = np.iinfo(np.int64).min
UNIT_NAMES = {
    "us": "us|\u00b5s|microseconds",
    "ms": "ms|msec|millis|milliseconds",
    "s": "s|secs?|seconds",
    "min": "mins?|minutes",
    "h": "h|hrs?|hours",
    "d": "d|days",
}
SPREADSHEET_1970 = 25_569
SPREADSHEET_YEARS = 32_874, 60_000  # From 1990 to 2064.
ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
PLAIN_NUMBER = re.compile(r"[-+]?[\d,'\s]*\.?\d*([eE][-+]?\d+)?$|[\d.\s]*,\d*$|\d{1,3}(\.\d{3})+$")


class Times:
    """Takes a file's blocks with `add`. After `finish`, `of` gives any of those rows' stamps."""

    def __init__(
        self, header: Header, columns: Sequence[int], options: FileOptions, period: int | None
    ) -> None:
        self._header, self._columns, self._options = header, columns, options
        self._period = period
        self._name = " and ".join(header.names[column] for column in columns)
        numeric = len(columns) == 1 and header.mostly(columns[0], PLAIN_NUMBER)
        numeric = numeric and not options.time_format
        self.numbers = Numbers(self._name, options.decimal) if numeric else None
        self._dates = rival_layouts(options)
        self._offsets: list[Flags] = []
        self._micro, self._local = np.zeros(0, np.int64), np.zeros(0, np.bool_)
        self._rows, self._wraps = 0, False
        self.zone: str | None = None  # Stays None unless the times are dates.
        self.description = f"time from {self._name!r}"

    def cells(self, block: pl.DataFrame) -> pl.Series:
        *date, clock = (block[str(column)] for column in self._columns)
        clock = clock.str.replace(f"^{DAY_ZERO}", "")
        # A lone date may be written as its midnight.
        return (
            date[0].str.replace(r"[ T](0?0:00[:.0]*|12:00(:00)? AM)$", "") + " " + clock
            if date
            else clock
        )

    def add(self, block: pl.DataFrame, required: pl.Series) -> None:
        """Rows that are not `required` to have a time may be remarks."""
        self._rows += len(block)
        if not self._columns:
            return
        cells = self.cells(block)
        if self.numbers:
            remark = ~required & ~cells.str.contains(r"^[-+\d.,eE'\s]+$")
            self.numbers.add(cells.set(remark, ""), block[LINE])
            failure = (self.numbers.words().tail(len(block)).is_not_null() & required).arg_true()
            failure = (
                f"line {block[LINE][failure[0]]}: {cells[failure[0]]!r}" if len(failure) else ""
            )
        else:
            cells = cells if self._options.time_format else tidied(cells)
            failure = self._dates.add(cells, required, block[LINE])
            self._offsets.append(cells.str.contains(OFFSET).to_numpy())
        if failure:
            raise UserError(
                f"{failure} in column {self._name!r} is not a time like the others. Mend it, "
                "or give --time COLUMN, or --time-format such as '%d.%m.%Y %H:%M'."
            )

    def finish(self, decimal: str | None) -> Flags:
        """Tells which rows have a time."""
        if not self._columns:
            period = self._period or SECOND
            if self._rows * period >= LATEST:
                raise UserError("--period is too long for so many rows")
            self._micro = np.arange(self._rows, dtype=np.int64) * (period // 1000)
            self.description = f"no time column, so rows count as {period / SECOND:g} s apart"
            self.description += "" if self._period else " (see --period and --time)"
        elif self.numbers:
            self._from_numbers(self.numbers.values(decimal))
        else:
            self._from_dates()
        self.numbers, self._dates = None, rival_layouts(self._options)  # Frees their memory.
        return self._micro != UNKNOWN

    def of(self, rows: Flags) -> Stamps:
        """In the file's order, which settles midnight and the repeated autumn hour."""
        micro = self._micro[rows]
        if self._wraps:
            micro = np.unwrap(micro, period=DAY).astype(np.int64)
            micro -= micro.min(initial=0) // DAY * DAY
        if self.zone not in (None, "UTC"):
            local = self._local[rows]
            forward = slice(None, None, -1 if runs_backwards(micro) else 1)
            micro[local] = _localise(micro[local][forward], self._options.timezone)[forward]
        micro *= 1000
        return micro

    def _from_dates(self) -> None:
        layout = settle_layout(self._dates, self._name, self._wincc_start())
        self._micro = self._dates.values(layout).fill_null(UNKNOWN).to_numpy()
        self._local = ~np.concatenate(self._offsets)
        self._wraps = layout == CLOCK_ONLY
        self.zone = None if self._wraps else self._options.timezone
        self.description += f", {ORDER_NAMES[layout.order]}" if layout.order else ""

    def _wincc_start(self) -> int | None:
        """WinCC repeats each time in millionths of a spreadsheet's days."""
        names = self._header.names
        if self._name != "TimeString" or "Time_ms" not in names:
            return None
        first = "".join(self._header.sample(names.index("Time_ms"))[:1])
        return (int(first[:5]) - SPREADSHEET_1970) * DAY if re.match(r"\d{11}\b", first) else None

    def _from_numbers(self, numbers: NDArray[np.float64]) -> None:
        known = np.isfinite(numbers)
        if not known.any():
            raise UserError(f"column {self._name!r} holds no times. Give --time COLUMN.")
        unit = self._options.time_unit or self._unit_in_header()
        if unit == SPREADSHEET_DAYS:
            # Such days are exact to a millisecond at best.
            micro = np.round((numbers - SPREADSHEET_1970) * (DAY // 1000)) * 1000
            self.zone, self._local = self._options.timezone, known
        elif unit:
            micro = numbers * (SECONDS_PER_UNIT[unit] * 1e6)
        else:
            self._refuse_hidden_dates(numbers[known])
            scale = microseconds_per_unit(float(np.median(numbers[known])))
            micro, unit = numbers * scale, {1e6: "s", 1e3: "ms", 1.0: "us"}.get(scale, "ns")
        if len(wild := numbers[np.abs(micro) >= LATEST // 1000]):
            raise UserError(
                f"{wild[0]:.15g} in column {self._name!r} is too large for a time. "
                "Give --time-unit, or --time-format such as '%Y%m%d%H%M%S'."
            )
        micro[~known] = UNKNOWN
        self._micro = micro.round(out=micro).astype(np.int64)
        self.description += f", in {unit}"

    def _unit_in_header(self) -> str | None:
        """As in 'Time (min)', or in a row of units."""
        below = self._header.sample(self._columns[0])[:1]
        words = [*spaced(self._name).split(), *map(spaced, below)]
        units = (u for u, names in UNIT_NAMES.items() for w in words if re.fullmatch(names, w))
        return next(units, None)

    def _refuse_hidden_dates(self, numbers: NDArray[np.float64]) -> None:
        first, last = numbers.min(), numbers.max()
        called_date = "date" in self._name.lower() and last < 1e8
        if SPREADSHEET_YEARS[0] < first and last < SPREADSHEET_YEARS[1]:
            if called_date or last - first < 0.9 * (len(np.unique(numbers)) - 1):
                raise UserError(
                    f"{numbers[0]:.12g} in column {self._name!r} may be a spreadsheet's date or "
                    f"seconds. Give --time-unit {SPREADSHEET_DAYS} or --time-unit s."
                )
        elif called_date and first > 19_000_000:
            raise UserError(
                f"{numbers[0]:.12g} in column {self._name!r} may be a date or seconds. "
                "Give --time-format such as '%Y%m%d', or --time-unit s."
            )


def runs_backwards(times: Stamps) -> bool:
    return bool((times[1:] < times[:-1]).sum() > (times[1:] > times[:-1]).sum())


def _localise(micro: Stamps, zone: str) -> Stamps:
    """In the repeated autumn hour, a time no later than one before it is the second pass."""
    local = pl.Series(micro).cast(pl.Datetime("us"))
    first, second = (
        local.dt.replace_time_zone(zone, ambiguous=which, non_existent="null").dt.epoch("us")
        for which in ("earliest", "latest")
    )
    if first.null_count():
        skipped = local.filter(first.is_null())[0]
        raise UserError(f"clocks in {zone} never showed {skipped}. Give the file's own --timezone.")
    again = (local <= local.cum_max().shift()).fill_null(False)
    return second.zip_with(again, first).to_numpy()
