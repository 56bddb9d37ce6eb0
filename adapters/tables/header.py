"""Finds the header among title rows, and the columns that hold times, tags and quality."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from ..errors import UserError
from .names import Wanted, find, folded
from .options import NO_TIME, FileOptions

HEADER_WITHIN = 200
TAG = re.compile(r"(tag|var|variable|point|item|signal|sensor|metric|node)(name|id|path)?|name")
VALUE = re.compile(r"(var|tag|float)?(value|val)")
QUALITY = re.compile(r"(data)?(quality|validity|status)(code)?")
TIME = re.compile(r"\b(date|time|timestamp|datetime|ts|elapsed|epoch|zeit|seconds|minutes|hours)\b")
# Unlike "residence time", these are the time whatever they hold.
ONLY_TIME = re.compile(
    r"(elapsed|epoch|unix)?(date|time|timestamp|datetime|ts|elapsed|epoch|zeit|seconds|minutes|hours)"
    r"(in)?(utc|local|us|ms|s|secs?|seconds|mins?|minutes|h|hrs?|hours|d|days)?"
)
NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
DATE = re.compile(
    r"\d{1,4}([-/. ])(\d\d?|[A-Za-z]{3,9})\1\d{1,4}(?![\d.,]\d)|[A-Z][a-z]+ \d\d?, \d"
)
DAY_ZERO = r"(1899-12-3[01]|1904-01-01) "  # Where a spreadsheet puts a lone clock time.
CLOCK = re.compile(rf"({DAY_ZERO})?\d\d?:\d\d")
PAST_MIDNIGHT = re.compile(r"\d[ T,]+(?!0?0:00(:00(\.0*)?)?$|12:00(:00)? AM)\d\d?:\d\d")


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


def find_header(head: list[list[str]], wanted: Sequence[Wanted], given_row: int | None) -> Header:
    asked = {folded(name) for signal in wanted for name in signal.names}

    def merit(row: int) -> tuple[bool, int, bool]:
        cells = head[row]
        words = {c for c in cells if c and not NUMBER.fullmatch(c) and not DATE.match(c)}
        names_signals = len(asked & set(map(folded, cells))) > 1 or bool(_long_by_name(cells))
        return names_signals, len(words), any(TIME.search(spaced(word)) for word in words)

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
        if len(given) not in (2, 3):
            raise UserError("--long takes the columns TAG,VALUE or TAG,VALUE,QUALITY")
        return Long(*(find([name], header.names) for name in given))
    columns = set(map(folded, header.names))
    present = [columns.intersection(map(folded, signal.names)) for signal in wanted]
    # Signals that all name the field `value` do not make a file wide.
    wide = all(present) and len(set().union(*present)) > 1
    return None if wide else _long_by_name(header.names)


def _long_by_name(names: Sequence[str]) -> Long | None:
    tag, value, quality = (
        next((i for i, name in enumerate(names) if role.fullmatch(_letters(name))), None)
        for role in (TAG, VALUE, QUALITY)
    )
    return None if tag is None or value is None else Long(tag, value, quality)


def find_quality(header: Header, column: int, taken: Collection[int]) -> int | None:
    """In a wide file: a column such as `temp quality`, or else one for the whole row."""
    signal = _letters(header.names[column])
    free = [(i, _letters(name)) for i, name in enumerate(header.names) if i not in taken]
    own = [i for i, n in free if n.startswith(signal) and QUALITY.fullmatch(n[len(signal) :])]
    shared = [i for i, name in free if QUALITY.fullmatch(name)]
    shared.sort(key=lambda i: (i < column, i))  # If each signal has one, it follows the signal.
    # A product's quality and a pump's status go by the same names.
    flags = re.compile(r"(?i)good|bad|uncertain|192$")
    return next((i for i in own + shared if header.mostly(i, flags)), None)


def find_time(header: Header, taken: Collection[int], options: FileOptions) -> list[int]:
    """One column, a date and a clock column, or none."""
    if options.time == [NO_TIME]:
        return []
    if options.time:
        if len(options.time) > 2:
            raise UserError("--time takes one column, or DATE,CLOCK")
        return [find([name], header.names) for name in options.time]
    free = [i for i in range(len(header.names)) if i not in taken]
    free.sort(key=lambda i: not TIME.search(spaced(header.names[i])))
    clocks = [i for i in free if header.mostly(i, CLOCK)]
    dates = [i for i in free if header.mostly(i, DATE) and i not in clocks]
    whole = [i for i in dates if any(map(PAST_MIDNIGHT.search, header.sample(i)))]
    whole.sort(key=lambda i: len(set(header.sample(i))) == 1)  # Such as the time of the export.
    if whole:
        return whole[:1]
    named = [i for i in free if ONLY_TIME.fullmatch(_letters(header.names[i]))]
    named += [i for i in free if _is_time_by_symbol(header, i)]
    named.sort(key=lambda i: _letters(header.names[i]) == "date")
    if clocks:
        return (dates or [i for i in named if _letters(header.names[i]) == "date"])[:1] + clocks[:1]
    return ([i for i in named if i not in dates] or dates)[:1]


def _is_time_by_symbol(header: Header, column: int) -> bool:
    """`T` is a temperature, and so is a `t` that does not keep rising."""
    if not re.fullmatch(r"t(\s*[_(\[/]\s*(ms|s|sec|min|h)[)\]]?)?", header.names[column]):
        return False
    plain = (cell.replace(",", ".") for cell in header.sample(column))
    values = [float(cell) for cell in plain if re.fullmatch(r"-?\d+\.?\d*([eE][-+]?\d+)?", cell)]
    return sum(a < b for a, b in pairwise(values)) > 0.95 * max(len(values) - 1, 0)


def spaced(name: str) -> str:
    """'TimeString' and 'time_ms' as words."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().strip()


def _letters(name: str) -> str:
    return spaced(name).replace(" ", "")
