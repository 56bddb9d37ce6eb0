"""A network with one hidden layer, on standardised signals, in the four forms of Narendra and
Parthasarathy. With Y for the earlier outputs and U for the inputs:

    1: a'Y + N(U)    2: N(Y) + b'U    3: N1(Y) + N2(U)    4: N(Y, U)

All four are one network with a linear bypass, in which some weights are held at zero.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats, implements, inline, subroutine
from ..core.least_squares import triangle, update_columns
from ..core.moments import Moments, allocate_moments, count_sample, include, precision
from ..core.vectors import copy, dot, fill, squash
from ..online.interface import Regressors, learn, predict
from ..options import MOST_WEIGHTS, Neural

BYPASS_RATE = 0.2  # Of the others' rate.
AVERAGED = 200  # Samples.
FURTHEST = 6.0  # Standard deviations. One sample from further out would wreck the weights.
KALMAN_PRIOR, BYPASS_PRIOR, KALMAN_FORGETTING = 0.3, 1000.0, 0.9995


class State(NamedTuple):
    # By regressor and hidden unit. Then, for each output, by hidden unit and by regressor.
    weights: Floats
    averaged: Floats  # It predicts with these: the last few samples jolt the weights.
    moves: Floats
    moments: Moments  # Of the regressors, then the targets.
    upper: Floats  # With `diagonal`, the factors for Kalman training. Otherwise empty.
    diagonal: Floats
    fixed_freedom: Floats  # By weight, its share of the rate.
    fixed_prior: Floats
    rate: float
    momentum: float
    scratch_z: Floats
    scratch_activity: Floats
    scratch_blame: Floats
    scratch_slopes: Floats
    scratch_gain: Floats
    scratch_outputs: Floats
    scratch_target: Floats


def allocate(method: Neural, units: int, regressors: Regressors, outputs: int = 1) -> State:
    size = regressors.size
    hidden = method.hidden
    rng = np.random.default_rng(method.seed)
    earlier = np.arange(size) <= regressors.own
    sides = {1: [~earlier], 2: [earlier], 3: [earlier, ~earlier], 4: [earlier | True]}[method.form]
    wired = np.repeat(np.array(sides).T, hidden, axis=1).astype(float)
    wired[0] = 1
    bypass = BYPASS_RATE * (1 - wired.max(axis=1))
    bypass[0], hidden = 1, wired.shape[1]
    # Smaller weights would leave the network stuck near a linear fit.
    fan_in = np.maximum(wired[1:].sum(axis=0), 1)
    inner = wired * np.where(fan_in <= 2, 2, 3 / fan_in) * rng.uniform(-1, 1, wired.shape)
    outer = np.c_[rng.uniform(-0.1, 0.1, (outputs, hidden)), np.zeros((outputs, size))]
    freedom = np.r_[wired.ravel(), np.tile(np.r_[np.ones(hidden), bypass], outputs)]
    count = len(freedom)
    factored = len(freedom) * (method.training == "kalman")
    if factored > 2 * MOST_WEIGHTS:
        raise ValueError(f"{factored} weights are too many for Kalman training. Lower `hidden`.")
    prior = KALMAN_PRIOR * (freedom > 0)
    if factored:  # From a linear model, the filter finds its way whatever the seed.
        outer[:] = 0
        prior[wired.size :].reshape(outputs, -1)[:, hidden:] = BYPASS_PRIOR
    weights = np.tile(np.r_[inner.ravel(), outer.ravel()], (units, 1))
    return State(
        weights,
        weights.copy(),
        np.zeros((units, count)),
        allocate_moments(units, size + outputs),
        np.zeros((units, triangle(factored))),
        np.tile(prior[:factored], (units, 1)),
        freedom,
        prior,
        float(method.rate),
        float(method.momentum),
        np.ones(size),
        np.zeros(hidden),
        np.zeros(hidden),
        np.zeros(count),
        np.zeros(count),
        np.zeros(outputs),
        np.zeros(1),
    )


@inline
def _standard(moments: Moments, unit: int, j: int, value: float) -> float:
    scale = math.sqrt(precision(moments.squares[unit, j], moments.samples[unit]))
    return min(max((value - moments.mean[unit, j]) * scale, -FURTHEST), FURTHEST)


@subroutine
def _forward(state: State, unit: int, x: Floats, weights: Floats) -> None:
    z, activity = state.scratch_z, state.scratch_activity
    hidden = len(activity)
    fill(activity, 0.0)
    for j in range(len(x)):
        z[j] = value = _standard(state.moments, unit, j, x[j]) if j else 1.0
        for i in range(hidden):
            activity[i] += weights[j * hidden + i] * value
    for i in range(hidden):
        activity[i] = squash(activity[i] / 2)
    for o in range(len(state.scratch_outputs)):
        own = weights[len(x) * hidden + o * (hidden + len(x)) :]
        state.scratch_outputs[o] = dot(activity, own) + dot(z, own[hidden:])


@subroutine
def _backward(state: State, unit: int, errors: Floats) -> None:
    """Sets each weight's slope of the outputs, summed with `errors` as factors."""
    weights = state.weights[unit]
    z = state.scratch_z
    activity = state.scratch_activity
    slopes = state.scratch_slopes
    blame = state.scratch_blame
    hidden = len(activity)
    fill(blame, 0.0)
    for o in range(len(errors)):
        first = len(z) * hidden + o * (hidden + len(z))
        for i in range(hidden):
            blame[i] += errors[o] * weights[first + i] * (1 - activity[i] ** 2) / 2
            slopes[first + i] = errors[o] * activity[i]
        for j in range(len(z)):
            slopes[first + hidden + j] = errors[o] * z[j]
    for j in range(len(z)):
        for i in range(hidden):
            slopes[j * hidden + i] = blame[i] * z[j]


