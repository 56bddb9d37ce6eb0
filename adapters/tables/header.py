"""Finds the header among title rows, and tells a long file from a wide one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..errors import UserError
from .names import Wanted, find, folded

HEADER_WITHIN = 200
TAG = re.compile(r"(tag|var|variable|point|item|signal|sensor|metric|node)(name|id|path)?|name")
VALUE = re.compile(r"(var|tag|float)?(value|val)")
QUALITY = re.compile(r"(data)?(quality|validity|status)(code)?")
TIME = re.compile(r"\b(date|time|timestamp|datetime|ts|elapsed|epoch|zeit|seconds|minutes|hours)\b")
NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
DATE = re.compile(
    r"\d{1,4}([-/. ])(\d\d?|[A-Za-z]{3,9})\1\d{1,4}(?![\d.,]\d)|[A-Z][a-z]+ \d\d?, \d"
)


class Long(NamedTuple):
    """The columns of a file that has one reading on each row."""

    tag: int
    value: int
    quality: int | None = None


@dataclass(frozen=True)
class Header:
    row: int
    names: list[str]
    below: list[list[str]]  # The first rows under it.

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
    if given_row is None:
        row = max(range(min(len(head), HEADER_WITHIN)), key=merit)
        if not any(merit(row)):
            raise UserError("no row names the columns. Add one, or give --header-row.")
    elif (row := given_row - 1) >= len(head) or not any(head[row]):
        raise UserError(f"--header-row {given_row} is not a filled row near the top of the file")
    return Header(row, head[row], head[row + 1 :])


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


def spaced(name: str) -> str:
    """'TimeString' and 'time_ms' as words."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().strip()


def letters(name: str) -> str:
    """In lower case, without what stands between the words."""
    return spaced(name).replace(" ", "")
