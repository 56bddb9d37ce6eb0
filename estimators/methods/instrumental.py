"""Instrumental variables, by two-stage least squares on running sums.

Noise biases least squares because it is in the regressors too. The instruments are lags and
smoothed copies of signals that no noise reaches: the inputs, with the set point in place of the
first where there is one.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats, Integers, Record, implements, subroutine
from ..core.vectors import copy, dot, fill, is_finite, push
from ..online.interface import (
    Shape,
    Status,
    absorb,
    learn,
    predict,
    status,
    wrapper,
)
from ..options import Instrumental
from .shared.stability import is_stable
from .wrappers.lagged import Lagged, allocate_lagged

SMOOTHINGS = np.array([1 / 3, 1 / 9, 1 / 27, 1 / 81])
SOLVE_EVERY = 32  # Samples, after the first few hundred.
FALLBACK = 0.05  # Samples' worth of plain least squares, for what the instruments do not move.
LARGEST_POLE = 1.001  # An integrator's estimate lies on either side of 1.


class Sums(NamedTuple):
    weights: Floats
    products: Floats  # The lower triangle for instruments, regressors and target, in that order.
    instruments: Floats
    samples: Integers
    forgetting: float
    own: int
    scratch_row: Floats
    scratch_factor: Floats
    scratch_normal: Floats


@wrapper
class State(NamedTuple):
    lagged: Lagged
    lags: int  # Of each instrument.


def allocate(method: Instrumental, units: int, shape: Shape) -> State:
    size = method.weights_for(shape.inputs)
    lags = method.lags + method.own_lags
    count = 1 + shape.inputs * (lags + len(SMOOTHINGS))
    width = count + size + 1
    sums = Sums(
        np.zeros((units, size)),
        np.zeros((units, width, width)),
        np.ones((units, count)),
        np.zeros(units, np.int64),
        float(method.forgetting),
        method.own_lags,
        np.zeros(width),
        np.zeros((width, width)),
        np.zeros((size + 1, size + 1)),
    )
    return State(allocate_lagged(method, sums, units, shape.inputs), lags)


@implements(predict)
def _predict(state: Sums, unit: int, x: Floats) -> float:
    return dot(x, state.weights[unit])


@implements(learn)
def _learn(state: Sums, unit: int, x: Floats, target: float, variance: float) -> None:
    products, row = state.products[unit], state.scratch_row
    copy(state.instruments[unit], row)
    copy(x, row[state.instruments.shape[1] :])
    row[-1] = target
    for i in range(len(row)):
        line, value = products[i], row[i]
        for j in range(i + 1):
            line[j] = state.forgetting * line[j] + value * row[j]
    state.samples[unit] += 1
    if state.samples[unit] % min(1 + state.samples[unit] // 20, SOLVE_EVERY) == 0:
        _solve(state, unit)


@subroutine
def _factorise(matrix: Floats, columns: int, factor: Floats) -> None:
    """The first columns of Cholesky's factor. One that repeats the earlier ones is left at zero."""
    for j in range(columns):
        left = matrix[j, j] - dot(factor[j, :j], factor[j])
        scale = 1 / math.sqrt(left) if left > 1e-10 * matrix[j, j] + 1e-200 else 0.0
        for i in range(j, len(matrix)):
            factor[i, j] = (matrix[i, j] - dot(factor[j, :j], factor[i])) * scale


@subroutine
def _solve(state: Sums, unit: int) -> None:
    products = state.products[unit]
    factor = state.scratch_factor
    normal = state.scratch_normal
    count, size = state.instruments.shape[1], state.weights.shape[1]
    _factorise(products, count, factor)
    plain = FALLBACK / products[0, 0]
    for i in range(size + 1):
        for j in range(i + 1):
            explained = dot(factor[count + i, :count], factor[count + j])
            normal[i, j] = explained + plain * products[count + i, count + j]
    _factorise(normal, size, factor)
    weights = state.scratch_row[:size]
    for j in range(size - 1, -1, -1):
        left = factor[size, j]
        for i in range(j + 1, size):
            left -= factor[i, j] * weights[i]
        weights[j] = left / factor[j, j] if factor[j, j] > 0 else 0.0
    a = normal[0, : state.own]  # Back from the differences that lagged.py regresses on.
    for age in range(state.own):
        following = weights[2 + age] if age + 1 < state.own else 0.0
        a[age] = (weights[1 + age] if age else -1 - weights[1]) - following
    if is_stable(a, LARGEST_POLE, a) and is_finite(dot(weights, weights)):
        copy(weights, state.weights[unit])


@status.register
def _sums_status(state: Sums, unit: int) -> Status:
    return {"weights": state.weights[unit].copy()}


@implements(absorb)
def _absorb(state: State, unit: int, past: Floats, row: Record) -> None:
    instruments = state.lagged.regression.instruments[unit]
    each = state.lags + len(SMOOTHINGS)
    for i in range(len(past) - 1):
        own = instruments[1 + i * each : 1 + (i + 1) * each]
        value = past[1 + i, state.lagged.lags.delay]
        if i == 0 and abs(row.setpoint) < 1e30:
            value = row.setpoint
        if row.restarted:
            fill(own, value)
        push(own[: state.lags], value)
        for k in range(len(SMOOTHINGS)):
            own[state.lags + k] += SMOOTHINGS[k] * (value - own[state.lags + k])
    absorb(state.lagged, unit, past, row)
