"""Gradient correction with a normalised step: each sample removes a share of its own error."""

from typing import NamedTuple

from .compiled import Floats, implements
from .correction import Correction, aim, allocate_correction, correct
from .interface import learn, predict
from .options import Gradient
from .vectors import dot


class State(NamedTuple):
    linear: Correction
    step: float


def allocate(method: Gradient, units: int, size: int) -> State:
    return State(allocate_correction(units, size), float(method.step))


@implements(predict)
def _predict(state: State, unit: int, x: Floats) -> float:
    return dot(x, state.linear.weights[unit])


@implements(learn)
def _learn(state: State, unit: int, x: Floats, target: float) -> None:
    error, energy, _ = aim(state.linear, unit, x, target)
    correct(state.linear, unit, state.step * error / energy)
