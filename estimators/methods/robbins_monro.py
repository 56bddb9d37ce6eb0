"""Stochastic approximation: gradient correction with the gain / (j + head_start)^power."""

from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats, implements
from ..core.vectors import dot
from ..online.interface import Regressors, Status, learn, predict, status
from ..options import RobbinsMonro
from .shared.correction import (
    Correction,
    aim,
    allocate_correction,
    correct,
    correction_status,
    is_due,
)


class State(NamedTuple):
    linear: Correction
    updates: Floats
    gain: float
    head_start: float
    power: float


def allocate(method: RobbinsMonro, units: int, regressors: Regressors) -> State:
    schedule = float(method.gain), float(method.head_start), float(method.power)
    return State(allocate_correction(method, units, regressors), np.zeros(units), *schedule)


@implements(predict)
def _predict(state: State, unit: int, x: Floats) -> float:
    return dot(x, state.linear.weights[unit])


@implements(learn)
def _learn(state: State, unit: int, x: Floats, target: float, variance: float) -> None:
    if is_due(state.linear, unit):
        error, energy, widened = aim(state.linear, unit, x, target)
        # The schedule starts again for a signal that first moves late; it would never be learnt.
        state.updates[unit] = 1 if widened else state.updates[unit] + 1
        rate = state.gain / (state.updates[unit] + state.head_start) ** state.power
        correct(state.linear, unit, x, error, min(rate, 1 / energy))  # More would overshoot.


@status.register
def _status(state: State, unit: int) -> Status:
    found = correction_status(state.linear, unit)
    if state.power == 1 and 0 < (speed := state.gain * found.get("excitation", 0)) < 0.5:
        found["converged"] = False
        found["warnings"].append(
            f"With `power` 1, the error falls at its full rate only for a `gain` above "
            f"{state.gain / (2 * speed):.3g}."
        )
    return found
