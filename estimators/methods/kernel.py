"""Nadaraya-Watson regression over a sliding window, with a product of kernels.

The bandwidth is c * spread * n^(-1/(d+4)). Now and then a new sample is predicted with every
candidate c before it enters the window, and the candidate with the least error is used.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats, Integers, Singles, implements, subroutine
from ..core.moments import Moments, allocate_moments, count_sample, include, precision
from ..core.smoothing import PARABOLIC, SHAPES, closeness
from ..online.interface import Regressors, Status, learn, predict, status
from ..options import Kernel

CANDIDATES = np.geomspace(0.1, 5, 25)
TRIALS_PER_WINDOW = 40  # Keeps tuning at about the cost of one more prediction a sample.
TRIAL_MEMORY = 200


class State(NamedTuple):
    # The targets, then a row for each regressor, so that loops run along memory. Single precision
    # doubles their speed, and is ample for distances from the first sample.
    window: Singles
    moments: Moments
    losses: Floats
    choice: Integers
    shape: int
    scratch_weights: Singles


def allocate(method: Kernel, units: int, regressors: Regressors) -> State:
    size = regressors.size
    return State(
        window=np.zeros((units, size, method.window), np.float32),
        moments=allocate_moments(units, size),
        losses=np.zeros((units, len(CANDIDATES))),
        choice=np.full(units, len(CANDIDATES) - 1, np.int64),
        shape=SHAPES.index(method.shape),
        scratch_weights=np.zeros(method.window, np.float32),
    )


@subroutine
def smooth(state: State, unit: int, x: Floats, factor: float) -> float:
    """The weighted mean of the targets near `x`, or NaN where there are none."""
    window = state.window[unit]
    count = min(int(state.moments.samples[unit]), window.shape[1])
    weights = state.scratch_weights[:count]
    sharpness = float(count) ** (1 / (len(x) + 3)) / factor
    one, zero = np.float32(1), np.float32(0)
    for i in range(count):
        weights[i] = one
    for j in range(1, len(x)):
        inverse_variance = precision(state.moments.squares[unit, j], state.moments.samples[unit])
        scale = np.float32(sharpness * math.sqrt(inverse_variance))
        stored, here = window[j], np.float32(x[j])
        if state.shape == PARABOLIC:  # As a constant, so that the loop is vectorised.
            for i in range(count):
                weights[i] *= closeness(PARABOLIC, scale * (stored[i] - here))
        else:
            for i in range(count):
                weights[i] *= closeness(state.shape, scale * (stored[i] - here))
    targets, total, weighted = window[0], zero, zero
    for i in range(count):
        total += weights[i]
        weighted += weights[i] * targets[i]
    return float(weighted / total) if total > 1e-30 else math.nan


@subroutine
def _tune(state: State, unit: int, x: Floats, target: float, count: int) -> None:
    losses = state.losses[unit]
    mean = 0.0
    for i in range(count):
        mean += state.window[unit, 0, i] / count
    best = len(losses) - 1
    for c in range(len(losses) - 1, -1, -1):
        estimate = smooth(state, unit, x, CANDIDATES[c])
        error = target - (mean if math.isnan(estimate) else estimate)
        losses[c] += (error**2 - losses[c]) / TRIAL_MEMORY
        if losses[c] < losses[best] * (1 - 1e-4):  # A tie goes to the wider one, in any units.
            best = c
    state.choice[unit] = best


@implements(predict)
def _predict(state: State, unit: int, x: Floats) -> float:
    return smooth(state, unit, x, CANDIDATES[int(state.choice[unit])])


@implements(learn)
def _learn(state: State, unit: int, x: Floats, target: float, variance: float) -> None:
    window = state.window[unit]
    seen = int(state.moments.samples[unit])
    count = min(seen, window.shape[1])
    if seen and seen % (1 + count // TRIALS_PER_WINDOW) == 0:
        _tune(state, unit, x, target, count)
    place = seen % window.shape[1]
    window[0, place] = target
    mean, squares = state.moments.mean[unit], state.moments.squares[unit]
    share = count_sample(state.moments, unit)
    for j in range(1, len(x)):
        window[j, place] = x[j]
        mean[j], squares[j] = include(mean[j], squares[j], x[j], share)


@status.register
def _status(state: State, unit: int) -> Status:
    return {"bandwidth": float(CANDIDATES[state.choice[unit]])}
