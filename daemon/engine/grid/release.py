"""Lets a row go when it is complete, or has waited long enough."""

import math

from ....adapters.stamps import SECOND
from ....estimators.core import Floats, Record, inline, subroutine
from ...config.columns import HELD, MEASURED, SETTING
from .averaging import acting_mean, has_means, is_incomplete, note_centre, reach_of
from .by_exception import LONGEST_REST, is_rest, note_move
from .queues import remove_first
from .state import FOREVER, NEVER, NONE, Rows, State, holds

LONGEST_GAP = 60  # Rows. A longer gap gives none, and the lag history starts again.
GAP_NEWS = 100  # Rows from one report of a short gap to the next.
MOST_WAITING = 65_536  # Readings of one signal.
STORED_PATIENCE = 5  # Waits. Stored data may come one topic after the other, with pauses.
SPARSE_SILENCE, REGULAR_STREAK = 3, 20  # Rows after which an input is held, and no longer is.
POLLED_STREAK = 300  # Longer than a valve that reports by exception keeps moving.
SETTING_STREAK = 3  # Rows after which a setting that comes in each is waited for.
GRACE = 2 * SECOND  # For a measurement that is not due: a rare one, or one that has died.


@subroutine
def release(state: State, m: int, clock: int, out: Rows) -> bool:
    """Releases all the model's rows that are due by `clock`. False if `out` filled up first."""
    model = state.models[m]
    shared = state.shared[0]
    while True:
        row = FOREVER
        since = FOREVER
        stored = False
        crowded = False
        for s in range(model.start, model.stop):
            signal = state.signals[s]
            if signal.first != NONE:
                node = state.nodes[signal.first]
                if node.row < row or (node.row == row and node.since < since):
                    row = node.row
                    since = node.since
                stored |= node.stored
                crowded |= signal.waiting > MOST_WAITING
        model.deadline = FOREVER
        if row == FOREVER:
            return True
        if row < model.next_row:
            if shared.rows == len(out.models):
                return False
            _release_late(state, m, row, out)
            continue
        silent_rows = 0 if model.next_row == NEVER else row - model.next_row
        at_rest = silent_rows > 0 and is_rest(state, model, silent_rows * model.period)
        restart = row > model.next_row + (LONGEST_REST if at_rest else LONGEST_GAP)
        empty = silent_rows > 0 and (at_rest or not restart)
        if empty:
            # The move that ends a long rest needs the rest's last rows before it.
            row = row - LONGEST_REST if restart else model.next_row
        averaged = has_means(state, model)
        until = NEVER
        for s in range(model.start, model.stop):
            signal = state.signals[s]
            until = max(until, _waits_until(state, model, signal, row, since, stored))
            if averaged and signal.is_input and is_incomplete(state, model, signal, row):
                until = max(until, _full_wait(model, since + reach_of(model), stored))
        model.waited_until = max(model.waited_until, until, since + model.wait)
        if clock < until and not crowded:
            model.deadline = until
            shared.deadline = min(shared.deadline, until)
            return True
        if shared.rows == len(out.models):
            return False
        r = shared.rows
        out.models[r] = m
        out.numbers[r] = row
        out.restarts[r] = restart
        out.late[r] = False
        out.missed[r] = 0 if at_rest else _news_of_gap(state, model, row, empty)
        _fill_row(state, model, row, empty, at_rest, out.values[r])
        shared.rows += 1
        model.next_row = row + 1
        model.rows += 1


@inline
def _fill_row(
    state: State, model: Record, row: int, empty: bool, at_rest: bool, values: Floats
) -> None:
    averaged = has_means(state, model)
    model.reach = reach_of(model) if averaged else 0
    for s in range(model.start, model.stop):  # The inputs come first, before the centre moves.
        signal = state.signals[s]
        mean = math.nan
        if signal.is_output:
            note_centre(state, model, signal, row)
        elif averaged and signal.is_input:
            mean = acting_mean(state, model, signal, row)
        signal.polled &= not at_rest
        value = _consume(state, signal, row, empty and not at_rest)
        values[signal.place] = value if math.isnan(value) or math.isnan(mean) else mean


