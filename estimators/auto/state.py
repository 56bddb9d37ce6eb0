"""What `auto` keeps, and the regressors that its members read from it.

The members are the bank's regressions, and last of all the simulation model.
"""

from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats, Record, Records, inline, records, subroutine
from ..core.vectors import copy
from ..identification.record import Store, allocate_store
from ..online.interface import Shape
from ..online.stream import NEVER
from ..soft_sensor.state import SoftSensor, allocate_soft_sensor
from .bank import Bank, Plan, allocate_bank, plan_bank
from .contradiction import watches
from .features import DEPTH, advance, evaluate
from .simulation_model import SimulationModel, allocate_simulation

SIMULATION = -1  # Its place among the members.
# The observed filter regresses on an estimate of the output that takes this share of each
# measurement. So it learns what the inputs alone do, and forecasts well through noise.
OBSERVER_GAIN = 0.2
FAVOUR = (
    0.8  # On a fitted model's score in trials: among many members, one looks as good by chance.
)
LONGEST_TRIAL = 100  # Rows.
ON_TRIAL = 1.3  # The lag that a model starts with, so that it takes some 350 rows to draw level.
SHORTEST_REACH = 20  # Rows. The bank leads a forecast this far, or as far as its trials go.


class State(NamedTuple):
    fixed_plan: Plan
    bank: Bank
    simulation: SimulationModel
    soft_sensor: SoftSensor
    watch: Records
    store: Store
    status: Records
    histories: Floats  # A view as it stood before the newest row.
    observer: Floats  # The observed filter's own part of a view.
    regressors: Floats  # For the coming row: from the measured output, and from the observer's.
    regressed_from: Floats  # The newest values that they rest on.
    predictions: Floats  # By member, like the next two.
    losses: Floats
    # With a horizon, frozen copies of the members run free for a while, to score their forecasts.
    trial_losses: Floats
    trial_weights: Floats
    trial_outputs: Floats
    trial_rows: int
    scratch_inputs: Floats
    scratch_view: Floats
    scratch_x: Floats
    scratch_scores: Floats
    scratch_paths: Floats


def allocate(units: int, shape: Shape) -> State:
    plan = plan_bank(shape.inputs)
    bank = allocate_bank(plan, units)
    members = len(plan.members) + 1
    view = np.zeros((1 + shape.inputs) * DEPTH + 2)
    view[-1] = 1
    return State(
        plan,
        bank,
        allocate_simulation(units, shape.inputs),
        allocate_soft_sensor(units, shape.inputs),
        watches(units),
        allocate_store(units, shape.inputs),
        records(
            units,
            stale=0,  # Measurements until the bank has a whole history again.
            off=False,  # The model is disabled.
            usual_loss=0.0,
            may_hurry_from=NEVER,  # The row from which surprises may bring a review forward.
            has_news=False,  # A measurement has come since the last review was frozen.
            free_share=0.0,  # Of the recent rows, those in which the bank was stale.
            needs_soft_sensor=False,  # At some time since then.
            fits_soft_sensor=False,  # That review does.
            may_ask=False,  # A need may bring a review forward.
            free_width=0.0,  # Half the interval of the soft sensor's last prediction.
            may_rest=False,  # The last review has found a plain model, and trusts it.
            rests=False,  # The bank's rich members do.
            lag=ON_TRIAL,  # The simulation model's loss, as a multiple of the best member's.
            passes=0,  # Reviews that were passed over since the last.
            trials=0,  # Rows of the present trial.
            trial_away=0.0,
            trial_quick=0.0,  # The soft sensor's loads in that trial.
            trial_slow=0.0,
            soft_loss=0.0,  # In trials, or 0.
            bank_loss=0.0,  # The least of the other members'.
            lowest=0.0,
            highest=0.0,
            last=0.0,
        ),
        histories=np.zeros((units, len(view) - 2)),
        observer=np.zeros((units, DEPTH)),
        regressors=np.zeros((units, 2, len(plan.features.expected))),
        regressed_from=np.full((units, 1 + shape.inputs), np.nan),
        predictions=np.zeros((units, members)),
        losses=np.zeros((units, members)),
        trial_losses=np.zeros((units, members)),
        trial_weights=np.zeros_like(bank.weights),
        trial_outputs=np.zeros((units, members, DEPTH)),
        trial_rows=min(shape.horizon, LONGEST_TRIAL) if shape.horizon > 1 else 0,
        scratch_inputs=np.zeros(shape.inputs),
        scratch_view=view,
        scratch_x=np.zeros(len(plan.features.expected)),
        scratch_scores=np.zeros(members),
        scratch_paths=np.zeros((3, 3 * LONGEST_TRIAL + 1000)),
    )


@inline
def features_in_use(state: State, unit: int) -> int:
    return state.fixed_plan.plain_features if state.status[unit].rests else len(state.scratch_x)


@subroutine
def fill_view(state: State, unit: int, past: Floats) -> None:
    """Fills the view, with the measured output."""
    view = state.scratch_view
    copy(state.histories[unit], view)
    for signal in range(len(past)):
        advance(view[signal * DEPTH :], past[signal, 0])


@subroutine
def regressors(state: State, unit: int, x: Floats) -> None:
    evaluate(state.fixed_plan.features, state.scratch_view, state.bank.variances[unit], x)


@subroutine
def both_regressors(state: State, unit: int, past: Floats) -> None:
    fill_view(state, unit, past)
    count = features_in_use(state, unit)
    regressors(state, unit, state.regressors[unit, 0][:count])
    copy(state.observer[unit], state.scratch_view)
    regressors(
        state, unit, state.regressors[unit, 1][: min(count, state.fixed_plan.filters[-1].size)]
    )
    for signal in range(len(past)):
        state.regressed_from[unit, signal] = past[signal, 0]


@inline
def has_regressors(state: State, unit: int, past: Floats) -> bool:
    """Those of the prediction still hold, unless screening has since revised the past."""
    is_same = True
    for signal in range(len(past)):
        is_same &= state.regressed_from[unit, signal] == past[signal, 0]
    return is_same


@inline
def trial_memory(state: State) -> int:
    """Rows."""
    return max(100, 5 * state.trial_rows)


@inline
def bank_reach(state: State) -> int:
    return max(state.trial_rows, SHORTEST_REACH)


@inline
def bank_share(state: State, lead: int) -> float:
    """In a forecast. Beyond what its trials vouch for, the bank hands over."""
    reach = bank_reach(state)
    return min(max((3 * reach - lead) / (2 * reach), 0.0), 1.0)


@inline
def plausible(status: Record, output: float) -> float:
    """Kept near what the plant has been seen to do."""
    margin = (status.highest - status.lowest) / 2
    return min(max(output, status.lowest - margin), status.highest + margin)
