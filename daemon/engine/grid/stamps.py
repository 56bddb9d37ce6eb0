"""Judges a reading's stamp: on time, late, repeated, a stray, or a clock that has jumped."""

import math

from ....adapters.readings import UNDATED
from ....estimators.core import Record, inline, subroutine
from ...config.columns import MEASURED
from .by_exception import is_rest
from .freshness import (
    AHEAD,
    BEHIND,
    NO_VALUE,
    OUTSIDE_RANGE,
    SAME_STAMP,
    USED,
    note_fate,
    note_pace,
)
from .placing import place
from .queues import insert, remove_first
from .release import LONGEST_GAP, STORED_PATIENCE, note_reading
from .state import (
    FOREVER,
    JUMP_ROWS,
    LATE,
    NEVER,
    NONE,
    OUT_OF_RANGE,
    REPEATED,
    STRAY,
    State,
    holds,
    jump,
)
from .uptime import may_be_uptime, recognise, time_of

# Messages sent again look like a clock set back. But they come in a burst, which ends: MQTT
# allows no more unacknowledged messages than this.
LONGEST_RESEND = 65_536
RARE = 2.5  # Periods between readings. A signal that loses one now and then stays below it.
RARE_RESULT = 5  # Rows. Results that are closer could not be told from their neighbours.


@inline
def take(state: State, signal: Record, stamp: int, value: float, arrival: int, clock: int) -> None:
    model = state.models[signal.model]
    if value != signal.latest:
        signal.latest = value
        signal.changed = arrival
    # Beyond 1e30 lie fault codes, which the estimators count as such.
    if (value < signal.lowest or value > signal.highest) and abs(value) < 1e30:
        state.refused[signal.model, OUT_OF_RANGE] += 1
        value = math.nan
    if stamp == UNDATED:
        note_fate(signal, _fate_of_value(signal, value), arrival)
        _take_undated(state, signal, value)
    elif abs(stamp) >= FOREVER:  # Sums of stamps must not overflow.
        model.last_seen = arrival
        state.refused[signal.model, STRAY] += 1
    else:
        model.last_seen = arrival
        if signal.speed or may_be_uptime(stamp, arrival):
            stamp = _dated(state, model, signal, stamp, arrival)
        note_pace(model, signal, stamp, arrival)
        signal.latest_stamp = stamp
        _take_dated(state, model, signal, stamp, value, arrival, clock)
    signal.heard = arrival


@inline
def _take_dated(
    state: State, model: Record, signal: Record, stamp: int, value: float, arrival: int, clock: int
) -> None:
    if stamp == signal.parked:
        state.refused[signal.model, REPEATED] += 1
        note_fate(signal, SAME_STAMP, arrival)
        return
    if stamp > signal.newest:  # A message sent again tells nothing about the clock.
        _watch_lag(model, signal, stamp, arrival - stamp, clock)
        if signal.parked != NEVER:
            _settle_parked(state, model, signal, stamp, arrival, clock)
    jumps = model.frontier != NEVER and stamp > model.frontier + jump(model)
    if jumps and not _ends_a_rest(state, model, stamp, arrival):
        signal.parked = stamp
        signal.parked_value = value
        model.parked = min(model.parked, stamp)
        note_fate(signal, AHEAD, arrival)
        return
    if model.next_row == NEVER:
        if signal.waiting == 1 and stamp < signal.newest - jump(model):
            _forget(state, model, signal)  # Nothing had confirmed its first stamp.
    elif stamp >= model.next_row * model.period - jump(model):
        model.behind = 0
    else:
        astray = stamp < signal.used or _is_stranded(state, model, signal, stamp)
        if astray and _clock_was_set(model, stamp, clock):
            _start_again(state, model)
    _admit(state, signal, stamp, value, arrival, clock)
    if model.parked <= model.frontier + jump(model):
        # The others have caught up with a rare signal's stamp. Was it true when it came?
        least_lag = min(arrival - stamp, 0) - jump(model)
        _unpark(state, model, model.frontier + jump(model), least_lag, arrival, clock)


@inline
def _ends_a_rest(state: State, model: Record, stamp: int, arrival: int) -> bool:
    """The next stamp may be minutes away, so this host's clock confirms it instead."""
    return abs(stamp - arrival) <= jump(model) and is_rest(state, model, stamp - model.frontier)


