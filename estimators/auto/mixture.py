"""Takes each row into the bank, the twin and the record, and weighs their predictions.

A member's weight falls steeply with its recent error, and with how unfamiliar the present is to it.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core import skips
from ..core.compiling import Floats, Record, Records, implements, inline, records, subroutine
from ..core.vectors import copy, fill
from ..identification.record import MISSING_INPUTS, Store, allocate_store, append
from ..online.interface import Shape, absorb, expect
from .bank import Bank, Plan, allocate_bank, claim, leverage, note_scales, plan_bank, teach
from .features import DEPTH, LAGS, advance, evaluate
from .twin import Twin, allocate_twin, come_to_rest, driven_change, follow

LOSS_MEMORY = 40
WARINESS = 0.25  # How much of a member's leverage counts as further error.
# The observed filter regresses on an estimate of the output that heeds this share of each
# measurement. So it learns what the inputs alone do, and forecasts well through noise.
OBSERVER_GAIN = 0.2
LONGEST_TRIAL = 100  # Rows.
SOUND_ROWS = 3
HURRY = 100  # Rows from a run of surprises to a review.


class State(NamedTuple):
    fixed_plan: Plan
    bank: Bank
    twin: Twin
    store: Store
    status: Records
    histories: Floats  # A view as it stood before the newest row.
    observer: Floats  # The observed filter's own part of a view.
    guesses: Floats  # By member, with the twin last, like the next two.
    losses: Floats
    # With a horizon, frozen copies of the members run free for a while, to score their forecasts.
    trial_losses: Floats
    trial_weights: Floats
    trial_outputs: Floats
    trial_rows: int
    scratch_view: Floats
    scratch_x: Floats
    scratch_scores: Floats
    scratch_paths: Floats


def allocate(units: int, shape: Shape) -> State:
    plan = plan_bank(shape.inputs)
    bank, members = allocate_bank(plan, units), len(plan.members) + 1
    view = np.zeros((1 + shape.inputs) * DEPTH + 2)
    view[-1] = 1
    return State(
        plan,
        bank,
        allocate_twin(units, shape.inputs),
        allocate_store(units, shape.inputs),
        records(
            units,
            rusty=0,
            off=False,
            usual_loss=0.0,
            may_hurry_from=2**62,
            trials=0,
            trial_away=0.0,
            lowest=0.0,
            highest=0.0,
            last=0.0,
        ),
        histories=np.zeros((units, len(view) - 2)),
        observer=np.zeros((units, DEPTH)),
        guesses=np.zeros((units, members)),
        losses=np.zeros((units, members)),
        trial_losses=np.zeros((units, members)),
        trial_weights=np.zeros_like(bank.weights),
        trial_outputs=np.zeros((units, members, DEPTH)),
        trial_rows=min(shape.horizon, LONGEST_TRIAL) if shape.horizon > 1 else 0,
        scratch_view=view,
        scratch_x=np.zeros((2, len(plan.features.expected))),
        scratch_scores=np.zeros(members),
        scratch_paths=np.zeros((3, 3 * LONGEST_TRIAL + 1000)),
    )


@subroutine
def look(state: State, unit: int, past: Floats) -> None:
    """Fills the view, with the measured output."""
    view = state.scratch_view
    copy(state.histories[unit], view)
    for signal in range(len(past)):
        advance(view[signal * DEPTH :], past[signal, 0])


@subroutine
def regressors(state: State, unit: int, x: Floats) -> None:
    evaluate(state.fixed_plan.features, state.scratch_view, state.bank.variances[unit], x)


@inline
def _both_regressors(state: State, unit: int) -> None:
    regressors(state, unit, state.scratch_x[0])
    copy(state.observer[unit], state.scratch_view)
    regressors(state, unit, state.scratch_x[1][: state.fixed_plan.filters[-1].size])


@inline
def twin_alone(state: State, unit: int) -> bool:
    """Without recent measurements the bank has nothing to go on."""
    untaught = state.bank.status[unit].lessons < 20
    return state.status[unit].rusty > 0 and (untaught or state.twin.load[unit].responds)


@inline
def twin_score(load: Record, loss: float, guess: float) -> float:
    """Its losses were earned by earlier fits, so they vouch only for a sound one."""
    return loss + 1e-100 if load.sound and guess == guess else math.inf


@implements(expect)
def _expect(state: State, unit: int, past: Floats) -> float:
    plan, guesses, scores = state.fixed_plan, state.guesses[unit], state.scratch_scores
    load, losses = state.twin.load[unit], state.losses[unit]
    if state.status[unit].off:
        return past[0, 0]
    change = driven_change(state.twin, state.store, unit, past, False)
    guesses[-1] = load.output + change - (1 - load.decay) * load.away
    least = scores[-1] = twin_score(load, losses[-1], guesses[-1])
    look(state, unit, past)
    _both_regressors(state, unit)
    for f in range(len(plan.filters)):
        own, done, strangeness = plan.filters[f], 0, 0.0
        x = state.scratch_x[int(own.observed)]
        for m in range(own.first, own.stop):
            member = plan.members[m]
            guesses[m], scores[m] = x[1] + claim(state.bank.weights[unit], member, x), math.inf
            if losses[m] < 2 * least:  # Or its weight would be under half a percent.
                strangeness += leverage(state.bank, unit, own, x, done, member.size)
                done, scores[m] = member.size, (losses[m] + 1e-100) * (1 + WARINESS * strangeness)
                least = min(least, scores[m])
    if twin_alone(state, unit):
        return guesses[-1] if load.sound else _plausible(state.status[unit], guesses[-1])
    total = weighted = 0.0
    for m in range(len(scores)):
        weight = (least / scores[m]) ** 8
        if weight > 1e-4:
            total, weighted = total + weight, weighted + weight * guesses[m]
    return weighted / total if total else math.nan


@implements(absorb)
def _absorb(state: State, unit: int, past: Floats, row: Record) -> None:
    status, history = state.status[unit], state.histories[unit]
    if row.restarted:
        for signal in range(len(past)):
            fill(history[signal * DEPTH : (signal + 1) * DEPTH], past[signal, 0])
        fill(state.observer[unit], past[0, 0])
    status.off = row.skip == skips.DISABLED
    twin_change = 0.0
    if not status.off and row.inputs_missed <= MISSING_INPUTS:
        if row.tick != state.store.status[unit].tick + 1:
            come_to_rest(state.twin, unit)
            state.store.status[unit].unbroken_from = state.store.status[unit].count
        twin_change = driven_change(state.twin, state.store, unit, past, True)
        follow(state.twin.load[unit], twin_change, row.output if row.seen else math.nan)
        append(state.store, unit, past, row)
    blind = state.twin.load[unit].blind
    status.rusty = LAGS if blind >= SOUND_ROWS else max(status.rusty - row.seen, 0)
    if row.seen:
        status.lowest = min(status.lowest, row.output)
        status.highest = max(status.highest, row.output)
    status.last = row.output

    look(state, unit, past)
    copy(state.scratch_view[: len(history)], history)
    _both_regressors(state, unit)
    believed = row.skip == skips.LEARNT or row.skip == skips.IDLE
    if believed and row.sound_rows >= SOUND_ROWS:
        _learn(state, unit, row)
    _observe(state, unit, row)
    if state.trial_rows:
        _try_forecasts(state, unit, row, twin_change, believed)


@subroutine
def _learn(state: State, unit: int, row: Record) -> None:
    plan, bank, losses, guesses = (
        state.fixed_plan,
        state.bank,
        state.losses[unit],
        state.guesses[unit],
    )
    for m in range(len(losses)):
        miss = (row.output - guesses[m]) ** 2
        losses[m] += (min(miss, 1e200) - losses[m]) / LOSS_MEMORY if miss == miss else 0.0
    status = state.status[unit]
    status.usual_loss += (losses[-1] - status.usual_loss) / 500
    if losses[-1] > 2 * status.usual_loss and row.number >= status.may_hurry_from:
        row.alarm = min(row.alarm, row.number + HURRY)  # The plant may have changed.
    note_scales(plan, bank, unit, state.scratch_x[0], row.output - state.scratch_x[0, 1])
    for f in range(len(plan.filters)):
        own = plan.filters[f]
        if not (own.rests and row.skip == skips.IDLE):
            x, best = state.scratch_x[int(own.observed)], _best_member(losses, own)
            teach(plan, bank, unit, f, x, row.output - x[1], (row.output - guesses[best]) ** 2)


@inline
def _best_member(losses: Floats, own: Record) -> int:
    best = own.first
    for m in range(own.first, own.stop):
        best = m if losses[m] < losses[best] else best
    return best


@inline
def _observe(state: State, unit: int, row: Record) -> None:
    plan, x, status = state.fixed_plan, state.scratch_x[1], state.status[unit]
    member = plan.members[_best_member(state.losses[unit], plan.filters[-1])]
    estimate = x[1] + claim(state.bank.weights[unit], member, x)
    estimate = min(max(estimate, status.lowest), status.highest)
    heed = OBSERVER_GAIN if row.seen and estimate == estimate else 1.0
    advance(
        state.observer[unit],
        row.output + (1 - heed) * (estimate - row.output) if heed < 1 else row.output,
    )


@subroutine
def step_free(state: State, unit: int, weights: Floats, member: Record) -> float:
    """A member's next output from the view, kept near what the plant has been seen to do."""
    x, status = state.scratch_x[0][: max(member.size, 2)], state.status[unit]
    regressors(state, unit, x)
    return _plausible(status, x[1] + claim(weights, member, x))


