"""One dynamic model, for use from Python: a pool of one."""

import copy
import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .core.arguments import as_rows
from .core.compiling import Floats
from .core.state import Saved
from .identification.response import Channel
from .online.interface import Shape, Status
from .online.pool import Predictions
from .options import DEFAULT, method_named
from .pools import make_pool


class Estimator:
    """Learns how a plant's inputs drive its outputs, from evenly spaced rows in any units.

    >>> u = np.random.default_rng(0).normal(size=500)
    >>> y = np.convolve(u, [0, *(0.4 * 0.8 ** np.arange(60))])[:500]
    >>> plant = Estimator("rls")
    >>> predictions = plant.update(u, y)
    >>> round(plant.describe()[0][0].gain, 2)
    2.0
    """

    def __init__(
        self,
        name: str = DEFAULT,
        *,
        inputs: int = 1,
        outputs: int = 1,
        feedthrough: bool = False,
        horizon: int = 0,
        **options: Any,
    ) -> None:
        if inputs < 1 or outputs < 1 or horizon < 0:
            raise ValueError("inputs and outputs must be at least 1, and horizon at least 0")
        self.shape = Shape(int(inputs), int(outputs), bool(feedthrough), int(horizon))
        self._pool = make_pool(method_named(name, **options), self.shape, 1)

    def update(self, inputs: ArrayLike, outputs: ArrayLike, restart: bool = False) -> Predictions:
        """Predicts each row and then learns from it. Takes one row or many; NaN is missing.

        Pass `restart` when the first row does not follow the last one given.
        """
        inputs = as_rows(inputs, self.shape.inputs, "inputs")
        outputs = as_rows(outputs, self.shape.outputs, "outputs")
        if len(inputs) != len(outputs):
            raise ValueError(f"{len(inputs)} rows of inputs, but {len(outputs)} of outputs")
        restarts = np.zeros(len(inputs), np.bool_)
        restarts[:1] = restart
        rows = np.concatenate([inputs, outputs], axis=1)
        return self._pool.update(np.zeros(len(rows), np.int64), rows, restarts)

    def forecast(self, inputs: ArrayLike) -> Floats:
        """The outputs over the coming rows of `inputs`, where NaN holds an input. Learns nothing.

        Returns the path, its low and its high, each by row and output.
        """
        planned = as_rows(inputs, self.shape.inputs, "inputs")
        return self._pool.forecast(0, planned).transpose(1, 2, 0)

    def simulate(self, inputs: ArrayLike, first_outputs: ArrayLike) -> Floats:
        """Runs free over another record, by row and output. The estimator stays as it is.

        `first_outputs` are that record's first rows, which set where the run starts. A copy takes
        them as `update` would, with the plant at rest before them.
        """
        inputs = as_rows(inputs, self.shape.inputs, "inputs")
        first = as_rows(first_outputs, self.shape.outputs, "first_outputs")
        other = self._copy()
        other._pool.prepare_free_run(0)
        other.update(inputs[: len(first)], first, restart=True)
        return np.concatenate([first, other.forecast(inputs[len(first) :])[0]])

    def describe(self, period: float = 1.0) -> list[list[Channel]]:
        """The channels by output and input, from all rows so far, `period` apart."""
        if not 0 < period < math.inf:
            raise ValueError(f"period must be above zero and finite, but is {period}")
        pool = self._copy()._pool
        pool.conclude(0)
        return pool.describe(0, period)

    def status(self) -> list[Status]:
        """By output, the method's own parameters and checks."""
        return self._pool.statuses(0)

    def input_for(self, wanted: ArrayLike) -> Floats:
        """By output, the first input that would give `wanted` in the next row. Needs `inverse`.

        Without feedthrough, that is in place of the input in the last row given.
        """
        rows = as_rows(wanted, self.shape.outputs, "wanted")
        if len(rows) != 1:
            raise ValueError(f"wanted must be one row, but has {len(rows)}")
        return self._pool.input_for(0, rows[0])

    def save(self) -> Saved:
        """The whole state as named arrays, which `numpy.savez` can write."""
        return self._pool.save(0)

    def restore(self, saved: Mapping[str, Any]) -> None:
        """Takes what this or an earlier release saved.

        Raises ValueError, and changes nothing, if `saved` is of another method or structure.
        """
        self._pool.restore(0, saved)

    def _copy(self) -> Self:
        """Asking must not change the learning."""
        other = copy.copy(self)
        other._pool = make_pool(self._pool.method, self.shape, 1)
        other.restore(self.save())
        return other
