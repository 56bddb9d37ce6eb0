"""Stochastic approximation: gradient correction whose gain falls as gain / (j + delay)^power."""

from typing import NamedTuple

import numpy as np

from .compiled import Floats, implements
from .correction import Correction, aim, allocate_correction, correct
from .interface import learn, predict
from .options import RobbinsMonro
from .vectors import dot


class State(NamedTuple):
    linear: Correction
    updates: Floats
    gain: float
    delay: float
    power: float


def allocate(method: RobbinsMonro, units: int, size: int) -> State:
    schedule = float(method.gain), float(method.delay), float(method.power)
    return State(allocate_correction(units, size), np.zeros(units), *schedule)


@implements(predict)
def _predict(state: State, unit: int, x: Floats) -> float:
    return dot(x, state.linear.weights[unit])


@implements(learn)
def _learn(state: State, unit: int, x: Floats, target: float) -> None:
    error, energy, widened = aim(state.linear, unit, x, target)
    # The schedule starts again for a signal that first moves late; it would never be learnt.
    state.updates[unit] = 1 if widened else state.updates[unit] + 1
    rate = state.gain / (state.updates[unit] + state.delay) ** state.power
    correct(state.linear, unit, min(rate, 1 / energy) * error)  # More would overshoot the sample.
