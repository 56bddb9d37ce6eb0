"""Makes each signal's trace from the cells of a file, and notes what is left out."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..errors import UserError
from .cells import Cells
from .header import Header, Long
from .numbers import decimal_mark, settle_words
from .quality import is_bad
from .table import Trace
from .times import Flags, Stamps, runs_backwards

# A column with more empty cells than this is logged seldom, and has not lost its values.
SPARSE = 1 / 3
MOST_CLASHES = 1 / 3
LISTED_WORDS = 4

Order = slice | NDArray[np.intp]


class Tracer:
    def __init__(
        self,
        cells: Cells,
        header: Header,
        long: Long | None,
        point_is_decimal: bool,
        good: Sequence[str] | None,
    ) -> None:
        self._cells, self._header, self._long, self._good = cells, header, long, good
        columns = [*cells.numbers.values(), *filter(None, [cells.times.numbers])]
        decimal = decimal_mark(columns, point_is_decimal)
        del columns
        self._timed = cells.times.finish(decimal)
        self._values, self._words = {}, {}
        for column in list(cells.numbers):
            numbers = cells.numbers.pop(column)  # So that only one column is in memory twice.
            self._values[column], self._words[column] = numbers.values(decimal), numbers.words()
        self._every_row: tuple[Stamps, Order] | None = None

        self.form = [f"header in line {header.row + 1}"] * (header.row > 0)
        self.form += ["one reading a row"] * bool(long) + ["decimal commas"] * (decimal == "comma")
        self.form += [cells.times.description]
        self.notes: list[str] = []
        if untimed := cells.remarks + np.count_nonzero(~self._timed):
            first = f", such as {cells.first_remark}" if cells.first_remark else ""
            self.notes.append(f"Left out {untimed:,} row(s) of text or with no time{first}.")

    def trace(self, name: str, column: int, labels: Sequence[str]) -> Trace:
        """An empty cell among `labels` is no label, and not the one before."""
        rows = self._timed if labels and not self._long else self._rows_of(name, column)
        values = self._values[column] if rows.all() else self._values[column][rows]
        unknown = settle_words(values, self._words[column].filter(rows), labels)
        causes = Counter({repr(word[:30]) if word else "empty": n for word, n in unknown.items()})
        if (quality := self._cells.quality_of[column]) is not None:
            bad = is_bad(self._cells.codes(quality), self._header.names[quality], self._good)[rows]
            causes["of bad quality"] = int(np.count_nonzero(bad & ~np.isnan(values)))
            values[bad] = np.nan
        causes = +causes
        listed = ", ".join(f"{n:,} {cause}" for cause, n in causes.most_common(LISTED_WORDS))
        listed += ", ..." if len(causes) > LISTED_WORDS else ""
        if np.isnan(values).all():
            raise UserError(f"{name!r} holds no numbers ({listed or 'all empty'}). Leave it out.")
        if causes:
            self.notes.append(f"{name}: {causes.total():,} value(s) unknown ({listed}).")
        if rows is not self._timed:
            stamps, order = self._in_order(rows)
        else:
            stamps, order = self._every_row = self._every_row or self._in_order(rows)
        trace = Trace(stamps, values[order])
        _refuse_coarse_times(name, trace)
        return trace

    def _rows_of(self, name: str, column: int) -> Flags:
        if self._long:
            return self._timed & (self._cells.codes(self._long.tag) == name).to_numpy()
        empty = (self._words[column] == "").fill_null(False).to_numpy()
        if empty.mean() <= SPARSE:
            return self._timed
        self.notes.append(f"{name}: empty in {empty.sum():,} rows, so taken as logged seldom.")
        return self._timed & ~empty

    def _in_order(self, rows: Flags) -> tuple[Stamps, Order]:
        stamps = self._cells.times.of(rows)
        order: Order = slice(None)
        if runs_backwards(stamps):
            order = slice(None, None, -1)
            self.form += {"newest first"}.difference(self.form)
        forward = stamps[order]
        if (forward[1:] < forward[:-1]).any():
            order = np.argsort(stamps, kind="stable")
            cure = " (if clocks changed, give --timezone)" * (self._cells.times.zone == "UTC")
            self.form += {f"times go back in places, so rows were sorted{cure}"} - set(self.form)
        return np.ascontiguousarray(stamps[order]), order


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
