"""Lets a row go when it is complete, or has waited long enough."""

import math

from ...estimators.compiled import Record, inline, subroutine
from ..layout import HELD, HELD_IF_SPARSE, MEASURED
from .queues import remove_first
from .state import FOREVER, NEVER, NONE, Rows, State

LONGEST_GAP = 60  # Rows. A longer gap gives none, and the lag history starts again.
MOST_WAITING = 65_536  # Readings of one signal.
STORED_PATIENCE = 5  # Waits. Stored data may come one topic after the other, with pauses.
SPARSE_SILENCE, REGULAR_STREAK = 3, 20  # Rows after which an input is held, and no longer is.


@subroutine
def release(state: State, m: int, clock: int, out: Rows) -> bool:
    """Releases all the model's rows that are due by `clock`. False if `out` filled up first."""
    model, shared = state.models[m], state.shared[0]
    while True:
        row, since, stored, crowded = FOREVER, FOREVER, False, False
        for s in range(model.start, model.stop):
            signal = state.signals[s]
            if signal.first != NONE:
                node = state.nodes[signal.first]
                row, since = min(row, node.row), min(since, node.since)
                stored |= node.stored
                crowded |= signal.waiting > MOST_WAITING
        model.deadline = FOREVER
        if row == FOREVER:
            return True
        restart = row > model.next_row + LONGEST_GAP
        empty = row > model.next_row and not restart
        row = model.next_row if empty else row
        waits = 0
        for s in range(model.start, model.stop):
            waits = max(waits, _waits_for(state, state.signals[s], row, model.period, stored))
        if waits and not crowded and clock < since + waits * model.wait:
            model.deadline = since + waits * model.wait
            shared.deadline = min(shared.deadline, model.deadline)
            return True
        if shared.rows == len(out.models):
            return False
        r = shared.rows
        out.models[r], out.numbers[r], out.restarts[r] = m, row, restart
        for s in range(model.start, model.stop):
            signal = state.signals[s]
            out.values[r, signal.place] = _consume(state, signal, row, empty)
        shared.rows += 1
        model.next_row, model.rows = row + 1, model.rows + 1


@inline
def _waits_for(state: State, signal: Record, row: int, period: int, stored: bool) -> int:
    """How many of its model's waits `row` gives this signal; none if it has all it will get."""
    if signal.first != NONE and state.nodes[signal.first].row <= row:
        return int(signal.fast and signal.newest < row * period) * (
            STORED_PATIENCE if stored else 1
        )
    usual_gap = min(signal.gap, signal.gap_before)
    due = signal.silence + 1 >= usual_gap if signal.kind == MEASURED else usual_gap == 1
    if signal.overdue or signal.kind == HELD or not due:
        return 0
    return STORED_PATIENCE if stored and signal.first == NONE else 1


@inline
def _consume(state: State, signal: Record, row: int, empty: bool) -> float:
    """The signal's value in `row`: the mean of its good readings there, else held, else NaN."""
    total, good, stamp, value = 0.0, 0, NEVER, math.nan
    while signal.first != NONE and state.nodes[signal.first].row <= row:
        stamp, value = state.nodes[signal.first].stamp, state.nodes[signal.first].value
        if math.isfinite(value):
            total, good = total + value, good + 1
        remove_first(state, signal)
    if stamp != NEVER:
        note_reading(signal, stamp, value, 0)
        return total / good if good else math.nan
    if not empty:  # An outage of all signals says nothing about this one's habits.
        signal.silence += 1
        signal.sparse |= signal.silence >= SPARSE_SILENCE
        due = signal.silence >= min(signal.gap, signal.gap_before)
        signal.overdue |= due and signal.first == NONE
    holds = signal.sparse if signal.kind == HELD_IF_SPARSE else signal.kind != MEASURED
    return signal.held if holds else math.nan


@inline
def note_reading(signal: Record, stamp: int, value: float, rows_ago: int) -> None:
    signal.gap, signal.gap_before = max(signal.silence + 1 - rows_ago, 1), signal.gap
    signal.streak = signal.streak + 1 if signal.gap == 1 else 0
    if min(signal.gap, signal.gap_before) > 1:
        signal.sparse = True
    elif signal.streak >= REGULAR_STREAK:
        signal.sparse = False
    signal.used, signal.held, signal.silence = stamp, value, rows_ago
