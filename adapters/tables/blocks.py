"""A file's cells come in blocks: frames of text, with LINE and each column under its number."""

from collections.abc import Iterable, Iterator

import polars as pl

LINE = "line"
CELLS_PER_BLOCK = 1 << 16
HEAD_ROWS = 1000  # They are also read as lists, to find the header and to sample the columns.


def stripped(blocks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    for block in blocks:
        yield block.with_columns(pl.exclude(LINE).fill_null("").str.strip_chars())


def place_of(cells: pl.Series, lines: pl.Series, row: int) -> str:
    """A cell, as a message to the user shows it."""
    return f"line {lines[row]}: {cells[row][:60]!r}"
