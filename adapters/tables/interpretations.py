"""Reads a column in every way that it may be meant, until its cells rule ways out."""

from collections.abc import Callable, Mapping

import polars as pl

from .blocks import place_of


class Interpretations[Way]:
    """The cell that tells 03/04 from 04/03 may be the last, and the text is too big to keep."""

    def __init__(self, ways: Mapping[Way, Callable[[pl.Series], pl.Series]]) -> None:
        self._ways = ways
        self._read: dict[Way, list[pl.Series]] = {way: [] for way in ways}
        self.disputed = ""  # Where the ways first differed.

    def add(self, cells: pl.Series, required: pl.Series, lines: pl.Series) -> str | None:
        """Returns the line and the cell at which the last way failed, if none is left."""
        furthest = 0
        agreed = None
        for way in list(self._read):
            values = self._ways[way](cells)
            failures = (values.is_null() & required).arg_true()
            if len(failures):
                furthest = max(furthest, failures[0])
                del self._read[way]
                continue
            if agreed is None:
                agreed = values
            differences = values.ne_missing(agreed).arg_true()
            if differences.is_empty():
                values = agreed  # Kept once.
            elif not self.disputed:
                self.disputed = place_of(cells, lines, differences[0])
            self._read[way].append(values)
        return None if self._read else place_of(cells, lines, furthest)

    def drop_fruitless(self) -> None:
        """Where no cell was required, a way that has read nothing is still there."""
        fruitful = {way: read for way, read in self._read.items() if self.values(way).count()}
        self._read = fruitful or self._read

    @property
    def ways(self) -> list[Way]:
        return list(self._read)

    def values(self, way: Way) -> pl.Series:
        return pl.concat(self._read[way], rechunk=False)

    def agree(self) -> bool:
        first, *others = map(self.values, self._read)
        return all(first.equals(other) for other in others)
