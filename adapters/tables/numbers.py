"""Reads a column of numbers, among which there may be words such as `Bad`."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import UserError
from ..meanings import grouped_number, state, thousands_marks
from .blocks import place_of
from .interpretations import Interpretations
from .units import split_units

# A cell that starts like a number and is none would be lost data. 1.#INF is Windows for infinity.
NUMERIC = "^[-+\u2212]?[.,]?\\d[^#]*$"


def _with_point(cells: pl.Series) -> pl.Series:
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count():
        numbers = numbers.fill_null(_ungrouped(cells, ",", ".").cast(pl.Float64, strict=False))
    return numbers


def _with_comma(cells: pl.Series) -> pl.Series:
    whole = cells.cast(pl.Int64, strict=False)
    if not whole.null_count():
        return whole.cast(pl.Float64)
    plain = _ungrouped(cells, ".", ",").str.replace_many([".", ","], ["?", "."])
    return plain.cast(pl.Float64, strict=False)


def _ungrouped(cells: pl.Series, group: str, decimal: str) -> pl.Series:
    cells = cells.str.replace("\u2212", "-", literal=True)
    grouped = cells.str.contains(grouped_number(group, decimal))
    if not grouped.any():
        return cells
    return cells.str.replace_all("|".join(thousands_marks(group)), "").zip_with(grouped, cells)


class Numbers:
    def __init__(self, name: str, decimal: str | None) -> None:
        self.name = name
        ways = {"point": _with_point, "comma": _with_comma}
        self.interpretations = Interpretations({decimal: ways[decimal]} if decimal else ways)
        self._words: list[pl.Series] = []  # Null where the cell is numeric.
        self._units: list[pl.Series] = []  # Empty until a cell has one.
        self.unit_places: dict[str, str] = {}  # Where each unit was first seen.

    def add(self, cells: pl.Series, lines: pl.Series) -> None:
        numeric = cells.str.contains(NUMERIC)
        digits = self._without_units(cells, numeric, lines)
        if failure := self.interpretations.add(digits, numeric, lines):
            raise UserError(
                f"{failure} in column {self.name!r} is not a number like the others. "
                "Write it like 1234.5, or empty the cell."
            )
        self._words.append(cells.set(numeric, None).cast(pl.Categorical))

    def _without_units(self, cells: pl.Series, numeric: pl.Series, lines: pl.Series) -> pl.Series:
        digits, units = split_units(cells, numeric)
        if units is not None:
            if not self._units:
                self._units = [_no_units(len(words)) for words in self._words]
            self._units.append(units.cast(pl.Categorical))
            for row in (units.is_first_distinct() & units.is_not_null()).arg_true():
                self.unit_places.setdefault(units[row], place_of(cells, lines, row))
        elif self._units:
            self._units.append(_no_units(len(cells)))
        return digits

    def units(self) -> pl.Series | None:
        return pl.concat(self._units, rechunk=False) if self._units else None

    def words(self) -> pl.Series:
        return pl.concat(self._words, rechunk=False)

    def values(self, decimal: str | None) -> NDArray[np.float64]:
        """`decimal` is the mark of the rest of the file, if that is known."""
        ways = self.interpretations.ways
        if decimal not in ways:
            if not self.interpretations.agree():
                raise UserError(
                    f"{self.interpretations.disputed} in column {self.name!r} may have a "
                    "decimal or a thousands mark. Give --decimal point or --decimal comma."
                )
            decimal = ways[0]
        return self.interpretations.values(decimal).to_numpy(writable=True)


def _no_units(rows: int) -> pl.Series:
    return pl.repeat(None, rows, dtype=pl.Categorical, eager=True)


def decimal_mark(columns: Sequence[Numbers], point_is_decimal: bool) -> str | None:
    """The mark that some columns prove, for those that leave it open."""
    proven = {
        column.interpretations.ways[0]
        for column in columns
        if len(column.interpretations.ways) == 1
    }
    if proven:
        return proven.pop() if len(proven) == 1 else None
    disputed = "".join(column.interpretations.disputed for column in columns)
    return "point" if point_is_decimal and "," not in disputed else None


def settle_words(
    values: NDArray[np.float64], words: pl.Series, labels: Sequence[str]
) -> Counter[str]:
    """Fills in states such as `On`, makes other words unknown, and counts those."""
    if words.null_count() == len(words):
        return Counter()
    worded = words.is_not_null().to_numpy()
    words = words.drop_nulls()
    spellings = [str(word) for word in words.unique()]
    if labels:
        numbers = {name.lower(): float(n) for n, name in enumerate(labels)}
        meaning = {word: numbers.get(word.lower(), np.nan) for word in spellings}
    else:
        # Among measurements, `Off` is a sensor's excuse and not a zero.
        holds_states = np.isin(values[~worded], (0, 1)).all()
        meaning = {word: state(word) if holds_states else np.nan for word in spellings}
    values[worded] = words.cast(pl.String).replace_strict(meaning, return_dtype=pl.Float64)
    counts = words.alias("word").value_counts().rows()
    return Counter({word: count for word, count in sorted(counts) if np.isnan(meaning[word])})
