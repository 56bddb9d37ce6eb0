"""Reads a CSV file, with a time column and a column for each signal, into readings."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .errors import UserError, suggestion
from .readings import Readings
from .stamps import LATEST, SECOND, microseconds_per_unit

TIME_NAMES = ("time", "timestamp", "ts", "datetime", "date_time", "date", "t")

Spans = Sequence[tuple[int, int]]


@dataclass(frozen=True)
class Table:
    stamps: NDArray[np.int64]
    values: NDArray[np.float64]  # By row and signal.
    zone: str | None  # None where the file's times are plain numbers.

    def readings(self, rows_per_block: int) -> Iterator[Readings]:
        """Each row is one message that arrives at its own time."""
        width = self.values.shape[1]
        for start in range(0, len(self.stamps), rows_per_block):
            stamps = self.stamps[start : start + rows_per_block]
            yield Readings(
                signals=array("q", range(width)) * len(stamps),
                stamps=array("q", stamps.repeat(width).tobytes()),
                values=array("d", self.values[start : start + rows_per_block].tobytes()),
                ends=array("q", (width * np.arange(1, len(stamps) + 1, dtype=np.int64)).tobytes()),
                arrivals=array("q", stamps.tobytes()),
            )

    def within(self, only: Spans, skipped: Spans) -> "Table":
        """Both ends of a span belong to it."""
        if not only and not skipped:
            return self
        kept = np.full(len(self.stamps), not only)
        for spans, wanted in ((only, True), (skipped, False)):
            for start, end in spans:
                kept[(start <= self.stamps) & (self.stamps <= end)] = wanted
        if not kept.any():
            raise UserError("--only and --skip leave no rows")
        return Table(self.stamps[kept], self.values[kept], self.zone)

    def period(self) -> int:
        """The usual spacing, with no more digits than the stamps' jitter supports."""
        steps = np.diff(self.stamps)
        steps = steps[steps > 0]
        if not len(steps):
            raise UserError("the file needs at least two different times")
        usual = np.quantile(steps, 0.5, method="lower")
        steps = steps[np.abs(steps - usual) <= usual / 2]
        mean, jitter = steps.mean(), steps.std()
        # A logger that sleeps between samples runs slightly slow, and its nominal period is meant.
        doubt = max(4 * jitter / np.sqrt(len(steps)), min(jitter, mean / 200))
        tidy = (round(mean, -digits) for digits in range(15, -1, -1))
        return int(next(period for period in tidy if period and abs(period - mean) <= doubt + 1))


def read_table(path: Path, wanted: Sequence[Sequence[str]], zone: str) -> Table:
    """`wanted` holds, for each signal, the names that its column may have."""
    try:
        with path.open("rb") as file:
            cells = pl.read_csv(file, infer_schema=False)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        raise UserError(f"{path} is not a UTF-8 CSV file with one header row: {cause}") from None
    headers = {header.strip(): header for header in cells.columns}
    columns = [_choose(path, names, headers) for names in wanted]
    time = next((headers[name] for name in headers if name.lower() in TIME_NAMES), cells.columns[0])
    if time in columns:
        raise UserError(f"{path} has no time column. Name it 'time', or put it first.")
    cells = cells.select(pl.col(time, *set(columns)).str.strip_chars()).with_row_index("\0", 2)
    cells = cells.filter(pl.any_horizontal(pl.exclude("\0").fill_null("") != ""))
    if not len(cells):
        raise UserError(f"{path} has no rows below its header")
    stamps, dated = _read_times(path, cells[time], cells["\0"], zone)
    values = np.column_stack([_read_numbers(path, cells[column]) for column in columns])
    order = np.argsort(stamps, kind="stable")
    return Table(stamps[order], values[order], zone if dated else None)


def _choose(path: Path, names: Sequence[str], headers: dict[str, str]) -> str:
    for name in names:
        if f"{name}_duplicated_0" in headers:
            raise UserError(f"{path} has two columns named {name!r}. Rename one.")
        if name in headers:
            return headers[name]
    if len(headers) == 1:
        raise UserError(f"{path} has a single column. Separate the columns with commas.")
    raise UserError(f"{path} has no column {names[0]!r}. {suggestion(names[0], headers)}")


def _read_numbers(path: Path, cells: pl.Series) -> NDArray[np.float64]:
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count():
        truth = cells.str.to_lowercase().replace_strict({"true": 1.0, "false": 0.0}, default=None)
        numbers = numbers.fill_null(truth)
        # A word such as "Bad" is a missing value. Digits that are no number would be lost data.
        lost = cells.filter(numbers.is_null() & cells.str.contains(r"^\W*\d"))
        if len(lost) or numbers.null_count() == len(numbers):
            found = f"{lost[0]!r} is not a number" if len(lost) else "it holds no numbers"
            raise UserError(f"{path}, column {cells.name!r}: {found}. Write numbers like 1234.5.")
    return numbers.to_numpy()


def _read_times(
    path: Path, cells: pl.Series, lines: pl.Series, zone: str
) -> tuple[NDArray[np.int64], bool]:
    """The stamps, and whether they were written as dates."""
    numbers = cells.cast(pl.Float64, strict=False)
    dated = numbers[0] is None
    if dated:
        iso = cells.str.replace(" ", "T", literal=True).str.replace("Z$", "+00:00")
        iso = iso.str.replace(r"^(.{10})$", "${1}T00:00").str.replace(
            r"T(\d+:\d+)($|[+-])", "T$1:00$2"
        )
        iso = iso.set(~iso.str.contains(r"^\d{4}-").fill_null(False), None)
        layout = "%Y-%m-%dT%H:%M:%S%.f"
        zoned = iso.str.to_datetime(f"{layout}%#z", time_unit="us", strict=False).dt.epoch("us")
        micro = zoned.fill_null(
            _localise(iso.str.to_datetime(layout, time_unit="us", strict=False), zone)
        )
    else:
        scale = microseconds_per_unit(float(np.nanmedian(numbers.to_numpy())))
        micro = (numbers * scale).round().cast(pl.Int64, strict=False)
    bad = (micro.abs() >= LATEST // 1000).fill_null(True)
    if bad.any():
        line, cell = lines.filter(bad)[0], cells.filter(bad)[0] or ""
        raise UserError(
            f"{path}, line {line}: {cell!r} in column {cells.name!r} is not a time. "
            "Write seconds, or ISO 8601 such as 2026-03-02T10:00:00."
        )
    return micro.to_numpy() * (SECOND // 1_000_000), dated


def _localise(local: pl.Series, zone: str) -> pl.Series:
    """In the repeated autumn hour, a time no later than one before it is the second pass."""
    again = (local <= local.cum_max().shift()).fill_null(False)
    which = again.replace_strict({True: "latest", False: "earliest"})
    return local.dt.replace_time_zone(zone, ambiguous=which, non_existent="null").dt.epoch("us")
