"""CSV, TSV and their like.

The csv module reads them, because polars refuses what exports hold: lines that end in CR alone,
empty cells past the header, an inch mark in a cell, and a space before a quoted one.
"""

import csv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from operator import itemgetter
from pathlib import Path
from statistics import mode
from typing import TextIO

import polars as pl

from ..errors import UserError
from .blocks import CELLS_PER_BLOCK, HEAD_ROWS, LINE
from .header import NUMBER, Header

SEPARATORS = "\t;,|"  # By preference: a comma may be a decimal mark, and a bar part of a tag.
SNIFFED_LINES = 40
SNIFFED_CHARACTERS = 2000  # Of a line.
FEWEST_ROWS_PER_BLOCK = 500


class DelimitedText:
    def __init__(self, path: Path, encoding: str, separator: str | None) -> None:
        self._path = path
        self._encoding = encoding
        with self._open() as file:
            lines = list(islice(file, HEAD_ROWS))
        self._separator = separator or _sniff(lines)
        with self.rows() as rows:
            self.head = [[cell.strip() for cell in row] for row in islice(rows, HEAD_ROWS)]
        self.aliases: dict[str, set[str]] = {}
        self.description = f"text separated by {self._separator!r}"
        self.point_is_decimal = self._separator != ";"

    def blocks(self, header: Header, columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        width = len(header.names)
        rows_per_block = max(CELLS_PER_BLOCK // width, FEWEST_ROWS_PER_BLOCK)
        line = header.row + 2  # Lines count from 1.
        with self.rows() as rows:
            body = islice(rows, header.row + 1, None)
            while block := list(islice(body, rows_per_block)):
                if set(map(len, block)) != {width}:
                    _refuse_shifted_cells(block, width, line)
                    if self._separator == " ":
                        _refuse_blank_cells(block, width, line)
                    block = [row + [""] * (width - len(row)) for row in block]
                frame = pl.DataFrame([_column_of(block, column) for column in columns])
                yield frame.with_row_index(LINE, line)
                line += len(block)

    def _open(self) -> TextIO:
        # Digits read the same in most encodings, so a stray degree sign need not stop a replay.
        return self._path.open(encoding=self._encoding, errors="replace")

    @contextmanager
    def rows(self) -> Iterator[Iterator[list[str]]]:
        with self._open() as file:
            rows = csv.reader(file, delimiter=self._separator, skipinitialspace=True, strict=True)
            try:
                yield rows
            except csv.Error as error:
                raise UserError(
                    f"line {rows.line_num}: {error}. Look for a stray quotation mark up to "
                    "there, or give --separator or --encoding."
                ) from None


def _column_of(rows: list[list[str]], column: int) -> pl.Series:
    return pl.Series(str(column), list(map(itemgetter(column), rows)), pl.String)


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
            votes.append(sniffer.sniff(line[:SNIFFED_CHARACTERS], SEPARATORS).delimiter)
    if not votes and len(filled[-1].split()) > 1:
        return " "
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


def _refuse_blank_cells(block: list[list[str]], width: int, first_line: int) -> None:
    """Between spaces an empty cell leaves no trace, and those after it would move to the left."""
    usual = mode(len(list(filter(None, row))) for row in block)
    for place, row in enumerate(block[:-1]):  # The last may be cut short.
        cells = list(filter(None, row))
        if 1 < len(cells) < min(usual, width) and all(map(NUMBER.fullmatch, cells[1:])):
            raise UserError(
                f"line {first_line + place} lacks a cell, and spaces do not tell which. "
                "Fill it with nan, or export the file with commas."
            )
