"""The grid's arrays. Stamps and clocks are nanoseconds; row k is at k periods since the epoch."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....adapters.stamps import SECOND
from ....estimators.core import Flags, Floats, Integers, Record, Records, inline, records
from ...config.columns import HELD_IF_SPARSE, MEASURED, columns
from ...config.types import Input, Model, Output

NONE = -1
NEVER = -(2**62)
FOREVER = 2**62
DAY = 86_400 * SECOND
JUMP_ROWS = 5
LATE, REPEATED, STRAY, OUT_OF_RANGE = range(4)
REASONS = ("late", "repeated", "stray_time", "out_of_range")


class State(NamedTuple):
    models: Records
    signals: Records
    refused: Integers
    nodes: Records  # The waiting readings of all signals, as linked lists.
    shared: Records
    touched: Integers  # The models that may have a row to release.


class Rows(NamedTuple):
    """Each model's rows are in order of time. A row's time is its number times the period."""

    models: Integers
    numbers: Integers
    restarts: Flags
    missed: Integers  # Rows that no signal came for, just before this one, if that is news.
    late: Flags  # Not a new row, but a measurement for one that has gone.
    values: Floats

    def part(self, which: slice | Integers) -> Rows:
        return Rows._make(array[which] for array in self)


@inline
def jump(model: Record) -> int:
    """A stamp that is further than this from the others needs to be confirmed."""
    return JUMP_ROWS * model.period + model.wait


@inline
def holds(signal: Record) -> bool:
    return signal.sparse if signal.kind == HELD_IF_SPARSE else signal.kind != MEASURED


def allocate(models: Sequence[Model]) -> State:
    every = [(m, column) for m, model in enumerate(models) for column in columns(model)]
    signals = records(
        len(every),
        model=0,
        place=0,
        kind=0,
        is_input=False,
        is_output=False,
        welcome_late=False,
        lowest=0.0,
        highest=0.0,
        longest_hold=0,
        heard=0,  # When its last reading arrived.
        latest=math.nan,  # That reading.
        latest_stamp=0,
        changed=0,  # When its value first arrived.
        fate=0,  # What became of it.
        in_vain_since=0,  # The first arrival after the last that was of use.
        pace=0,  # Its usual interval, or 0.
        # If its stamps are an uptime: how fast they count, and from when.
        speed=0,
        started=0,
        lap_stamp=NEVER,
        lap_arrival=NEVER,
        laps=0,
        # Its waiting readings, in order of their stamps.
        first=NONE,
        last=NONE,
        waiting=0,
        # Its rhythm.
        newest=NEVER,
        newest_row=NEVER,
        interval=1.0,  # In periods.
        fast=False,
        phase=0,
        beats=0,
        lag=FOREVER,  # From stamp to arrival.
        # A reading far ahead, until another confirms it.
        parked=NEVER,
        parked_value=math.nan,
        # What has gone into rows.
        used=NEVER,
        held=math.nan,
        silence=0,  # Rows since then.
        gap=1,
        gap_before=1,
        streak=0,
        sparse=False,
        polled=False,  # It comes whether or not it has changed, so its silence is a failure.
        overdue=False,
        # Whether an output is sent only once it has moved.
        by_exception=False,
        evidence=0,
        deadband=0.0,
        heartbeat=0,  # The interval at which it is sent anyway, or 0.
        last_interval=0,
        idle_interval=0,  # The last that ended with no move.
    )
    signals.model = [m for m, _ in every]
    signals.place = [column.place for _, column in every]
    signals.kind = [column.kind for _, column in every]
    signals.is_input = [isinstance(column.signal, Input) for _, column in every]
    signals.is_output = [isinstance(column.signal, Output) for _, column in every]
    signals.lowest, signals.highest = zip(
        *(column.signal.range for _, column in every), strict=True
    )
    signals.longest_hold = [column.signal.longest_silence or FOREVER for _, column in every]
    signals.welcome_late = [
        models[m].estimator.learns_late and isinstance(column.signal, Output) for m, column in every
    ]
    table = records(
        len(models),
        period=0,
        wait=0,
        feedthrough=False,
        start=0,
        stop=0,
        next_row=NEVER,
        rows=0,
        frontier=NEVER,  # The latest stamp accepted.
        phase=NEVER,
        centre=0,  # The usual mean stamp of the outputs in a row, from the row's time.
        reach=0,  # How far past the last row's time its inputs went.
        deadline=FOREVER,
        waited_until=NEVER,  # No row's full wait ends before that of the row ahead of it.
        burst_end=NEVER,  # Until then, stored data may still come for any signal.
        parked=FOREVER,  # None of its signals has parked an earlier stamp.
        last_seen=0,
        touched=False,
        missed=0,
        missed_told=-(2**32),  # At which count of rows.
        # A run of stamps far from the rows, which may be a clock that was set.
        behind=0,
        behind_since=0,
        behind_first=NEVER,
        behind_stamp=NEVER,
    )
    table.period = [model.period for model in models]
    table.wait = [model.longest_wait for model in models]
    table.feedthrough = [model.feedthrough for model in models]
    table.start = np.searchsorted(signals.model, np.arange(len(models)))
    table.stop = np.searchsorted(signals.model, np.arange(len(models)), "right")
    refused = np.zeros((len(models), len(REASONS)), np.int64)
    shared = records(1, free=NONE, free_count=0, touched=0, rows=0, deadline=FOREVER)
    return State(table, signals, refused, new_nodes(0), shared, np.zeros(len(models), np.int64))


def new_nodes(count: int) -> Records:
    return records(count, stamp=0, row=0, value=0.0, since=0, stored=False, before=NONE, after=NONE)
