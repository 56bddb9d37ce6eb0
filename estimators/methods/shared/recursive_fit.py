"""Recursive least squares, factored, with forgetting that cannot wind up, or a sliding window."""

from typing import Any, NamedTuple

import numpy as np

from ...core.compiling import Floats, Integers, implements, inline, subroutine
from ...core.least_squares import set_prior, triangle, update_columns
from ...core.vectors import copy, dot, fill, is_finite
from ...online.interface import Status, learn, predict, status, wrapper

# The offset's prior is firmer: lacking other evidence, the plant was at rest in the first row.
OFFSET_VAGUENESS = 0.01
UNDETERMINED = 0.5  # Of a weight's prior variance, left after all samples.


class State(NamedTuple):
    weights: Floats
    upper: Floats
    diagonal: Floats
    ceiling: Floats
    forgetting: float
    vagueness: float
    scratch_gain: Floats


@wrapper
class Sliding(NamedTuple):
    """Takes the oldest sample out as a new one comes.

    Taking out lets rounding errors grow, so once in each window a fresh fit takes over.
    """

    fit: State
    fresh: State
    samples: Floats  # By unit and place: the regressors, the target and its variance.
    seen: Integers


def allocate_fit(
    units: int, size: int, forgetting: float, vagueness: float, window: int | None = None
) -> Any:
    if window:
        fit, fresh = (allocate_fit(units, size, 1, vagueness) for _ in range(2))
        return Sliding(fit, fresh, np.zeros((units, window, size + 2)), np.zeros(units, np.int64))
    weights, diagonal, ceiling = (np.zeros((units, size)) for _ in range(3))
    diagonal[:, 0] = ceiling[:, 0] = OFFSET_VAGUENESS * vagueness
    upper = np.zeros((units, triangle(size)))
    settings = (float(forgetting), float(vagueness))
    return State(weights, upper, diagonal, ceiling, *settings, np.zeros(size))


@inline
def aim(state: State, unit: int, x: Floats, forgetting: float, variance: float) -> float:
    """Takes `x` into the factors. The weights are to move by `scratch_gain` error / result."""
    upper = state.upper[unit]
    diagonal = state.diagonal[unit]
    ceiling = state.ceiling[unit]
    vagueness = state.vagueness * abs(variance)
    for j in range(len(x)):
        set_prior(diagonal, ceiling, j, x[j], vagueness)
    gain = state.scratch_gain
    return update_columns(upper, diagonal, ceiling, x, forgetting, gain, 0, len(x), variance)


@implements(predict)
def _predict(state: State, unit: int, x: Floats) -> float:
    return dot(x, state.weights[unit])


@implements(learn)
def _learn(state: State, unit: int, x: Floats, target: float, variance: float) -> None:
    weights = state.weights[unit]
    error = (target - dot(x, weights)) / aim(state, unit, x, state.forgetting, variance)
    for j in range(len(x)):
        weights[j] += state.scratch_gain[j] * error


@status.register
def _status(state: State, unit: int) -> Status:
    """Singular: the regressors are dependent, or there are fewer samples than weights."""
    left = state.diagonal[unit] >= UNDETERMINED * state.ceiling[unit]
    return {"weights": state.weights[unit].copy(), "singular": bool(left[1:].any())}


@subroutine
def _include(state: State, unit: int, x: Floats, target: float, variance: float) -> None:
    learn(state, unit, x, target, variance)


@implements(learn)
def _learn_sliding(state: Sliding, unit: int, x: Floats, target: float, variance: float) -> None:
    fit, fresh, window = state.fit, state.fresh, state.samples.shape[1]
    oldest = state.samples[unit, state.seen[unit] % window]
    _include(fit, unit, x, target, variance)
    _include(fresh, unit, x, target, variance)
    if state.seen[unit] >= window:
        _include(fit, unit, oldest[:-2], oldest[-2], -oldest[-1])
    copy(x, oldest)
    oldest[-2], oldest[-1] = target, variance
    state.seen[unit] += 1
    sound = is_finite(dot(x, fit.weights[unit]))
    for j in range(len(x)):
        sound &= fit.diagonal[unit, j] >= 0
    if state.seen[unit] % window == 0 or not sound:
        for source, copied in (
            (fresh.weights, fit.weights),
            (fresh.upper, fit.upper),
            (fresh.diagonal, fit.diagonal),
        ):
            copy(source[unit], copied[unit])
    if state.seen[unit] % window == 0:
        fill(fresh.weights[unit], 0.0)
        fill(fresh.upper[unit], 0.0)
        copy(fresh.ceiling[unit], fresh.diagonal[unit])
    elif not sound:  # The older samples are out already.
        for place in range(state.seen[unit] % window, window):
            fill(state.samples[unit, place, :-1], 0.0)
