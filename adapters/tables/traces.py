"""Makes each signal's trace from the cells of a file, and notes what is left out."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import UserError
from .cells import Cells
from .header import Header, Long
from .numbers import decimal_mark, settle_words
from .quality import is_bad
from .table import Trace
from .times import Flags, Stamps, runs_backwards
from .units import to_one_unit

# A column with more empty cells than this is logged seldom, and has not lost its values.
SPARSE = 1 / 3
NO_READING = ["", "null", "undefined"]  # Grafana writes these where it joins series.
MOST_CLASHES = 1 / 3
LISTED_WORDS = 4

Order = slice | NDArray[np.intp]


class _Sorted(NamedTuple):
    stamps: Stamps  # Rising.
    order: Order  # Takes values from the order of the file to that of the stamps.


class TraceBuilder:
    def __init__(
        self,
        cells: Cells,
        header: Header,
        long: Long | None,
        point_is_decimal: bool,
        good: Sequence[str] | None,
    ) -> None:
        self._cells = cells
        self._header = header
        self._long = long
        self._good = good
        self.form: list[str] = []  # Phrases on how the file is laid out.
        self.notes: list[str] = []  # Sentences on what was left out.
        decimal = _decimal_mark_of(cells, point_is_decimal)
        self._timed = cells.times.finish(decimal)
        self._values: dict[int, NDArray[np.float64]] = {}
        self._words: dict[int, pl.Series] = {}
        self._units: dict[int, tuple[pl.Series, dict[str, str]]] = {}  # With their first places.
        for column in list(cells.numbers):
            numbers = cells.numbers.pop(column)  # So that only one column is in memory twice.
            self._values[column] = numbers.values(decimal)
            self._words[column] = numbers.words()
            if (units := numbers.units()) is not None:
                self._units[column] = units, numbers.unit_places
        self._every_row: _Sorted | None = None  # Shared by the columns that are full.
        self._describe_file(decimal)

    def trace(self, name: str, column: int, labels: Sequence[str]) -> Trace:
        """An empty cell among `labels` is no label, and not the one before."""
        rows = self._timed if labels and not self._long else self._rows_of(name, column)
        values = self._values[column] if rows.all() else self._values[column][rows]
        if column in self._units:
            units, places = self._units[column]
            if unit := to_one_unit(values, units.filter(rows), name, places):
                self.form.append(f"{name} in {unit}")
        unknown = settle_words(values, self._words[column].filter(rows), labels)
        causes = Counter({repr(word[:30]) if word else "empty": n for word, n in unknown.items()})
        if bad := self._blank_bad_quality(values, column, rows):
            causes["of bad quality"] = bad
        if np.isnan(values).all():
            listed = _listed(causes) or "all empty"
            raise UserError(f"{name!r} holds no numbers ({listed}). Leave it out.")
        if causes:
            self.notes.append(f"{name}: {causes.total():,} value(s) unknown ({_listed(causes)}).")
        by_time = self._sorted(rows)
        trace = Trace(by_time.stamps, values[by_time.order])
        _refuse_coarse_times(name, trace)
        return trace

    def _describe_file(self, decimal: str | None) -> None:
        cells = self._cells
        if self._header.by_position:
            self.form.append("no header, so columns go by position")
        elif self._header.row > 0:
            self.form.append(f"header in line {self._header.row + 1}")
        if self._long:
            self.form.append("one reading a row")
        if decimal == "comma":
            self.form.append("decimal commas")
        self.form.append(cells.times.description)
        if untimed := cells.remarks + np.count_nonzero(~self._timed):
            first = f", such as {cells.first_remark}" if cells.first_remark else ""
            self.notes.append(f"Left out {untimed:,} row(s) of text or with no time{first}.")

    def _describe_once(self, phrase: str) -> None:
        if phrase not in self.form:
            self.form.append(phrase)

    def _blank_bad_quality(self, values: NDArray[np.float64], column: int, rows: Flags) -> int:
        """Returns how many numbers it has made unknown."""
        quality = self._cells.quality_of[column]
        if quality is None:
            return 0
        bad = is_bad(self._cells.codes(quality), self._header.names[quality], self._good)[rows]
        count = int(np.count_nonzero(bad & ~np.isnan(values)))
        values[bad] = np.nan
        return count

    def _rows_of(self, name: str, column: int) -> Flags:
        if self._long:
            return self._timed & (self._cells.codes(self._long.tag) == name).to_numpy()
        empty = self._words[column].is_in(NO_READING).fill_null(False).to_numpy()
        if empty.mean() <= SPARSE:
            return self._timed
        self.notes.append(f"{name}: empty in {empty.sum():,} rows, so taken as logged seldom.")
        return self._timed & ~empty

    def _sorted(self, rows: Flags) -> _Sorted:
        if rows is not self._timed:
            return self._sort(rows)
        self._every_row = self._every_row or self._sort(rows)
        return self._every_row

    def _sort(self, rows: Flags) -> _Sorted:
        stamps = self._cells.times.of(rows)
        order: Order = slice(None)
        if runs_backwards(stamps):
            order = slice(None, None, -1)
            self._describe_once("newest first")
        forward = stamps[order]
        if (forward[1:] < forward[:-1]).any():
            order = np.argsort(stamps, kind="stable")
            in_utc = self._cells.times.zone == "UTC"
            cure = " (if clocks changed, give --timezone)" if in_utc else ""
            self._describe_once(f"times go back in places, so rows were sorted{cure}")
        return _Sorted(np.ascontiguousarray(stamps[order]), order)


def _decimal_mark_of(cells: Cells, point_is_decimal: bool) -> str | None:
    columns = list(cells.numbers.values())
    if cells.times.numbers:
        columns.append(cells.times.numbers)
    return decimal_mark(columns, point_is_decimal)


def _listed(causes: Counter[str]) -> str:
    listed = ", ".join(f"{count:,} {cause}" for cause, count in causes.most_common(LISTED_WORDS))
    return f"{listed}, ..." if len(causes) > LISTED_WORDS else listed


def _refuse_coarse_times(name: str, trace: Trace) -> None:
    """A spreadsheet drops the seconds when it saves a file, and most rows would be lost."""
    stamps, values = trace
    differing = (values[1:] < values[:-1]) | (values[1:] > values[:-1])
    clashes = np.count_nonzero((stamps[1:] == stamps[:-1]) & differing)
    if clashes > MOST_CLASHES * len(stamps):
        raise UserError(
            f"{clashes:,} rows give {name!r} another value at the same time. Export finer times, "
            "name a better column with --time, or count rows with --time none --period 10s."
        )
