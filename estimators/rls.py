"""Recursive least squares, factored, with forgetting that cannot wind up."""

from typing import NamedTuple

import numpy as np

from .compiled import Floats, implements
from .interface import learn, predict
from .least_squares import set_prior, triangle, update_columns
from .options import Rls
from .vectors import dot

VAGUENESS = 1000.0
# The offset's prior is firmer: lacking other evidence, the plant was at rest in the first row.
OFFSET_VAGUENESS = 10.0


class State(NamedTuple):
    weights: Floats
    upper: Floats
    diagonal: Floats
    ceiling: Floats
    forgetting: float
    scratch_gain: Floats


def allocate(method: Rls, units: int, size: int) -> State:
    weights, diagonal, ceiling = (np.zeros((units, size)) for _ in range(3))
    diagonal[:, 0] = ceiling[:, 0] = OFFSET_VAGUENESS
    upper = np.zeros((units, triangle(size)))
    return State(weights, upper, diagonal, ceiling, float(method.forgetting), np.zeros(size))


@implements(predict)
def _predict(state: State, unit: int, x: Floats) -> float:
    return dot(x, state.weights[unit])


@implements(learn)
def _learn(state: State, unit: int, x: Floats, target: float) -> None:
    weights, gain = state.weights[unit], state.scratch_gain
    upper, diagonal, ceiling = state.upper[unit], state.diagonal[unit], state.ceiling[unit]
    error = target
    for j in range(len(x)):
        set_prior(diagonal, ceiling, j, x[j], VAGUENESS)
        error -= weights[j] * x[j]
    error /= update_columns(upper, diagonal, ceiling, x, state.forgetting, gain, 0, len(x), 1.0)
    for j in range(len(x)):
        weights[j] += gain[j] * error
