"""Exports that hold several series in a layout of their own, read as one reading a row."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched
from typing import NamedTuple

import polars as pl

from .blocks import CELLS_PER_BLOCK, HEAD_ROWS, LINE
from .delimited_text import DelimitedText
from .header import Header

type Rows = Iterable[tuple[int, list[str]]]  # Each with the number of its line.
type Reading = tuple[int, str, str, str]  # The line, the time, the series' name and the value.
type Aliases = dict[str, set[str]]  # For a series' full name, the shorter ones.


class Export(NamedTuple):
    """One program's layout."""

    name: str
    time_column: str
    recognises: Callable[[list[list[str]]], bool]  # From the first rows.
    readings: Callable[[Rows, Aliases], Iterator[Reading]]  # It adds aliases as it goes.


class SeriesSheet:
    def __init__(self, text: DelimitedText, export: Export) -> None:
        self._text = text
        self._export = export
        self.aliases: Aliases = {}
        self.description = f"{export.name}, as {text.description}"
        self.point_is_decimal = text.point_is_decimal
        first = next(self._batches(HEAD_ROWS), ())
        self.head = [[export.time_column, "tag", "value"], *(list(one[1:]) for one in first)]

    def blocks(self, header: Header, columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        for batch in self._batches(CELLS_PER_BLOCK // 3):
            lines, *cells = zip(*batch, strict=True)
            yield pl.DataFrame({LINE: lines} | {str(column): cells[column] for column in columns})

    def _batches(self, size: int) -> Iterator[tuple[Reading, ...]]:
        with self._text.rows() as rows:
            stripped = (list(map(str.strip, row)) for row in rows)
            readings = self._export.readings(enumerate(stripped, 1), self.aliases)
            yield from batched(readings, size, strict=False)
