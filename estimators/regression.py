"""The regression methods on regressors of the caller's own, with no lags and no screening."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import state
from .arguments import as_rows
from .compiled import Floats, kernel
from .interface import learn, predict
from .options import LaggedMethod, method_named


class State(NamedTuple):
    regression: Any
    origin: Floats  # The first sample, target first. Working from it, an offset costs no digits.
    scratch_x: Floats


@kernel
def _run(model: State, rows: Floats, targets: Floats, predicted: Floats) -> None:
    x, origin = model.scratch_x, model.origin[0]
    for r in range(len(rows)):
        target, total = targets[r] if len(targets) else math.nan, 0.0
        for j in range(rows.shape[1]):
            x[1 + j] = rows[r, j] - origin[1 + j]
            total += abs(rows[r, j])
        predicted[r] = origin[0] + predict(model.regression, 0, x) if total < math.inf else math.nan
        if not total + abs(target) < math.inf:
            continue
        if math.isnan(origin[0]):
            origin[0] = target
            for j in range(rows.shape[1]):
                origin[1 + j], x[1 + j] = rows[r, j], 0.0
        learn(model.regression, 0, x, target - origin[0])


class Regression:
    """Learns a target from regressors in any units, with an offset, one sample after another.

    >>> x = np.random.default_rng(0).normal(size=(500, 2))
    >>> line = Regression("rls", regressors=2)
    >>> predicted = line.update(x, 5 + x @ [2, -1])
    >>> line.predict([1, 1]).round(2)
    array([6.])
    """

    def __init__(self, name: str, *, regressors: int, **options: Any) -> None:
        method = method_named(name, **options)
        if not isinstance(method, LaggedMethod) or "lags" in options or regressors < 1:
            raise ValueError("a Regression takes a regression method, no lags and 1+ regressors")
        size = 1 + regressors
        regression = method.module.allocate(method, 1, size)
        self._model = State(regression, np.full((1, size), np.nan), np.ones(size))
        self._regressors = regressors

    def update(self, regressors: ArrayLike, targets: ArrayLike) -> Floats:
        """Predicts each sample and then learns from it. One that is not finite is skipped."""
        rows = as_rows(regressors, self._regressors, "regressors")
        targets = as_rows(targets, 1, "targets").ravel()
        if len(rows) != len(targets):
            raise ValueError(f"{len(rows)} rows of regressors, but {len(targets)} targets")
        return self._run(rows, targets)

    def predict(self, regressors: ArrayLike) -> Floats:
        """NaN where the method has no estimate."""
        return self._run(as_rows(regressors, self._regressors, "regressors"), np.empty(0))

    def save(self) -> state.Saved:
        return state.save(dict(state.fields(self._model)), slice(None))

    def restore(self, saved: Mapping[str, Any]) -> None:
        state.restore(dict(state.fields(self._model)), slice(None), saved)

    def _run(self, rows: Floats, targets: Floats) -> Floats:
        predicted = np.empty(len(rows))
        _run(self._model, rows, targets, predicted)
        return predicted
