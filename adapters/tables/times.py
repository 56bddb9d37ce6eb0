"""Reads a file's times, be they dates, numbers or absent, into nanoseconds."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import UserError
from ..stamps import LATEST, SECOND
from .blocks import LINE
from .dates import CLOCK_ONLY, DAY, OFFSET, possible_layouts, settle_layout, tidied
from .elapsed_times import ELAPSED, HOURS_FIRST, MINUTES_FIRST, ElapsedTimes
from .header import Header
from .numbers import Numbers
from .numeric_times import SPREADSHEET_1970, in_microseconds, unit_in_header
from .options import SPREADSHEET_DAYS, FileOptions
from .time_columns import DAY_ZERO
from .zones import local_to_utc

Stamps = NDArray[np.int64]
Flags = NDArray[np.bool_]

UNKNOWN = np.iinfo(np.int64).min
NO_TIMES = (
    "The file tells no time, so its rows were taken to be 1 s apart. "
    "Say how far apart they are with --period, or name a column with --time."
)
ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
PLAIN_NUMBER = re.compile(r"[-+]?[\d,'\s]*\.?\d*([eE][-+]?\d+)?$|[\d.\s]*,\d*$|\d{1,3}(\.\d{3})+$")


class Times:
    """Takes a file's blocks with `add`. After `finish`, `of` gives any of those rows' stamps."""

    def __init__(
        self, header: Header, columns: Sequence[int], options: FileOptions, period: int | None
    ) -> None:
        self._header = header
        self._columns = columns
        self._options = options
        self._period = period
        self.guess = ""  # Why it is only a guess how far apart the rows are, if it is.
        self._name = " and ".join(header.names[column] for column in columns)
        numeric = len(columns) == 1 and header.mostly(columns[0], PLAIN_NUMBER)
        numeric = numeric and not options.time_format
        self.numbers = Numbers(self._name, options.decimal) if numeric else None
        self._elapsed = None if numeric else _elapsed_times(header, columns, options)
        self._dates = possible_layouts(options)
        self._offsets: list[Flags] = []
        self._micro = np.zeros(0, np.int64)  # Each row's time in microseconds, or UNKNOWN.
        self._local = np.zeros(0, np.bool_)  # Which of them name no zone.
        self._rows = 0
        self._turn: int | None = None  # Times without a date begin again, as at midnight.
        self.zone: str | None = None  # Stays None unless the times are dates.
        self.description = f"time from {self._name!r}"

    def cells(self, block: pl.DataFrame) -> pl.Series:
        *date, clock = (block[str(column)] for column in self._columns)
        clock = clock.str.replace(f"^{DAY_ZERO}", "")
        if not date:
            return clock
        # A lone date may be written as its midnight.
        day = date[0].str.replace(r"[ T](0?0:00[:.0]*|12:00(:00)? AM)$", "")
        return day + " " + clock

    def add(self, block: pl.DataFrame, required: pl.Series) -> None:
        """Rows that are not `required` to have a time may be remarks."""
        self._rows += len(block)
        if not self._columns:
            return
        cells = self.cells(block)
        if self.numbers:
            failure = _add_numbers(self.numbers, cells, required, block[LINE])
        elif self._elapsed:
            failure = self._elapsed.add(cells, required, block[LINE])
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
            self._count_rows()
        elif self.numbers:
            self._from_numbers(self.numbers.values(decimal))
        elif self._elapsed:
            self._from_elapsed(self._elapsed)
        else:
            self._from_dates()
        # Frees their memory.
        self.numbers = self._elapsed = None
        self._dates = possible_layouts(self._options)
        return self._micro != UNKNOWN

    def of(self, rows: Flags) -> Stamps:
        """In the file's order, which settles midnight and the repeated autumn hour."""
        micro = self._micro[rows]
        if self._turn:
            micro = np.unwrap(micro, period=self._turn).astype(np.int64)
            if (self._micro[rows] >= 0).all():  # A stopwatch may start below zero.
                micro -= micro.min(initial=0) // self._turn * self._turn
        if self.zone not in (None, "UTC"):
            local = self._local[rows]
            forward = slice(None, None, -1 if runs_backwards(micro) else 1)
            micro[local] = local_to_utc(micro[local][forward], self._options.timezone)[forward]
        micro *= 1000
        return micro

    def _count_rows(self) -> None:
        period = self._period or SECOND
        self.guess = "" if self._period else NO_TIMES
        if self._rows * period >= LATEST:
            raise UserError("--period is too long for so many rows")
        self._micro = np.arange(self._rows, dtype=np.int64) * (period // 1000)
        self.description = f"no time column, so rows count as {period / SECOND:g} s apart"

    def _from_dates(self) -> None:
        layout = settle_layout(self._dates, self._name, self._wincc_start())
        self._micro = self._dates.values(layout).fill_null(UNKNOWN).to_numpy()
        self._local = ~np.concatenate(self._offsets)
        self._turn = DAY if layout == CLOCK_ONLY else None
        self.zone = None if self._turn else self._options.timezone
        self.description += f", {ORDER_NAMES[layout.order]}" if layout.order else ""

    def _from_elapsed(self, elapsed: ElapsedTimes) -> None:
        micro, self._turn, how = elapsed.finish()
        if (np.abs(micro) >= LATEST // 1000).any():
            raise UserError(f"column {self._name!r} holds a time of over a century")
        self._micro = np.nan_to_num(micro, nan=UNKNOWN).astype(np.int64)
        self.description += how
        self.guess = elapsed.guess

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
        first_cells = self._header.sample(self._columns[0])[:1]
        stated_unit = self._options.time_unit or unit_in_header(self._name, first_cells)
        micro, unit = in_microseconds(numbers, stated_unit, self._name)
        micro[~known] = UNKNOWN
        self._micro = micro.round(out=micro).astype(np.int64)
        if unit == SPREADSHEET_DAYS:
            self.zone = self._options.timezone
            self._local = known
        self.description += f", in {unit}"


def _elapsed_times(
    header: Header, columns: Sequence[int], options: FileOptions
) -> ElapsedTimes | None:
    if len(columns) != 1 or options.time_format not in (None, MINUTES_FIRST, HOURS_FIRST):
        return None
    if options.time_format or header.mostly(columns[0], ELAPSED):
        return ElapsedTimes(header, columns[0], options.time_format)
    return None


def _add_numbers(
    numbers: Numbers, cells: pl.Series, required: pl.Series, lines: pl.Series
) -> str | None:
    """Returns the line and the cell of the first word that stands where a time is required."""
    is_remark = ~required & ~cells.str.contains(r"^[-+\d.,eE'\s]+$")
    numbers.add(cells.set(is_remark, ""), lines)
    is_word = numbers.words().tail(len(cells)).is_not_null()
    if (units := numbers.units()) is not None:
        is_word |= units.tail(len(cells)).is_not_null()
    failures = (is_word & required).arg_true()
    return f"line {lines[failures[0]]}: {cells[failures[0]]!r}" if len(failures) else None


def runs_backwards(times: Stamps) -> bool:
    return bool((times[1:] < times[:-1]).sum() > (times[1:] > times[:-1]).sum())