@inline
def _plausible(status: Record, output: float) -> float:
    margin = (status.highest - status.lowest) / 2
    return min(max(output, status.lowest - margin), status.highest + margin)


@subroutine
def _try_forecasts(state: State, unit: int, row: Record, twin_change: float, score: bool) -> None:
    plan, status, load = state.fixed_plan, state.status[unit], state.twin.load[unit]
    outputs, losses = state.trial_outputs[unit], state.trial_losses[unit]
    for m in range(len(outputs)):
        if m < len(plan.members):
            copy(outputs[m], state.scratch_view)
            guess = step_free(state, unit, state.trial_weights[unit], plan.members[m])
        else:
            guess = outputs[m, 0] + twin_change - (1 - load.decay) * status.trial_away
            status.trial_away *= load.decay
        advance(outputs[m], guess)
        if score and row.sound_rows and guess == guess:
            losses[m] += ((row.output - guess) ** 2 - losses[m]) / max(100, 5 * state.trial_rows)
    status.trials += 1
    if status.trials >= state.trial_rows or row.restarted:
        status.trials, status.trial_away, outputs[-1, 0] = 0, load.away, load.output
        copy(state.bank.weights[unit], state.trial_weights[unit])
        first, later = math.inf, math.inf
        for m in range(len(plan.members) + load.sound):
            first, later = min(first, state.losses[unit, m]), min(later, losses[m])
        row.tried_leads, row.error_growth = state.trial_rows, later / (first + 1e-100)
        for m in range(len(plan.members)):
            if plan.filters[plan.members[m].filter].observed:
                copy(state.observer[unit], outputs[m])
            else:
                copy(state.histories[unit][:DEPTH], outputs[m])
                advance(outputs[m], row.output)
