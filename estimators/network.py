"""The `neural` method with several outputs on one hidden layer, on the caller's regressors."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .core import state
from .core.arguments import as_rows
from .core.compiling import Floats, kernel
from .core.vectors import copy, dot, is_finite
from .methods import neural
from .regression import plain_method


@kernel
def _run(net: neural.State, rows: Floats, targets: Floats, x: Floats, predicted: Floats) -> None:
    for r in range(len(rows)):
        if is_finite(dot(rows[r], rows[r])):
            copy(rows[r], x[1:])
            neural.respond(net, 0, x)
            copy(net.scratch_outputs, predicted[r])
            if len(targets) and is_finite(dot(targets[r], targets[r])):
                neural.train(net, 0, x, targets[r])


class Network(state.Saveable):
    """Learns several targets at once from the same regressors, in any units.

    >>> x = np.random.default_rng(0).uniform(-1, 1, size=(20_000, 2))
    >>> net = Network(regressors=2, targets=2)
    >>> predicted = net.update(x, np.c_[x[:, 0] * x[:, 1], x[:, 0] ** 2])
    >>> net.predict([0.5, 0.6]).round(1)
    array([[0.3, 0.2]])
    """

    def __init__(self, *, regressors: int, targets: int, **options: Any) -> None:
        method, layout = plain_method("neural", regressors, options)
        if targets < 1 or method.inverse:
            raise ValueError("a Network needs at least one target, and has no inverse")
        self._state = neural.allocate(method, 1, layout, targets)
        self._regressors, self._targets = regressors, targets

    def update(self, regressors: ArrayLike, targets: ArrayLike) -> Floats:
        """Predicts each sample and then learns from it. One that is not finite is skipped."""
        rows = as_rows(regressors, self._regressors, "regressors")
        targets = as_rows(targets, self._targets, "targets")
        if len(rows) != len(targets):
            raise ValueError(f"{len(rows)} rows of regressors, but {len(targets)} of targets")
        return self._run(rows, targets)

    def predict(self, regressors: ArrayLike) -> Floats:
        return self._run(as_rows(regressors, self._regressors, "regressors"), np.empty((0, 0)))

    def _run(self, rows: Floats, targets: Floats) -> Floats:
        predicted = np.full((len(rows), self._targets), np.nan)
        _run(self._state, rows, targets, np.ones(1 + self._regressors), predicted)
        return predicted
