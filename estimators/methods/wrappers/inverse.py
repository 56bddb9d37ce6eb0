"""The inverse model: a second regression, in which the target and one regressor swap places."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.compiling import Floats, Records, implements, inline, records
from ...core.vectors import copy, is_finite
from ...online.interface import Regressors, Status, learn, predict, status, wrapper
from ...options import LaggedMethod

MEMORY = 200


@wrapper
class Invertible(NamedTuple):
    forward: Any
    inverse: Any
    scores: Records
    place: int  # Of the regressor: the newest value of the first input.
    scratch_x: Floats


def allocate_regression(method: LaggedMethod, units: int, regressors: Regressors) -> Any:
    forward = method.module.allocate(method, units, regressors)
    if not method.inverse:
        return forward
    inverse = method.module.allocate(method, units, regressors)
    scores = records(units, count=0, squared=0.0)
    return Invertible(forward, inverse, scores, 1 + regressors.own, np.ones(regressors.size))


@inline
def invert(state: Invertible, unit: int, x: Floats, target: float) -> float:
    """The value of that regressor which gives `target`, with the others as in `x`."""
    copy(x, state.scratch_x)
    state.scratch_x[state.place] = target
    return predict(state.inverse, unit, state.scratch_x)


@implements(learn)
def _learn(state: Invertible, unit: int, x: Floats, target: float, variance: float) -> None:
    score = state.scores[unit]
    error = x[state.place] - invert(state, unit, x, target)
    if is_finite(error):
        score.count += 1
        score.squared += (error**2 - score.squared) / min(1 + score.count / 4, MEMORY)
    learn(state.inverse, unit, state.scratch_x, x[state.place], variance)
    learn(state.forward, unit, x, target, variance)


@status.register
def _status(state: Invertible, unit: int) -> Status:
    score = state.scores[unit]
    error = math.sqrt(score["squared"]) if score["count"] else None
    return status(state.forward, unit) | {"inverse_error": error}
