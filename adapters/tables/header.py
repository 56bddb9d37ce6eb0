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
        cells = list(filter(None, head[row]))  # A stray cell can add thousands of empty ones.
        words = {c for c in cells if not NUMBER.fullmatch(c) and not DATE.match(c)}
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


def find_time(
    header: Header, taken: Collection[int], options: FileOptions, counted: bool
) -> list[int]:
    """One column, a date and a clock column, or none. `counted` rows have a known period."""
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
        return _shared_time(header, whole, taken)
    named = [i for i in free if ONLY_TIME.fullmatch(_letters(header.names[i]))]
    named.sort(key=lambda i: _letters(header.names[i]) == "date")
    if clocks:
        days = dates or [i for i in named if _letters(header.names[i]) == "date"]
        return days[:1] + _shared_time(header, clocks, taken)
    named += [i for i in free if _hints_at_time(header.names[i]) and _steps_of(header, i)]
    if found := [i for i in named if i not in dates] or dates:
        return _shared_time(header, found, taken)
    if 0 in free and _steps_of(header, 0) - {1.0} and not counted:
        raise UserError(
            f"column {header.names[0]!r} keeps rising, and may be the time. "
            f"Give --time {header.names[0]!r}, or --period to count rows."
        )
    return []


def _shared_time(header: Header, candidates: list[int], signals: Collection[int]) -> list[int]:
    """Some exports put a time column before each signal, and their times may differ."""
    first, times = candidates[0], header.sample(candidates[0])
    for other in candidates:
        heads_a_signal = first + 1 < other < max(signals) and other - 1 not in candidates
        if heads_a_signal and header.sample(other) != times:
            raise UserError(
                f"columns {first + 1} and {other + 1} hold different times. Export the signals "
                "on common times or one reading a row, or name the right column with --time."
            )
    return [first]


def _hints_at_time(name: str) -> bool:
    """`T` is a temperature."""
    return bool(TIME.search(spaced(name)) or re.match(r"t(?![^\W_])", name))


def _steps_of(header: Header, column: int) -> set[float]:
    """Empty unless the column keeps rising, as a time does."""
    plain = (cell.replace(",", ".") for cell in header.sample(column))
    values = [float(cell) for cell in plain if re.fullmatch(r"-?\d+\.?\d*([eE][-+]?\d+)?", cell)]
    rises = [b - a for a, b in pairwise(values) if b > a]
    return set(rises) if len(rises) > 0.95 * (len(values) - 1) else set()


def spaced(name: str) -> str:
    """'TimeString' and 'time_ms' as words."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().strip()


def _letters(name: str) -> str:
    return spaced(name).replace(" ", "")