@inline
def _news_of_gap(state: State, model: Record, row: int, empty: bool) -> int:
    """Silence is a gap only if some signal used to come in every row."""
    if model.next_row != NEVER:
        model.missed += row - model.next_row + empty
    if empty or not model.missed:
        return 0
    missed = model.missed
    model.missed = 0
    regular = False
    for s in range(model.start, model.stop):
        regular |= state.signals[s].streak >= 2
    if not regular or (missed < LONGEST_GAP and model.rows < model.missed_told + GAP_NEWS):
        return 0
    model.missed_told = model.rows
    return missed


@subroutine
def _release_late(state: State, m: int, row: int, out: Rows) -> None:
    model = state.models[m]
    r = state.shared[0].rows
    out.models[r] = m
    out.numbers[r] = row
    out.restarts[r] = False
    out.late[r] = True
    out.missed[r] = 0
    for s in range(model.start, model.stop):
        signal = state.signals[s]
        out.values[r, signal.place] = math.nan
        if signal.first != NONE and state.nodes[signal.first].row == row:
            out.values[r, signal.place] = state.nodes[signal.first].value
            remove_first(state, signal)
    state.shared[0].rows += 1


@inline
def _waits_until(
    state: State, model: Record, signal: Record, row: int, since: int, stored: bool
) -> int:
    """How long `row`, open from `since`, waits for this signal; NEVER if it has all it will get."""
    passed = signal.first != NONE and state.nodes[signal.first].row > row
    if signal.first != NONE and not passed:
        if not signal.fast or signal.newest >= row * model.period:
            return NEVER
        due = signal.kind != HELD
    elif signal.overdue or signal.kind == HELD:
        due = False
    elif signal.kind == MEASURED:
        due = signal.silence + 1 >= min(signal.gap, signal.gap_before)
    elif signal.kind == SETTING:
        due = signal.streak >= SETTING_STREAK
    else:
        due = min(signal.gap, signal.gap_before) == 1
    if due:
        return _full_wait(model, since, stored and not passed)
    if passed:
        return NEVER
    if since < model.burst_end:
        return model.burst_end
    return since + min(model.wait, GRACE) if signal.kind == MEASURED else NEVER


@inline
def _full_wait(model: Record, since: int, stored: bool) -> int:
    waits = STORED_PATIENCE if stored else 1
    return max(since + waits * model.wait, model.waited_until)


@inline
def _consume(state: State, signal: Record, row: int, outage: bool) -> float:
    """The signal's value in `row`: the mean of its good readings there, else held, else NaN."""
    model = state.models[signal.model]
    total = 0.0
    least = math.inf
    good = 0
    stamp = NEVER
    value = math.nan
    while signal.first != NONE and state.nodes[signal.first].row <= row:
        stamp = state.nodes[signal.first].stamp
        value = state.nodes[signal.first].value
        if math.isfinite(value):
            total += value
            least = min(least, value)
            good += 1
        remove_first(state, signal)
    if stamp != NEVER:
        note_reading(model, signal, stamp, value, signal.silence + 1, 0)
        # A unit that was off for part of a row was not enabled in it.
        return math.nan if not good else least if signal.kind == SETTING else total / good
    if not outage:  # An outage of all signals says nothing about this one's habits.
        signal.silence += 1
        signal.sparse |= signal.silence >= SPARSE_SILENCE and not signal.polled
        due = signal.silence >= min(signal.gap, signal.gap_before)
        signal.overdue |= due and signal.first == NONE
    if signal.used != NEVER and row * model.period - signal.used > signal.longest_hold:
        return math.nan
    return signal.held if holds(signal) and math.isfinite(signal.held) else math.nan


@inline
def note_reading(
    model: Record, signal: Record, stamp: int, value: float, gap: int, rows_ago: int
) -> None:
    """`gap` is the rows from the signal's last reading to this one."""
    signal.gap, signal.gap_before = max(gap, 1), signal.gap
    signal.streak = signal.streak + 1 if signal.gap == 1 else 0
    if signal.is_output:
        note_move(model, signal, stamp, value)
    if min(signal.gap, signal.gap_before) > 1:
        signal.sparse = True
        signal.polled = False
    elif signal.streak >= REGULAR_STREAK:
        signal.sparse = False
        signal.polled |= value == signal.held or signal.streak >= POLLED_STREAK
    signal.used = stamp
    signal.held = value
    signal.silence = rows_ago
