"""Scores each member's forecasts: a frozen copy of it runs free beside the plant for a while."""

import math

from ..core.compiling import Floats, Record, subroutine
from ..core.vectors import copy
from .bank import expected_change
from .features import DEPTH, advance
from .state import SIMULATION, State, plausible, regressors, trial_memory


@subroutine
def step_free(state: State, unit: int, weights: Floats, member: Record) -> float:
    """A member's next output from the view, kept near what the plant has been seen to do."""
    x = state.scratch_x[: max(member.size, 2)]
    status = state.status[unit]
    regressors(state, unit, x)
    return plausible(status, x[1] + expected_change(weights, member, x))


@subroutine
def try_forecasts(state: State, unit: int, row: Record, driven: float, score: bool) -> None:
    plan = state.fixed_plan
    status = state.status[unit]
    load = state.simulation.load[unit]
    outputs, losses = state.trial_outputs[unit], state.trial_losses[unit]
    for m in range(len(outputs)):
        if losses[m] == math.inf:  # It rests.
            continue
        if m < len(plan.members):
            copy(outputs[m], state.scratch_view)
            prediction = step_free(state, unit, state.trial_weights[unit], plan.members[m])
        else:
            prediction = outputs[m, 0] + driven - (1 - load.decay) * status.trial_away
            status.trial_away *= load.decay
        advance(outputs[m], prediction)
        if score and row.sound_rows and prediction == prediction:
            losses[m] += ((row.output - prediction) ** 2 - losses[m]) / trial_memory(state)
    status.trials += 1
    if status.trials >= state.trial_rows or row.restarted:
        status.trials = 0
        status.trial_away = load.away
        outputs[SIMULATION, 0] = load.output
        copy(state.bank.weights[unit], state.trial_weights[unit])
        first = later = math.inf  # The least losses one row ahead, and over a trial.
        for m in range(len(plan.members) + load.sound):
            first = min(first, state.losses[unit, m])
            later = min(later, losses[m])
        status.bank_loss = later
        row.tried_leads = state.trial_rows
        row.error_growth = later / (first + 1e-100)
        for m in range(len(plan.members)):
            if plan.filters[plan.members[m].filter].observed:
                copy(state.observer[unit], outputs[m])
            else:
                copy(state.histories[unit][:DEPTH], outputs[m])
                advance(outputs[m], row.output)