@subroutine
def respond(state: State, unit: int, x: Floats) -> None:
    """Leaves the outputs, in the targets' units, in `scratch_outputs`."""
    _forward(state, unit, x, state.averaged[unit])
    moments, outputs = state.moments, state.scratch_outputs
    for o in range(len(outputs)):
        spread = math.sqrt(moments.squares[unit, len(x) + o] / max(moments.samples[unit], 1))
        outputs[o] = moments.mean[unit, len(x) + o] + spread * outputs[o]


@subroutine
def train(state: State, unit: int, x: Floats, targets: Floats) -> None:
    moments = state.moments
    weights = state.weights[unit]
    errors = state.scratch_outputs
    mean = moments.mean[unit]
    squares = moments.squares[unit]
    share = count_sample(moments, unit)
    for j in range(1, len(mean)):
        value = x[j] if j < len(x) else targets[j - len(x)]
        mean[j], squares[j] = include(mean[j], squares[j], value, share)
    if state.diagonal.shape[1]:
        for o in range(len(errors)):
            _filter(state, unit, x, o, _standard(moments, unit, len(x) + o, targets[o]))
        copy(weights, state.averaged[unit])
        return
    _forward(state, unit, x, weights)
    for o in range(len(errors)):
        error = _standard(moments, unit, len(x) + o, targets[o]) - errors[o]
        errors[o] = min(max(error, -FURTHEST), FURTHEST)
    _backward(state, unit, errors)
    moves = state.moves[unit]
    slopes = state.scratch_slopes
    freedom = state.fixed_freedom
    averaged = state.averaged[unit]
    share = 1 / min(1 + moments.samples[unit] / 50, AVERAGED)
    for k in range(len(weights)):
        moves[k] = state.rate * freedom[k] * slopes[k] + state.momentum * moves[k]
        moves[k] = moves[k] if abs(moves[k]) > 1e-100 else 0.0  # Subnormal numbers are slow.
        weights[k] += moves[k]
        averaged[k] += share * (weights[k] - averaged[k])


@subroutine
def _filter(state: State, unit: int, x: Floats, output: int, target: float) -> None:
    """The extended Kalman filter: least squares on the network's slopes."""
    weights = state.weights[unit]
    chosen = state.scratch_outputs
    gain = state.scratch_gain
    _forward(state, unit, x, weights)
    error = target - chosen[output]
    fill(chosen, 0.0)
    chosen[output] = 1.0
    _backward(state, unit, chosen)
    upper = state.upper[unit]
    diagonal = state.diagonal[unit]
    slopes = state.scratch_slopes
    error /= update_columns(
        upper, diagonal, state.fixed_prior, slopes, KALMAN_FORGETTING, gain, 0, len(gain), 1.0
    )
    for k in range(len(weights)):
        weights[k] += gain[k] * error


@implements(predict)
def _predict(state: State, unit: int, x: Floats) -> float:
    respond(state, unit, x)
    return state.scratch_outputs[0]


@implements(learn)
def _learn(state: State, unit: int, x: Floats, target: float, variance: float) -> None:
    state.scratch_target[0] = target
    train(state, unit, x, state.scratch_target)
