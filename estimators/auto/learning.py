"""Takes each row into the record, the simulation model and the bank, and scores the members."""

import math

from ..core import skips
from ..core.compiling import Floats, Record, implements, inline, subroutine
from ..core.vectors import copy, fill
from ..identification.record import MISSING_INPUTS, append, forget_repeats
from ..online.interface import absorb
from ..soft_sensor.running import is_ready
from . import free_runs
from .bank import expected_change, is_untrained, track_scales, update_filter
from .contradiction import disturb, is_contradicted, weigh
from .features import DEPTH, LAGS, advance
from .retirement import retire_or_recall, weigh_lag
from .simulation_model import come_to_rest, driven_change, follow, watched_change
from .state import (
    OBSERVER_GAIN,
    SIMULATION,
    State,
    both_regressors,
    features_in_use,
    has_regressors,
)
from .trials import try_forecasts

LOSS_MEMORY = 40
SOUND_ROWS = 3
DISBELIEVED = (skips.SENTINEL, skips.SPIKE, skips.FROZEN, skips.DISABLED)
HURRY = 100  # Rows from a run of surprises to a review.


@implements(absorb)
def _absorb(state: State, unit: int, past: Floats, row: Record) -> None:
    status, history = state.status[unit], state.histories[unit]
    if row.restarted:
        for signal in range(len(past)):
            fill(history[signal * DEPTH : (signal + 1) * DEPTH], past[signal, 0])
        fill(state.observer[unit], past[0, 0])
    status.off = row.skip == skips.DISABLED
    status.has_news |= row.measured
    if row.first_held:
        forget_repeats(state.store, unit)
        free_runs.begin_anew(state, unit, row)
    driven = 0.0
    has_soft_sensor = is_ready(state.soft_sensor, unit)
    if not status.off and row.inputs_missed <= MISSING_INPUTS:
        if row.tick != state.store.status[unit].tick + 1:
            if has_soft_sensor:
                free_runs.come_to_rest(state, unit, past, row)
            come_to_rest(state.simulation, unit)
            state.store.status[unit].unbroken_from = state.store.status[unit].count
        driven = driven_change(state.simulation, state.store, unit, past, True)
        load = state.simulation.load[unit]
        surprise = follow(load, driven, row.output if row.seen else math.nan)
        watched = watched_change(state.simulation, unit)
        weigh(state.watch[unit], load, watched, surprise if row.measured else math.nan)
        append(state.store, unit, past, row)
        if has_soft_sensor:
            free_runs.take_row(state, unit, past, row, driven)
    if row.restarted or row.inputs_missed > 1 or row.skip in DISBELIEVED:
        disturb(state.watch[unit])
    blind = state.simulation.load[unit].blind
    bridged = 1 if is_untrained(state.bank, unit) else SOUND_ROWS
    status.stale = LAGS if blind >= bridged else max(status.stale - row.seen, 0)
    free_runs.note_need(status, row)
    if row.seen:
        status.lowest = min(status.lowest, row.output)
        status.highest = max(status.highest, row.output)
    status.last = row.output

    if row.restarted or not has_regressors(state, unit, past):
        both_regressors(state, unit, past)
    state.regressed_from[unit, 0] = math.nan  # They serve once.
    for signal in range(len(past)):
        advance(history[signal * DEPTH :], past[signal, 0])
    believed = row.skip == skips.LEARNT or row.skip == skips.IDLE
    if believed and row.sound_rows >= SOUND_ROWS:
        _learn(state, unit, row)
    _observe(state, unit, row)
    if state.trial_rows:
        copy(history, state.scratch_view)
        try_forecasts(state, unit, row, driven, believed)
    retire_or_recall(state, unit, row, _is_surprised(state, unit))


@inline
def _is_surprised(state: State, unit: int) -> bool:
    has_worsened = state.losses[unit, SIMULATION] > 2 * state.status[unit].usual_loss
    return has_worsened or is_contradicted(state.watch[unit])


@subroutine
def _learn(state: State, unit: int, row: Record) -> None:
    plan, bank = state.fixed_plan, state.bank
    losses, predictions = state.losses[unit], state.predictions[unit]
    for m in range(len(losses)):
        miss = (row.output - predictions[m]) ** 2
        if miss == miss and losses[m] < math.inf:
            losses[m] += (min(miss, 1e200) - losses[m]) / LOSS_MEMORY
    weigh_lag(state, unit)
    status = state.status[unit]
    status.usual_loss += (losses[SIMULATION] - status.usual_loss) / 500
    if _is_surprised(state, unit) and row.number >= status.may_hurry_from:
        row.alarm = min(row.alarm, row.number + HURRY)  # The plant may have changed.
    change = row.output - state.regressors[unit, 0, 1]
    in_use = features_in_use(state, unit)
    track_scales(plan, bank, unit, state.regressors[unit, 0][:in_use], change)
    for f in range(len(plan.filters)):
        own = plan.filters[f]
        if not (own.rests and row.skip == skips.IDLE):
            x = state.regressors[unit, int(own.observed)][:in_use]
            miss = (row.output - predictions[_best_member(losses, own)]) ** 2
            update_filter(plan, bank, unit, f, x, row.output - x[1], miss)


@inline
def _best_member(losses: Floats, own: Record) -> int:
    best = own.first
    for m in range(own.first, own.stop):
        best = m if losses[m] < losses[best] else best
    return best


@inline
def _observe(state: State, unit: int, row: Record) -> None:
    plan = state.fixed_plan
    x = state.regressors[unit, 1]
    status = state.status[unit]
    member = plan.members[_best_member(state.losses[unit], plan.filters[-1])]
    estimate = x[1] + expected_change(state.bank.weights[unit], member, x)
    estimate = min(max(estimate, status.lowest), status.highest)
    if row.seen and estimate == estimate:
        observed = row.output + (1 - OBSERVER_GAIN) * (estimate - row.output)
    else:
        observed = row.output
    advance(state.observer[unit], observed)
