"""Runs the members forward, each on its own outputs, and weighs their paths."""

import math

from ..core.compiling import Floats, implements, subroutine
from ..core.vectors import copy, fill
from ..online.interface import simulate
from .bank import leverage
from .features import DEPTH, advance
from .mixture import simulation_alone, simulation_score
from .simulation_model import run_ahead
from .state import FAVOUR, OBSERVER_GAIN, State, bank_reach, bank_share, fill_view
from .trials import step_free

LEVERAGE_PENALTY = 0.5


@implements(simulate)
def _simulate(state: State, unit: int, past: Floats, plan: Floats, path: Floats) -> None:
    load, status = state.simulation.load[unit], state.status[unit]
    nudge = past[0, 0] - status.last
    run_ahead(state.simulation, state.store, unit, past, plan, nudge, path)
    if status.off:
        fill(path, past[0, 0])
    elif not simulation_alone(state, unit):
        handing_over = load.trusted and path[0] == path[0]
        rows = min(
            len(path), 3 * bank_reach(state) if handing_over else state.scratch_paths.shape[1]
        )
        mixed = state.scratch_paths[0][:rows]
        _mix(state, unit, past, plan, nudge, path, mixed)
        for h in range(len(path)):
            if handing_over:
                share = bank_share(state, h)
                path[h] += share * (mixed[h] - path[h]) if share else 0.0
            else:
                path[h] = mixed[min(h, rows - 1)]


@subroutine
def _mix(
    state: State,
    unit: int,
    past: Floats,
    plan: Floats,
    nudge: float,
    simulated: Floats,
    mixed: Floats,
) -> None:
    losses = state.trial_losses[unit] if state.trial_rows else state.losses[unit]
    count = len(losses) - 1  # Of the bank's members.
    path = state.scratch_paths[1][: len(mixed)]
    first = 0
    for m in range(count):
        first = m if losses[m] < losses[first] else first
    fill(mixed, 0.0)
    total = 0.0
    least = math.inf
    for turn in range(count + 1):
        m = (first + turn) % (count + 1)
        score = losses[m] + 1e-100
        if (
            m == count
            and simulation_score(state.simulation.load[unit], score, simulated[0]) < math.inf
        ):
            copy(simulated[: len(path)], path)
            score *= FAVOUR if state.simulation.load[unit].trusted else 1.0
        elif m < count and score < 3 * least:  # Or its weight would be about a percent.
            score *= 1 + LEVERAGE_PENALTY * _run_member(state, unit, m, past, plan, nudge, path)
        else:
            continue
        weight = ((losses[first] + 1e-100) / score) ** 4
        least = min(least, score)
        if weight > 0:
            total += weight
            for h in range(len(mixed)):
                mixed[h] += weight / total * (path[h] - mixed[h])
    if not total:
        fill(mixed, past[0, 0])


@subroutine
def _run_member(
    state: State, unit: int, m: int, past: Floats, plan: Floats, nudge: float, path: Floats
) -> float:
    """Returns its mean leverage at the start, the middle and the end."""
    member, view = state.fixed_plan.members[m], state.scratch_view
    own = state.fixed_plan.filters[member.filter]
    unfamiliarity = 0.0
    fill_view(state, unit, past)
    if own.observed:
        copy(state.observer[unit], view)
        view[0] += OBSERVER_GAIN * nudge
    for h in range(len(path)):
        path[h] = step_free(state, unit, state.bank.weights[unit], member)
        if h == 0 or h == len(path) // 2 or h == len(path) - 1:
            unfamiliarity += leverage(state.bank, unit, own, state.scratch_x, 0, member.size) / 3
        advance(view, path[h])
        for i in range(len(past) - 1):
            advance(view[(1 + i) * DEPTH :], plan[min(h, len(plan) - 1), i])
    return unfamiliarity
