"""Reads a column of numbers, among which there may be words such as `Bad`."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import UserError
from .interpretations import Interpretations

# A cell that starts like a number and is none would be lost data. 1.#INF is Windows for infinity.
NUMERIC = "^[-+\u2212]?[.,]?\\d[^#]*$"
STATES = {
    **dict.fromkeys(("true", "on", "yes", "running", "open", "auto", "aut", "cas", "cascade"), 1.0),
    **dict.fromkeys(("false", "off", "no", "stopped", "closed", "manual", "man"), 0.0),
}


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
    marks = f"[{group}]", "['\u2019]", r"\s"
    groups = "|".join(rf"({mark}\d{{3}})+" for mark in marks)
    grouped = cells.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({groups})([{decimal}]\d*)?$")
    if not grouped.any():
        return cells
    return cells.str.replace_all("|".join(marks), "").zip_with(grouped, cells)


class Numbers:
    def __init__(self, name: str, decimal: str | None) -> None:
        self.name = name
        ways = {"point": _with_point, "comma": _with_comma}
        self.interpretations = Interpretations({decimal: ways[decimal]} if decimal else ways)
        self._words: list[pl.Series] = []  # Null where the cell is numeric.

    def add(self, cells: pl.Series, lines: pl.Series) -> None:
        numeric = cells.str.contains(NUMERIC)
        if failure := self.interpretations.add(cells, numeric, lines):
            raise UserError(
                f"{failure} in column {self.name!r} is not a number like the others. "
                "Write it like 1234.5, with no unit, or empty the cell."
            )
        self._words.append(cells.set(numeric, None).cast(pl.Categorical))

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
    # Among measurements, `Off` is a sensor's excuse and not a zero.
    states = STATES if np.isin(values[~worded], (0, 1)).all() else {}
    states = {name.lower(): float(n) for n, name in enumerate(labels)} or states
    meaning = {word: states.get(word.lower(), np.nan) for word in spellings}
    values[worded] = words.cast(pl.String).replace_strict(meaning, return_dtype=pl.Float64)
    counts = words.alias("word").value_counts().rows()
    return Counter({word: count for word, count in sorted(counts) if np.isnan(meaning[word])})
