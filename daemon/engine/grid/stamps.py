"""Judges a reading's stamp: on time, late, repeated, a stray, or a clock that has jumped."""

import math

from ....adapters.readings import UNDATED
from ....estimators.core import Record, inline, subroutine
from .placing import place
from .queues import insert, remove_first
from .release import STORED_PATIENCE, holds, note_reading
from .state import FOREVER, LATE, NEVER, NONE, OUT_OF_RANGE, REPEATED, STRAY, State

JUMP_ROWS = 5
# Messages sent again look like a clock set back. But they come in a burst, which ends: MQTT
# allows no more unacknowledged messages than this.
LONGEST_RESEND = 65_536


@inline
def take(state: State, signal: Record, stamp: int, value: float, arrival: int, clock: int) -> None:
    model = state.models[signal.model]
    signal.heard = arrival
    # Beyond 1e30 lie fault codes, which the estimators count as such.
    if (value < signal.lowest or value > signal.highest) and abs(value) < 1e30:
        state.refused[signal.model, OUT_OF_RANGE] += 1
        value = math.nan
    if stamp == UNDATED:
        _take_undated(state, signal, value)
        return
    model.last_seen = arrival
    if abs(stamp) >= FOREVER:  # Sums of stamps must not overflow.
        state.refused[signal.model, STRAY] += 1
        return
    if stamp == signal.parked:
        state.refused[signal.model, REPEATED] += 1
        return
    if stamp > signal.newest:  # A message sent again tells nothing about the clock.
        _watch_lag(model, signal, stamp, arrival - stamp, clock)
        if signal.parked != NEVER:
            _settle_parked(state, model, signal, stamp, arrival, clock)
    if model.frontier != NEVER and stamp > model.frontier + _jump(model):
        signal.parked = stamp
        signal.parked_value = value
        model.parked = min(model.parked, stamp)
        return
    if model.next_row == NEVER:
        if signal.waiting == 1 and stamp < signal.newest - _jump(model):
            _forget(state, model, signal)  # Nothing had confirmed its first stamp.
    elif stamp >= model.next_row * model.period - _jump(model):
        model.behind = 0
    elif stamp < signal.used and _clock_went_back(model, stamp, clock):
        _start_again(state, model)
    _admit(state, signal, stamp, value, arrival, clock)
    if model.parked <= model.frontier + _jump(model):
        # The others have caught up with a rare signal's stamp. Was it true when it came?
        least_lag = min(arrival - stamp, 0) - _jump(model)
        _unpark(state, model, model.frontier + _jump(model), least_lag, arrival, clock)


@subroutine
def _take_undated(state: State, signal: Record, value: float) -> None:
    """It follows the readings that wait, or their rows would bring an older value back."""
    signal.overdue = True
    if not signal.waiting:
        signal.held = value
        return
    last = state.nodes[signal.last]
    node = state.nodes[insert(state, signal, last.stamp + 1)]
    node.row = last.row
    node.value = value
    node.since = last.since
    node.stored = last.stored


@inline
def _watch_lag(model: Record, signal: Record, stamp: int, lag: int, clock: int) -> None:
    """Readings that suddenly come much later than they did, for rows yet to go, were stored."""
    wanted = model.next_row != NEVER and stamp > (model.next_row - 1) * model.period
    if wanted and lag - model.wait > max(signal.lag, 0):
        model.burst_end = clock + STORED_PATIENCE * model.wait
    signal.lag = lag


@inline
def _jump(model: Record) -> int:
    return JUMP_ROWS * model.period + model.wait


@subroutine
def _admit(
    state: State, signal: Record, stamp: int, value: float, arrival: int, clock: int
) -> None:
    model = state.models[signal.model]
    if stamp <= signal.used:
        state.refused[signal.model, REPEATED if stamp == signal.used else LATE] += 1
        return
    row = place(model, signal, stamp)
    signal.overdue = False
    if row < model.next_row:
        # Its row has gone, but it still tells the signal's rhythm and its value from here on.
        rows_ago = model.next_row - 1 - row
        note_reading(signal, stamp, value, signal.silence - rows_ago, rows_ago)
        if not (signal.welcome_late and math.isfinite(value)):
            state.refused[signal.model, LATE] += rows_ago > 0 or not holds(signal)
            return
    new = insert(state, signal, stamp)
    if new == NONE:
        state.refused[signal.model, REPEATED] += 1
        return
    node = state.nodes[new]
    node.row = row
    node.value = value
    # A faster signal opens its row up to a period early, which must not use up the wait.
    node.since = clock + (row * model.period - stamp if signal.fast else 0)
    node.stored = arrival - stamp > model.wait
    model.frontier = max(model.frontier, stamp)


@subroutine
def _settle_parked(
    state: State, model: Record, signal: Record, stamp: int, arrival: int, clock: int
) -> None:
    """If `stamp` follows the parked one, the jump is real, for all signals that made it."""
    if stamp < signal.parked - _jump(model):
        state.refused[signal.model, STRAY] += 1
        signal.parked = NEVER
        return
    _unpark(state, model, max(signal.parked, model.frontier) + _jump(model), NEVER, arrival, clock)


@subroutine
def _unpark(
    state: State, model: Record, reach: int, least_lag: int, arrival: int, clock: int
) -> None:
    model.parked = FOREVER
    for s in range(model.start, model.stop):
        signal = state.signals[s]
        if signal.parked > reach:
            model.parked = min(model.parked, signal.parked)
        elif signal.parked != NEVER:
            if signal.lag < least_lag:
                state.refused[signal.model, STRAY] += 1
            else:
                _admit(state, signal, signal.parked, signal.parked_value, arrival, clock)
            signal.parked = NEVER


@subroutine
def _clock_went_back(model: Record, stamp: int, clock: int) -> bool:
    """True once stamps far behind have kept coming and rising, with no others among them."""
    if model.behind == 0 or stamp <= model.behind_first:
        model.behind = 1
        model.behind_since = clock
        model.behind_first = stamp
    elif stamp != model.behind_stamp:
        model.behind += 1
    model.behind_stamp = stamp
    lasted = clock - model.behind_since >= STORED_PATIENCE * model.wait
    # With a single row so far, it was that row's stamp that strayed.
    return model.behind >= (2 if model.rows <= 1 else JUMP_ROWS if lasted else LONGEST_RESEND)


@subroutine
def _start_again(state: State, model: Record) -> None:
    model.next_row = model.phase = NEVER
    model.behind = 0
    for s in range(model.start, model.stop):
        _forget(state, model, state.signals[s])


@subroutine
def _forget(state: State, model: Record, signal: Record) -> None:
    """Drops all that rests on the signal's stamps so far."""
    state.refused[signal.model, STRAY] += signal.waiting + (signal.parked != NEVER)
    while signal.waiting:
        remove_first(state, signal)
    signal.newest = signal.used = signal.parked = model.frontier = NEVER
    signal.beats = 0
    signal.lag = FOREVER
    for s in range(model.start, model.stop):
        model.frontier = max(model.frontier, state.signals[s].newest)
