"""The regression methods on regressors of the caller's own, with no lags and no screening."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .core import state
from .core.arguments import as_rows
from .core.compiling import Floats, kernel
from .methods.wrappers.inverse import allocate_regression
from .online.interface import Regressors, Status, learn, predict, status
from .options import LaggedMethod, Rls, method_named

NOTHING = np.empty(0)
DYNAMIC = {"lags", "delay", "detrend", "filter", "evidence", "error", "output_limits", "wanted"}


class State(NamedTuple):
    regression: Any
    origin: Floats  # The first sample, target first. Working from it, an offset costs no digits.
    scratch_x: Floats


@kernel
def _run(model: State, rows: Floats, targets: Floats, variances: Floats, predicted: Floats) -> None:
    x, origin = model.scratch_x, model.origin[0]
    for r in range(len(rows)):
        target = targets[r] if len(targets) else math.nan
        total = 0.0
        variance = variances[r] if len(variances) else 1.0
        for j in range(rows.shape[1]):
            x[1 + j] = rows[r, j] - origin[1 + j]
            total += abs(rows[r, j])
        predicted[r] = origin[0] + predict(model.regression, 0, x) if total < math.inf else math.nan
        if not total + abs(target) + variance < math.inf:
            continue
        if math.isnan(origin[0]):
            origin[0] = target
            for j in range(rows.shape[1]):
                origin[1 + j] = rows[r, j]
                x[1 + j] = 0.0
        learn(model.regression, 0, x, target - origin[0], variance)


def plain_method(name: str, regressors: int, options: dict[str, Any]) -> tuple[Any, Regressors]:
    """`output_lags` says how many of the regressors, from the first, are earlier outputs."""
    method = method_named(name, **options)
    if not isinstance(method, LaggedMethod):
        raise ValueError(f"{name} has dynamics of its own, and is no regression: use an Estimator")
    if dynamic := DYNAMIC & set(options):
        raise ValueError(f"`{dynamic.pop()}` is an option of an Estimator only")
    if not (own := method.output_lags or 0) < regressors:
        raise ValueError("it needs at least one regressor beside any `output_lags`")
    transform = np.eye(1 + regressors, regressors, -1)
    return method, Regressors(transform, np.zeros(regressors), np.arange(regressors), own)


class Regression(state.Saveable):
    """Learns a target from regressors in any units, with an offset, one sample after another.

    >>> x = np.random.default_rng(0).normal(size=(500, 2))
    >>> line = Regression("rls", regressors=2)
    >>> predicted = line.update(x, 5 + x @ [2, -1])
    >>> line.predict([1, 1]).round(2)
    array([6.])

    With `scaled=False` a method has its textbook form: raw regressors, and no offset.
    """

    def __init__(self, name: str, *, regressors: int, **options: Any) -> None:
        self._method, layout = plain_method(name, regressors, options)
        origin = np.full((1, layout.size), np.nan)
        x = np.ones(layout.size)
        if not getattr(self._method, "scaled", True):
            origin[:] = x[0] = 0
        self._state = State(allocate_regression(self._method, 1, layout), origin, x)
        self._regressors = regressors

    def update(
        self, regressors: ArrayLike, targets: ArrayLike, variances: ArrayLike | None = None
    ) -> Floats:
        """Predicts each sample and then learns from it. One that is not finite is skipped.

        `variances` are those of the targets' noise, for weighted least squares.
        """
        rows = as_rows(regressors, self._regressors, "regressors")
        targets = as_rows(targets, 1, "targets").ravel()
        if len(rows) != len(targets):
            raise ValueError(f"{len(rows)} rows of regressors, but {len(targets)} targets")
        if variances is None:
            return _predictions(self._state, rows, targets, NOTHING)
        variances = as_rows(variances, 1, "variances").ravel()
        if (
            not isinstance(self._method, Rls)
            or len(variances) != len(rows)
            or (variances <= 0).any()
        ):
            raise ValueError("`variances` are for rls: one for each sample, and above zero")
        return _predictions(self._state, rows, targets, variances)

    def predict(self, regressors: ArrayLike) -> Floats:
        """NaN where the method has no estimate."""
        rows = as_rows(regressors, self._regressors, "regressors")
        return _predictions(self._state, rows, NOTHING, NOTHING)

    def input_for(self, wanted: ArrayLike) -> Floats:
        """The first regressor after any `output_lags` that gives a wanted target.

        Each row of `wanted` holds the regressors, with the target in that one's place.
        """
        if not self._method.inverse:
            raise ValueError("this needs the option inverse=True")
        both = self._state.regression
        origin = self._state.origin.copy()
        origin[0, [0, both.place]] = origin[0, [both.place, 0]]
        inverse = State(both.inverse, origin, self._state.scratch_x)
        return _predictions(inverse, as_rows(wanted, self._regressors, "wanted"), NOTHING, NOTHING)

    def status(self) -> Status:
        """The method's own checks. A linear one also gives `offset` and `weights`."""
        found = status(self._state.regression, 0)
        origin = self._state.origin[0]
        if (weights := found.get("weights")) is not None:
            offset = origin[0] + weights[0] - weights[1:] @ origin[1:]
            found |= {"offset": float(offset), "weights": weights[1:].tolist()}
        return found


def _predictions(model: State, rows: Floats, targets: Floats, variances: Floats) -> Floats:
    predicted = np.empty(len(rows))
    _run(model, rows, targets, variances, predicted)
    return predicted
