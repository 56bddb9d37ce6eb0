"""Gradient correction with a normalised step: each sample removes a share of its own error.

A `step` of 1 is the optimal weight, which leaves no error on that sample.
"""

from typing import NamedTuple

from ..core.compiling import Floats, implements
from ..core.vectors import dot
from ..online.interface import Regressors, Status, learn, predict, status
from ..options import Gradient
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
    energy: Floats  # The mean of x' L x.
    step: float


def allocate(method: Gradient, units: int, regressors: Regressors) -> State:
    linear = allocate_correction(method, units, regressors)
    return State(linear, linear.moments.samples.copy(), float(method.step))


@implements(predict)
def _predict(state: State, unit: int, x: Floats) -> float:
    return dot(x, state.linear.weights[unit])


@implements(learn)
def _learn(state: State, unit: int, x: Floats, target: float, variance: float) -> None:
    if is_due(state.linear, unit):
        error, energy, _ = aim(state.linear, unit, x, target)
        rate = state.step / energy
        if len(state.linear.fixed_coupling):
            # A rate that follows each sample's noise would bring a bias back.
            state.energy[unit] += (energy - state.energy[unit]) / state.linear.moments.samples[unit]
            rate = min(state.step / state.energy[unit], 1 / energy)
        correct(state.linear, unit, x, error, rate)


@status.register
def _status(state: State, unit: int) -> Status:
    return correction_status(state.linear, unit)
