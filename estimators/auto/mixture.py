"""Weighs the members' predictions of the next row.

A member's weight falls steeply with its recent error, and with how unfamiliar the present is to it.
"""

import math

from ..core.compiling import Floats, Record, implements, inline
from ..online.interface import expect
from .bank import expected_change, is_untrained, leverage
from .free_runs import expect_free, runs_free
from .simulation_model import driven_change
from .state import SIMULATION, State, both_regressors, features_in_use, plausible

LEVERAGE_PENALTY = 0.25  # How much of a member's leverage counts as further error.


@inline
def simulation_alone(state: State, unit: int) -> bool:
    """Without recent measurements the bank has nothing to go on."""
    is_better = is_untrained(state.bank, unit) or state.simulation.load[unit].sound
    return state.status[unit].stale > 0 and is_better


@inline
def simulation_score(load: Record, loss: float, prediction: float) -> float:
    """Its losses were earned by earlier fits, so they vouch only for a sound one."""
    return loss + 1e-100 if load.sound and prediction == prediction else math.inf


@implements(expect)
def _expect(state: State, unit: int, past: Floats) -> float:
    plan = state.fixed_plan
    predictions = state.predictions[unit]
    scores = state.scratch_scores
    load, losses = state.simulation.load[unit], state.losses[unit]
    if state.status[unit].off:
        return past[0, 0]
    change = driven_change(state.simulation, state.store, unit, past, False)
    simulated = load.output + change - (1 - load.decay) * load.away
    predictions[SIMULATION] = simulated
    least = scores[SIMULATION] = simulation_score(load, losses[SIMULATION], simulated)
    both_regressors(state, unit, past)
    in_use = features_in_use(state, unit)
    for f in range(len(plan.filters)):
        own = plan.filters[f]
        x = state.regressors[unit, int(own.observed)]
        counted = 0  # The features whose leverage is in `unfamiliarity`.
        unfamiliarity = 0.0
        for m in range(own.first, own.stop):
            member = plan.members[m]
            scores[m] = math.inf
            if member.size > in_use:
                continue
            predictions[m] = x[1] + expected_change(state.bank.weights[unit], member, x)
            if losses[m] < 2 * least:  # Or its weight would be under half a percent.
                unfamiliarity += leverage(state.bank, unit, own, x, counted, member.size)
                counted = member.size
                scores[m] = (losses[m] + 1e-100) * (1 + LEVERAGE_PENALTY * unfamiliarity)
                least = min(least, scores[m])
    if runs_free(state, unit):
        return expect_free(state, unit, past, change)
    if simulation_alone(state, unit):
        return simulated if load.sound else plausible(state.status[unit], simulated)
    total = weighted = 0.0
    for m in range(len(scores)):
        weight = (least / scores[m]) ** 8
        if weight > 1e-4:
            total += weight
            weighted += weight * predictions[m]
    mixed = weighted / total if total else math.nan
    return plausible(state.status[unit], mixed) if state.status[unit].stale else mixed