@subroutine
def _dated(state: State, model: Record, signal: Record, stamp: int, arrival: int) -> int:
    """The stamp or, if it is an uptime, the time that it stands for."""
    if not signal.speed:
        if not recognise(model, signal, stamp, arrival):
            return stamp
        if may_be_uptime(model.frontier, arrival):
            _start_again(state, model)
        else:
            _forget(state, model, signal)
    return time_of(model, signal, stamp, arrival)


@inline
def _fate_of_value(signal: Record, value: float) -> int:
    if not math.isnan(value):
        return USED
    return NO_VALUE if math.isnan(signal.latest) else OUTSIDE_RANGE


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
def _amends(signal: Record, stamp: int, value: float) -> bool:
    """A laboratory reports its samples in any order, and may correct a result."""
    is_rare = signal.gap > RARE_RESULT and not signal.polled
    is_same = stamp == signal.used and value == signal.held
    return signal.welcome_late and is_rare and math.isfinite(value) and not is_same


@subroutine
def _admit(
    state: State, signal: Record, stamp: int, value: float, arrival: int, clock: int
) -> None:
    model = state.models[signal.model]
    is_past = stamp <= signal.used
    if is_past and not _amends(signal, stamp, value):
        state.refused[signal.model, REPEATED if stamp == signal.used else LATE] += 1
        note_fate(signal, SAME_STAMP if stamp == signal.used else BEHIND, arrival)
        return
    fate = _fate_of_value(signal, value)
    row = place(model, signal, stamp)
    signal.overdue = False
    if is_past:
        row = min(row, model.next_row - 1)
    elif row < model.next_row:
        # Its row has gone, but it still tells the signal's rhythm and its value from here on.
        rows_ago = model.next_row - 1 - row
        # A lab result is late by nature. A signal that comes in every row has no such excuse.
        excused = rows_ago == 0 or stamp - signal.used > RARE * model.period
        if not (excused and (signal.welcome_late or holds(signal))):
            fate = BEHIND
        note_reading(model, signal, stamp, value, signal.silence - rows_ago, rows_ago)
        if not (signal.welcome_late and math.isfinite(value)):
            state.refused[signal.model, LATE] += rows_ago > 0 or not holds(signal)
            note_fate(signal, fate, arrival)
            return
    new = insert(state, signal, stamp)
    note_fate(signal, SAME_STAMP if new == NONE else fate, arrival)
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
    """A jump that `stamp` follows, and that is borne out, is real for all signals that made it."""
    follows = stamp >= signal.parked - jump(model)
    if follows and (
        _is_borne_out(state, model, signal, arrival) or _clock_was_set(model, stamp, clock)
    ):
        reach = max(signal.parked, model.frontier) + jump(model)
        _unpark(state, model, reach, NEVER, arrival, clock)
    else:
        state.refused[signal.model, STRAY] += 1
        signal.parked = NEVER


@subroutine
def _is_borne_out(state: State, model: Record, signal: Record, arrival: int) -> bool:
    """By this host's clock, or by a second signal. Set points alone cannot move the rows."""
    present = arrival + jump(model)
    if signal.parked <= present or model.frontier > present:  # Then the host's clock has no say.
        return True
    jumped = 0
    measured = False
    for s in range(model.start, model.stop):
        other = state.signals[s]
        if other.parked != NEVER and abs(other.parked - signal.parked) <= jump(model):
            jumped += 1
            measured |= other.kind == MEASURED
    return measured and jumped > 1


@subroutine
def _is_stranded(state: State, model: Record, signal: Record, stamp: int) -> bool:
    """Whether a regular signal was left far behind, by a stamp that this host's clock belies."""
    if stamp - signal.used > RARE * model.period:
        return False
    for s in range(model.start, model.stop):
        other = state.signals[s]
        if other.newest == model.frontier and abs(other.lag) <= jump(model):
            return False
    return stamp < (model.next_row - LONGEST_GAP) * model.period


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
def _clock_was_set(model: Record, stamp: int, clock: int) -> bool:
    """True once stamps far from the rows have kept coming and rising, with no others among them."""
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
    signal.pace = 0
    signal.lag = FOREVER
    for s in range(model.start, model.stop):
        model.frontier = max(model.frontier, state.signals[s].newest)
