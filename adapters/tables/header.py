"""Finds the header among title rows, and tells a long file from a wide one."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode
from typing import NamedTuple

from ..errors import UserError
from ..meanings import BAD_WORDS, QUALITY, letters, number, spaced
from .names import Wanted, find, folded

HEADER_WITHIN = 200
TAG = re.compile(
    r"(tag|var|variable|point|item|signal|sensor|metric|node|series|entity)(name|id|path)?|name"
)
VALUE = re.compile(r"(var|tag|float)?(value|val)")
TIME = re.compile(r"\b(date|time|timestamp|datetime|ts|elapsed|epoch|zeit|seconds|minutes|hours)\b")
NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
DATE = re.compile(
    r"\d{1,4}([-/. ])(\d\d?|[A-Za-z]{3,9})\1\d{1,4}(?![\d.,]\d)|[A-Z][a-z]+ \d\d?, \d"
)
CLOCK_TIME = re.compile(r"-?\d+:\d\d")


class Long(NamedTuple):
    """The columns of a file that has one reading on each row."""

    tag: int
    value: int
    quality: int | None = None


@dataclass(frozen=True)
class Header:
    row: int  # Where the columns have no names, the one before the data, which may be -1.
    names: list[str]
    below: list[list[str]]  # The first rows under it.
    by_position: bool = False  # The names are 1, 2 and so on.

    def sample(self, column: int) -> list[str]:
        return [row[column] for row in self.below if column < len(row) and row[column]]

    def mostly(self, column: int, pattern: re.Pattern[str]) -> bool:
        cells = self.sample(column)
        return 2 * sum(bool(pattern.match(cell)) for cell in cells) >= max(len(cells), 1)


class _Merit(NamedTuple):
    """How much a row looks like the header. The weightiest sign is first."""

    names_signals: bool
    words: int
    names_a_time: bool


def find_header(head: list[list[str]], wanted: Sequence[Wanted], given_row: int | None) -> Header:
    asked = {folded(name) for signal in wanted for name in signal.names}

    def merit(row: int) -> _Merit:
        cells = list(filter(None, head[row]))  # A stray cell can add thousands of empty ones.
        words = {c for c in cells if not NUMBER.fullmatch(c) and not DATE.match(c)}
        names_signals = len(asked & set(map(folded, cells))) > 1 or bool(_long_by_name(cells))
        names_a_time = any(TIME.search(spaced(word)) for word in words)
        return _Merit(names_signals, len(words), names_a_time)

    if not head:
        raise UserError("the file is empty")
    if given_row == 0:
        return _by_position(head)
    if given_row is None:
        row = max(range(min(len(head), HEADER_WITHIN)), key=merit)
        positions = set(_by_position(head).names)
        asks_by_position = all(positions.intersection(signal.names) for signal in wanted)
        is_certain = merit(row).names_signals and not asks_by_position
        may_be = _could_be_header(head[row], len(positions)) and not _is_footer(head, row)
        if not is_certain and not may_be:
            return _by_position(head)
    elif (row := given_row - 1) >= len(head) or not any(head[row]):
        raise UserError(f"--header-row {given_row} is not a filled row near the top of the file")
    return Header(row, head[row], head[row + 1 :])


def _could_be_header(row: list[str], width: int) -> bool:
    """It is neither a title nor a row of data."""
    cells = list(filter(None, row))
    if cells == [str(place) for place in range(len(cells))]:  # As pandas names columns.
        return bool(cells)
    return 2 * len(cells) > min(width, 2) and not _is_data(cells)


def _is_footer(head: list[list[str]], row: int) -> bool:
    """As a row of totals is: there are data above it, and none below."""
    return any(map(_is_data, head[:row])) and not any(map(_is_data, head[row + 1 :]))


def _is_data(row: list[str]) -> bool:
    cells = list(filter(None, row))
    words = [cell for cell in cells if not NUMBER.fullmatch(cell)]
    if any(DATE.match(cell) or CLOCK_TIME.match(cell) for cell in cells):
        # A tag such as 10-FIC-101 looks like a date.
        return len(words) < len(cells) or not any(TIME.search(spaced(word)) for word in words)
    if len(words) == len(cells):
        return False
    names = [w for w in words if math.isnan(number(w)) and not BAD_WORDS.fullmatch(w.lower())]
    return not names or bool(NUMBER.fullmatch(cells[0]))


def _by_position(head: list[list[str]]) -> Header:
    data = [place for place, row in enumerate(head) if _is_data(row)] or [0]
    usual_width = mode(len(head[place]) for place in data)
    # A title may hold a date too, but fills fewer cells.
    first = next(place for place in data if len(head[place]) >= usual_width)
    width = max(len(head[place]) for place in data)
    names = [str(place) for place in range(1, width + 1)]
    return Header(first - 1, names, head[first:], by_position=True)


def find_long(header: Header, wanted: Sequence[Wanted], given: list[str] | None) -> Long | None:
    if given:
        if len(given) not in (2, 3) or len(set(map(folded, given))) < len(given):
            raise UserError("--long takes the columns TAG,VALUE or TAG,VALUE,QUALITY")
        return Long(*(find([name], header.names) for name in given))
    columns = set(map(folded, header.names))
    present = [columns.intersection(map(folded, signal.names)) for signal in wanted]
    # Signals that all name the field `value` do not make a file wide.
    wide = all(present) and len(set().union(*present)) > 1
    return None if wide else _long_by_name(header.names)


def _long_by_name(names: Sequence[str]) -> Long | None:
    tag, value, quality = (
        next((i for i, name in enumerate(names) if role.fullmatch(letters(name))), None)
        for role in (TAG, VALUE, QUALITY)
    )
    return None if tag is None or value is None else Long(tag, value, quality)
