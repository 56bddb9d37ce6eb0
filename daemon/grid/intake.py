"""Judges a reading's stamp: on time, late, repeated, a stray, or a clock that has jumped."""

from ...adapters.readings import UNDATED
from ...estimators.compiled import Record, inline, subroutine
from .placing import place
from .queues import insert, remove_first
from .release import STORED_PATIENCE, note_reading
from .state import LATE, NEVER, NONE, REPEATED, STRAY, State

JUMP_ROWS = 5
# Messages sent again look like a clock set back. But they come in a burst, which ends.
LONGEST_RESEND = 2000


@inline
def take(state: State, signal: Record, stamp: int, value: float, arrival: int, clock: int) -> None:
    model = state.models[signal.model]
    if stamp == UNDATED:
        signal.held, signal.overdue = value, True
        return
    model.last_seen = arrival
    if signal.parked != NEVER:
        if stamp == signal.parked:
            state.refused[signal.model, REPEATED] += 1
            return
        _settle_parked(state, model, signal, stamp, arrival, clock)
    if model.frontier != NEVER and stamp > model.frontier + _jump(model):
        signal.parked, signal.parked_value = stamp, value
        return
    if model.next_row != NEVER and stamp < model.next_row * model.period - _jump(model):
        if stamp < signal.used and _clock_went_back(model, stamp, clock):
            _start_again(state, model)
    else:
        model.behind = 0
    _admit(state, signal, stamp, value, arrival, clock)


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
        note_reading(signal, stamp, value, model.next_row - 1 - row)
        state.refused[signal.model, LATE] += 1
        return
    new = insert(state, signal, stamp)
    if new == NONE:
        state.refused[signal.model, REPEATED] += 1
        return
    node = state.nodes[new]
    node.row, node.value, node.since = row, value, clock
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
    reach = max(signal.parked, model.frontier) + _jump(model)
    for s in range(model.start, model.stop):
        other = state.signals[s]
        if NEVER < other.parked <= reach:
            _admit(state, other, other.parked, other.parked_value, arrival, clock)
            other.parked = NEVER


@subroutine
def _clock_went_back(model: Record, stamp: int, clock: int) -> bool:
    """True once stamps far behind have kept coming, with no others among them."""
    if model.behind == 0:
        model.behind_since = clock
    if model.behind == 0 or stamp != model.behind_stamp:
        model.behind, model.behind_stamp = model.behind + 1, stamp
    lasted = clock - model.behind_since >= STORED_PATIENCE * model.wait
    # With a single row so far, it was that row's stamp that strayed.
    return model.behind >= LONGEST_RESEND or (model.behind >= 2 and (lasted or model.rows <= 1))


@subroutine
def _start_again(state: State, model: Record) -> None:
    model.next_row = model.frontier = model.phase = NEVER
    model.behind = 0
    for s in range(model.start, model.stop):
        signal = state.signals[s]
        state.refused[signal.model, STRAY] += signal.waiting + (signal.parked != NEVER)
        while signal.waiting:
            remove_first(state, signal)
        signal.newest = signal.used = signal.parked = NEVER
        signal.beats = 0
