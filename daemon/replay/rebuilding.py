"""Rebuilds the record of a historian that kept only some of the readings.

Nothing is added to an output, since a drawn or a held point is no measurement. Every other signal
acted all the time, so it gets a value in each row: by steps or by lines.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...adapters.results import seconds
from ...adapters.stamps import SECOND
from ...adapters.tables.table import Table, Trace
from ...estimators.identification import FEWEST_POINTS
from ..config.columns import HELD_IF_SPARSE, MEASURED, Column, columns
from ..config.types import Model
from .storage import Export, Storage, changes_of, find_storage

SCAN_QUANTILE = 0.01  # Of the intervals. While a signal moves fast, it is stored at every scan.
MOST_ROWS_PER_POINT = 20  # Finer rows cost time, and tell nothing.
USUAL_PERIODS = SECOND * np.array(
    [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600,
     900, 1800, 3600]
)  # fmt: skip
OUTAGE = 20  # Times the longest hundredth of the silences of all signals together.
FEW_LEVELS = 0.5  # Distinct values for each point. With fewer, a person or a switch sets them.

type Stamps = NDArray[np.int64]


class Rebuilt(NamedTuple):
    table: Table
    period: int | None  # Of its rows, if that was given or the rebuilding chose it.


def rebuild(table: Table, model: Model, period: int | None) -> Rebuilt:
    """`period` is the model's, if the user has given one."""
    storages = [find_storage(trace) for trace in table.traces]
    outputs = range(len(model.inputs), len(model.inputs) + len(model.outputs))
    compressed = [storages[y] for y in outputs if _is_compressed(storages[y], storages)]
    if not compressed:
        return Rebuilt(table, period)
    period = period or _period_for(table, storages)
    rows = _rows_of(table, period)
    # A historian treats its tags alike, and an output shows its way best.
    by_exception = all(storage.deadband for storage in compressed)

    traces = []
    notes = []
    for column, trace, storage in zip(columns(model), table.traces, storages, strict=True):
        points = storage.points
        if storage.export is Export.EVERY_ROW and _spacing(points) < 2 * period:
            traces.append(trace)
            continue
        if column.kind == MEASURED and storage.export is not Export.POINTS:
            # Each review leaves them out. Here, a row's prediction would depend on later rows.
            traces.append(trace)
            use = "Only those teach the model. The rest make it seem easier to predict than it is"
        elif column.kind == MEASURED:
            # In a row that another signal's change has caused, this one is only repeated.
            repeated = storage.deadband and not _has_own_times(storage, storages)
            traces.append(_one_a_row(changes_of(points) if repeated else points, period))
            use = "Only those count as measurements"
        elif by_exception or _moves_in_steps(column, storage):
            traces.append(_stepped(points, rows, period))
            use = "Each holds until the next"
        else:
            traces.append(_lined(points, rows, period))
            use = "Lines join them, as for a swinging door"
        notes.append(f"{column.name}: {_account_of(storage, table)}. {use}.")
    return Rebuilt(replace(table, traces=traces, notes=[*table.notes, *notes]), period)


def _is_compressed(output: Storage, storages: list[Storage]) -> bool:
    """Uneven times alone may be a laboratory's beside a steady log, or a whole logger's."""
    if output.export is not Export.POINTS:
        return output.export is not Export.EVERY_ROW
    count = len(output.points.stamps)
    steady = (len(one.points.stamps) for one in storages if one.export is Export.EVERY_ROW)
    if count < max([FEWEST_POINTS, *steady]):
        return False
    if _has_own_times(output, storages):
        return True
    return output.deadband is not None and len(changes_of(output.points).stamps) > count / 2


def _has_own_times(storage: Storage, storages: list[Storage]) -> bool:
    stamps = storage.points.stamps
    others = (other.points for other in storages if other.points is not storage.points)
    return not any(np.array_equal(other.stamps, stamps) for other in others)


def _spacing(trace: Trace) -> float:
    return float(np.median(np.diff(trace.stamps)))


def _moves_in_steps(column: Column, storage: Storage) -> bool:
    """A line towards its next step would make it seem to act early."""
    values = storage.points.values
    few_levels = len(np.unique(values)) < FEW_LEVELS * len(values)
    few_points = len(values) < FEWEST_POINTS
    return column.kind != HELD_IF_SPARSE or few_levels or few_points or bool(storage.deadband)


def _period_for(table: Table, storages: list[Storage]) -> int:
    densest = max(range(len(storages)), key=lambda place: len(table.traces[place].stamps))
    if storages[densest].export is not Export.POINTS:
        return table.period()
    intervals = np.concatenate([np.diff(trace.stamps) for trace in table.traces])
    scan = np.quantile(intervals[intervals > 0], SCAN_QUANTILE)
    period = max(scan, np.median(intervals) / MOST_ROWS_PER_POINT)
    return round(USUAL_PERIODS[np.argmin(np.abs(np.log(USUAL_PERIODS / period)))])


def _nearest_rows(stamps: Stamps, period: int) -> Stamps:
    return (stamps + period // 2) // period


def _rows_of(table: Table, period: int) -> Stamps:
    """Silence means that nothing has changed, unless it lasts so long that nothing was logged."""
    heard = np.unique(np.concatenate([_nearest_rows(one.stamps, period) for one in table.traces]))
    silences = np.diff(heard)
    longest = OUTAGE * np.quantile(silences, 0.99) if len(silences) else 0
    stretches = np.split(heard, np.flatnonzero(silences > longest) + 1)
    return np.concatenate([np.arange(stretch[0], stretch[-1] + 1) for stretch in stretches])


def _one_a_row(points: Trace, period: int) -> Trace:
    """The last of each row that has any."""
    rows = _nearest_rows(points.stamps, period)
    return Trace(rows * period, points.values).part(np.r_[rows[1:] != rows[:-1], True])


def _stepped(points: Trace, rows: Stamps, period: int) -> Trace:
    latest = np.searchsorted(_nearest_rows(points.stamps, period), rows, "right") - 1
    return Trace(rows * period, points.values[latest]).part(latest >= 0)


def _lined(points: Trace, rows: Stamps, period: int) -> Trace:
    """A bad point has no line on either side, so the good one before it holds."""
    stepped = _stepped(points, rows, period)
    lines = np.interp(stepped.stamps // period, _nearest_rows(points.stamps, period), points.values)
    return Trace(stepped.stamps, np.where(np.isnan(lines), stepped.values, lines))


def _account_of(storage: Storage, table: Table) -> str:
    count = len(storage.points.stamps)
    start, end = table.span
    account = f"{count:,} stored point(s), one in {seconds(end - start) / count:.3g} s"
    if storage.deadband:
        account += f", by exception with a deadband of about {storage.deadband:.2g}"
    match storage.export:
        case Export.LINES:
            return f"{account}, exported with lines drawn between them"
        case Export.HELD:
            return f"{account}, exported with each repeated until the next"
    return account
