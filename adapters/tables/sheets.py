"""Gives any kind of file as rows of text, a block at a time."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from operator import itemgetter
from pathlib import Path
from statistics import mode
from typing import Protocol, TextIO

import polars as pl
import polars.selectors as cs

from ..errors import UserError
from .options import FileOptions
from .workbooks import read_sheet

LINE = "line"
HEAD_ROWS = 1000
CELLS_PER_BLOCK = 1 << 16
SEPARATORS = "\t;,|"  # By preference: a comma may be a decimal mark, and a bar part of a tag.
SNIFFED_LINES = 40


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
            return Text(path, options.encoding, options.separator)


class Text:
    def __init__(self, path: Path, encoding: str, separator: str | None) -> None:
        self._path, self._encoding = path, encoding
        with self._open() as file:
            lines = list(islice(file, HEAD_ROWS))
        self._separator = separator or _sniff(lines)
        with self._rows() as rows:
            self.head = [[cell.strip() for cell in row] for row in islice(rows, HEAD_ROWS)]
        self.description = f"text separated by {self._separator!r}"
        self.point_is_decimal = self._separator != ";"

    def blocks(self, header_row: int, columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        width, line = len(self.head[header_row]), header_row + 2
        with self._rows() as rows:
            body = islice(rows, header_row + 1, None)
            while block := list(islice(body, max(CELLS_PER_BLOCK // width, 500))):
                if set(map(len, block)) != {width}:
                    _refuse_shifted_cells(block, width, line)
                    block = [row + [""] * (width - len(row)) for row in block]
                cells = ((str(c), list(map(itemgetter(c), block))) for c in columns)
                frame = pl.DataFrame([pl.Series(name, texts, pl.String) for name, texts in cells])
                yield frame.with_row_index(LINE, line)
                line += len(block)

    def _open(self) -> TextIO:
        # Digits read the same in most encodings, so a stray degree sign need not stop a replay.
        return self._path.open(encoding=self._encoding, errors="replace")

    @contextmanager
    def _rows(self) -> Iterator[Iterator[list[str]]]:
        with self._open() as file:
            rows = csv.reader(file, delimiter=self._separator, skipinitialspace=True, strict=True)
            try:
                yield rows
            except csv.Error as error:
                raise UserError(
                    f"line {rows.line_num}: {error}. Look for a stray quotation mark up to "
                    "there, or give --separator or --encoding."
                ) from None


def _sniff(lines: list[str]) -> str:
    filled = [line for line in lines if line.strip(f"{SEPARATORS} \n")]
    if not filled:
        raise UserError("the file is empty")
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    # Line by line, because titles, remarks and short rows make it give up on a whole sample.
    votes = []
    for line in filled[:: len(filled) // SNIFFED_LINES + 1]:
        with suppress(csv.Error):
            votes.append(sniffer.sniff(line[:2000], SEPARATORS).delimiter)
    if not votes:
        raise UserError(
            "cannot tell what separates the columns. Give --separator, such as ';' or ' ', "
            "or --encoding."
        )
    return mode(reversed(votes))


def _refuse_shifted_cells(block: list[list[str]], width: int, first_line: int) -> None:
    for place, row in enumerate(block):
        if "".join(row[width:]).strip():
            raise UserError(
                f"line {first_line + place} has more cells than the {width} of the header. "
                "Quote cells that hold the separator, or give --separator or --header-row."
            )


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
