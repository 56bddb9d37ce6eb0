"""A Hopfield network whose energy is the squared error, so that it comes to rest at least squares.

Its connections are -R = -mean(x x'), and its biases r = mean(x z). Each neuron's output,
beta tanh(p), is one weight. When `scaled`, R and r are those of the standardised signals.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats, implements
from ..core.vectors import dot, squash
from ..online.interface import Regressors, Status, learn, predict, status
from ..options import Hopfield

SATURATED = 0.99  # Of beta.
DEEPEST = 4.0  # A potential goes no further, so that a saturated neuron can return.


class State(NamedTuple):
    weights: Floats
    potentials: Floats
    products: Floats  # R, with r and the target's own mean square as a last row.
    means: Floats
    samples: Floats
    least_share: float
    beta: float
    iterations: int
    scaled: bool
    scratch: Floats


def allocate(method: Hopfield, units: int, regressors: Regressors) -> State:
    size = regressors.size
    return State(
        np.zeros((units, size)),
        np.zeros((units, size)),
        np.zeros((units, size + 1, size + 1)),
        np.zeros((units, size + 1)),
        np.zeros(units),
        1.0 - method.forgetting,
        float(method.beta),
        method.iterations,
        method.scaled,
        np.zeros((4, size + 1)),
    )


@implements(predict)
def _predict(state: State, unit: int, x: Floats) -> float:
    return dot(x, state.weights[unit])


@implements(learn)
def _learn(state: State, unit: int, x: Floats, target: float, variance: float) -> None:
    weights = state.weights[unit]
    potentials = state.potentials[unit]
    products = state.products[unit]
    means, size = state.means[unit], len(x)
    away = state.scratch[0]
    outputs = state.scratch[1]
    rates = state.scratch[2]
    pulls = state.scratch[3]
    state.samples[unit] += 1
    share = max(1 / state.samples[unit], state.least_share)
    for j in range(size + 1):
        away[j] = (x[j] if j < size else target) - means[j]
        means[j] += share * away[j] if state.scaled else 0.0
    novelty = share * (1 - share) if state.scaled else share
    for i in range(size + 1):
        for j in range(size + 1):
            products[i, j] = (1 - share) * products[i, j] + novelty * away[i] * away[j]

    trace = 1e-12
    spread = math.sqrt(products[size, size]) + 1e-150
    for j in range(size):
        outputs[j], rates[j], power = state.beta, 1.0, products[j, j]
        if state.scaled:
            scale = 1 / math.sqrt(power) if power > 1e-200 else 0.0
            outputs[j] = state.beta * spread * scale
            rates[j] = scale / spread
            power = scale > 0
        trace += power
        weights[j] = outputs[j] * squash(potentials[j])
    pace = 1 / (state.beta * trace)
    for _ in range(state.iterations):
        for j in range(size):
            pulls[j] = products[size, j]
        for i in range(size):
            weight = weights[i]
            for j in range(size):
                pulls[j] -= products[i, j] * weight
        for j in range(size):
            potentials[j] = min(max(potentials[j] + pace * rates[j] * pulls[j], -DEEPEST), DEEPEST)
            weights[j] = outputs[j] * squash(potentials[j])
    if state.scaled:
        weights[0] = means[size] - dot(weights[1:], means[1:])


@status.register
def _status(state: State, unit: int) -> Status:
    saturated = bool(np.abs(np.tanh(state.potentials[unit])).max() > SATURATED)
    warnings = ["A weight is stuck at its bound. Raise `beta`."] * saturated
    return {"weights": state.weights[unit].copy(), "saturated": saturated, "warnings": warnings}
