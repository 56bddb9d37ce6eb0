"""Finds the columns that hold a file's times, by their names and by what they hold."""

import re
from collections.abc import Collection
from itertools import pairwise

from ..errors import UserError
from ..meanings import letters, spaced
from .header import DATE, TIME, Header
from .names import find
from .options import NO_TIME, FileOptions

# Unlike "residence time", these are the time whatever they hold.
ONLY_TIME = re.compile(
    r"(elapsed|epoch|unix)?(date|time|timestamp|datetime|ts|elapsed|epoch|zeit|seconds|minutes|hours)"
    r"(in)?(utc|local|us|ms|s|secs?|seconds|mins?|minutes|h|hrs?|hours|d|days)?|xvalue"
)
DAY_ZERO = r"(1899-12-3[01]|1904-01-01) "  # Where a spreadsheet puts a lone clock time.
CLOCK = re.compile(rf"({DAY_ZERO})?-?(\d+ days?,? )?\d+:\d\d")
PAST_MIDNIGHT = re.compile(r"\d[ T,]+(?!0?0:00(:00(\.0*)?)?$|12:00(:00)? AM)\d\d?:\d\d")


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
    return _guess(header, taken, counted)


def _guess(header: Header, taken: Collection[int], counted: bool) -> list[int]:
    """From the surest sign to the weakest. Each sort puts the likelier columns first."""
    free = [i for i in range(len(header.names)) if i not in taken]
    free.sort(key=lambda i: not TIME.search(spaced(header.names[i])))
    clocks = [i for i in free if header.mostly(i, CLOCK)]
    dates = [i for i in free if header.mostly(i, DATE) and i not in clocks]

    dates_with_clock = [i for i in dates if any(map(PAST_MIDNIGHT.search, header.sample(i)))]
    # One that never changes may be the time of the export.
    dates_with_clock.sort(key=lambda i: len(set(header.sample(i))) == 1)
    if dates_with_clock:
        return _shared_time(header, dates_with_clock, taken)

    named = [i for i in free if ONLY_TIME.fullmatch(letters(header.names[i]))]
    named.sort(key=lambda i: letters(header.names[i]) == "date")
    if clocks:
        days = dates or [i for i in named if letters(header.names[i]) == "date"]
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
    first = candidates[0]
    times = header.sample(first)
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
