"""Lets the bank's rich members rest while a trusted model predicts as well as they do.

They cost nine tenths of a row. The plain members go on, and show when the model falls behind. A
member that rests has an infinite loss, so that no mixture gives it any weight.
"""

import math

from ..core.compiling import Floats, Record, inline, subroutine
from .state import ON_TRIAL, SIMULATION, State

LAG_MEMORY = 200  # Measurements.
LEVEL = 1.05  # Of the lag. By chance alone, the best of many members leads by a few percent.
BEHIND = 1.25  # Chance does not reach this.
LOOK = 100  # Rows between chances to retire. With one in each, rounding would pick the row.
LARGEST_LAG = 2.0  # So that one upset is soon forgotten.


@subroutine
def weigh_lag(state: State, unit: int) -> None:
    """Follows the simulation model's loss as a multiple of the best member's."""
    status = state.status[unit]
    lag = _lag_in(state.losses[unit])
    if state.trial_rows:
        lag = max(lag, _lag_in(state.trial_losses[unit]))
    status.lag += (lag - status.lag) / LAG_MEMORY


@inline
def _lag_in(losses: Floats) -> float:
    best = math.inf
    for m in range(len(losses) - 1):
        best = min(best, losses[m])
    own = losses[SIMULATION]
    return own / best if own < LARGEST_LAG * best else LARGEST_LAG


@inline
def retire_or_recall(state: State, unit: int, row: Record, is_surprised: bool) -> None:
    """Between a row's learning and the next prediction."""
    status = state.status[unit]
    may_rest = status.may_rest and not is_surprised
    if status.rests and not (may_rest and status.lag < BEHIND):
        _change_over(state, unit, status, False)
    elif may_rest and not status.rests and status.lag < LEVEL and row.number % LOOK == 0:
        _change_over(state, unit, status, True)


@subroutine
def _change_over(state: State, unit: int, status: Record, rests: bool) -> None:
    """A member that is recalled starts level with the plainer one before it."""
    plan = state.fixed_plan
    status.rests = rests
    for losses in (state.losses[unit], state.trial_losses[unit]):
        for m in range(len(plan.members)):
            if plan.members[m].size > plan.plain_features:
                losses[m] = math.inf if rests else losses[m - 1]
    if not rests:
        status.lag = ON_TRIAL
        status.trials = state.trial_rows  # Their free runs are out of date.
