"""What makes least squares general: basis functions, and whitening of correlated noise."""

import math
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np

from ...core.compiling import Floats, Integers, implements, inline
from ...online.interface import Regressors, Status, learn, predict, status, wrapper
from ...options import MOST_WEIGHTS, Rls


class Basis(NamedTuple):
    regression: Any
    fixed_terms: Integers  # Each is the product of the regressors in these places.
    scratch_x: Floats


@wrapper
class Whitened(NamedTuple):
    """Generalised least squares for noise whose correlation is r^|i-j|."""

    regression: Any
    previous: Floats  # The regressors, then the target.
    correlation: float
    scratch_x: Floats


def terms(method: Rls, regressors: Regressors) -> Integers:
    """The plain regressors come first. Place 0 holds 1, and pads a term of a lower degree."""
    size, degree = regressors.size, method.degree
    if method.basis == "products":
        if math.comb(size - 1 + degree, degree) > MOST_WEIGHTS + 1:
            raise ValueError(f"the basis may have {MOST_WEIGHTS} terms at most. Lower `degree`.")
        return np.array(list(combinations_with_replacement(range(size), degree)))
    powers = [(j, 1) for j in range(size)]
    powers += [(j, n) for n in range(2, degree + 1) for j in range(1 + regressors.own, size)]
    return np.array([[j] * n + [0] * (degree - n) for j, n in powers])


def allocate_basis(regression: Any, table: Integers) -> Basis:
    return Basis(regression, table, np.ones(len(table)))


def allocate_whitened(regression: Any, units: int, size: int, correlation: float) -> Whitened:
    return Whitened(regression, np.full((units, size + 1), np.nan), correlation, np.ones(size))


@inline
def _expand(state: Basis, x: Floats) -> None:
    for k in range(len(state.fixed_terms)):
        product = 1.0
        for factor in range(state.fixed_terms.shape[1]):
            product *= x[state.fixed_terms[k, factor]]
        state.scratch_x[k] = min(max(product, -1e60), 1e60)


@implements(predict)
def _predict(state: Basis, unit: int, x: Floats) -> float:
    _expand(state, x)
    return predict(state.regression, unit, state.scratch_x)


@implements(learn)
def _learn(state: Basis, unit: int, x: Floats, target: float, variance: float) -> None:
    _expand(state, x)
    learn(state.regression, unit, state.scratch_x, target, variance)


@status.register
def _status(state: Basis, unit: int) -> Status:
    return {"singular": status(state.regression, unit)["singular"]}


@implements(learn)
def _learn_whitened(state: Whitened, unit: int, x: Floats, target: float, variance: float) -> None:
    previous, r = state.previous[unit], state.correlation
    first, last = math.isnan(previous[0]), previous[-1]
    for j in range(len(x)):
        state.scratch_x[j], previous[j] = x[j] if first else x[j] - r * previous[j], x[j]
    previous[-1] = target
    if not first:
        target = target - r * last
        variance = variance * (1 - r * r)
    learn(state.regression, unit, state.scratch_x, target, variance)
