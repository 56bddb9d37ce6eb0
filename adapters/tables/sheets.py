"""Gives any kind of file as rows of text, a block at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

import polars as pl
import polars.selectors as cs

from .blocks import CELLS_PER_BLOCK, HEAD_ROWS, LINE
from .delimited_text import DelimitedText
from .options import FileOptions
from .workbooks import read_sheet


class Sheet(Protocol):
    head: list[list[str]]  # The first rows, which hold the header.
    description: str
    point_is_decimal: bool  # Whether 1.234 can be taken as a little more than one.

    def blocks(self, header_row: int, columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        """The rows below the header: LINE, and each column under its number."""
        ...


def open_sheet(path: Path, options: FileOptions) -> Sheet:
    match path.suffix.lower():
        case ".xlsx" | ".xlsm" | ".xlsb" | ".xls" | ".ods":
            return Workbook(path, options.sheet)
        case ".parquet" | ".pq":
            return Parquet(path)
        case _:
            return DelimitedText(path, options.encoding, options.separator)


class Workbook:
    point_is_decimal = True

    def __init__(self, path: Path, name: str | None) -> None:
        found, self._cells = read_sheet(path, name)
        self.head = _as_rows(self._cells.head(HEAD_ROWS))
        others = " (--sheet takes another)" if found.has_others else ""
        self.description = f"sheet {found.sheet!r}{others}"

    def blocks(self, header_row: int, columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        body = self._cells.select(map(str, columns)).with_row_index(LINE, 1)[header_row + 1 :]
        return body.iter_slices(CELLS_PER_BLOCK // len(columns))


class Parquet:
    point_is_decimal = True
    description = "Parquet"

    def __init__(self, path: Path) -> None:
        frame = pl.scan_parquet(path.resolve(), glob=False).select(~(cs.nested() | cs.binary()))
        frame = frame.with_columns(cs.duration().dt.total_microseconds() / 1e6).cast(pl.String)
        names = frame.collect_schema().names()
        self._cells = frame.select(pl.nth(place).alias(str(place)) for place in range(len(names)))
        self.head = [names, *_as_rows(self._cells.head(HEAD_ROWS).collect())]

    def blocks(self, header_row: int, columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        body = self._cells.select(map(str, columns)).with_row_index(LINE, 2).slice(header_row)
        return body.collect_batches(chunk_size=CELLS_PER_BLOCK // len(columns))


def _as_rows(cells: pl.DataFrame) -> list[list[str]]:
    return [[(cell or "").strip() for cell in row] for row in cells.rows()]
