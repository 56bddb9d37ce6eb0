"""Runs the members forward, each on its own outputs, and weighs their paths."""

import math

from ..core.compiling import Floats, implements, subroutine
from ..core.vectors import copy, fill
from ..online.interface import simulate
from .bank import leverage
from .features import DEPTH, advance
from .mixture import OBSERVER_GAIN, State, look, step_free, twin_alone, twin_score
from .twin import run_twin

WARINESS = 0.5
FAVOUR = 0.8  # On a trusted twin's score: few trials can make a worse member look as good.
SHORTEST_REACH = 20  # Rows. The bank leads this far, or as far as its trials go.


@implements(simulate)
def _simulate(state: State, unit: int, past: Floats, plan: Floats, path: Floats) -> None:
    load, status, nudge = (
        state.twin.load[unit],
        state.status[unit],
        past[0, 0] - state.status[unit].last,
    )
    run_twin(state.twin, state.store, unit, past, plan, nudge, path)
    if status.off:
        fill(path, past[0, 0])
    elif not twin_alone(state, unit):
        # Beyond what its trials vouch for, the bank hands over to a trusted twin.
        reach = max(state.trial_rows, SHORTEST_REACH)
        handing_over = load.trusted and path[0] == path[0]
        rows = min(len(path), 3 * reach if handing_over else state.scratch_paths.shape[1])
        mixed = state.scratch_paths[0][:rows]
        _mix(state, unit, past, plan, nudge, path, mixed)
        for h in range(len(path)):
            if handing_over:
                share = min(max((3 * reach - h) / (2 * reach), 0.0), 1.0)
                path[h] += share * (mixed[h] - path[h]) if share else 0.0
            else:
                path[h] = mixed[min(h, rows - 1)]


@subroutine
def _mix(
    state: State, unit: int, past: Floats, plan: Floats, nudge: float, twin: Floats, mixed: Floats
) -> None:
    losses = state.trial_losses[unit] if state.trial_rows else state.losses[unit]
    count, path, first = len(losses) - 1, state.scratch_paths[1][: len(mixed)], 0
    for m in range(count):
        first = m if losses[m] < losses[first] else first
    fill(mixed, 0.0)
    total, least = 0.0, math.inf
    for turn in range(count + 1):
        m = (first + turn) % (count + 1)
        score = losses[m] + 1e-100
        if m == count and twin_score(state.twin.load[unit], score, twin[0]) < math.inf:
            copy(twin[: len(path)], path)
            score *= FAVOUR if state.twin.load[unit].trusted else 1.0
        elif m < count and score < 3 * least:  # Or its weight would be about a percent.
            score *= 1 + WARINESS * _run_member(state, unit, m, past, plan, nudge, path)
        else:
            continue
        weight, least = ((losses[first] + 1e-100) / score) ** 4, min(least, score)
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
    own, strangeness = state.fixed_plan.filters[member.filter], 0.0
    look(state, unit, past)
    if own.observed:
        copy(state.observer[unit], view)
        view[0] += OBSERVER_GAIN * nudge
    for h in range(len(path)):
        path[h] = step_free(state, unit, state.bank.weights[unit], member)
        if h == 0 or h == len(path) // 2 or h == len(path) - 1:
            strangeness += leverage(state.bank, unit, own, state.scratch_x[0], 0, member.size) / 3
        advance(view, path[h])
        for i in range(len(past) - 1):
            advance(view[(1 + i) * DEPTH :], plan[min(h, len(plan) - 1), i])
    return strangeness
