"""Many models of one method and shape, in shared arrays, advanced by one compiled call."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from . import skips, state
from .compiled import Flags, Floats, Integers, kernel
from .forecast import forecast
from .interface import Shape
from .lagged import allocate_lagged
from .options import LaggedMethod, Method
from .response import Channel, first_order_fit
from .step_test import step_test
from .stream import Track, allocate_track, step

NO_PLANS = np.empty((0, 0, 0))


class Predictions(NamedTuple):
    """Arrays by row and output. `forecasts` adds the path, its low and its high, by lead."""

    predicted: Floats
    low: Floats
    high: Floats
    next: Floats
    forecasts: Floats


@kernel
def _advance(
    track: Track,
    model: Any,
    shape: Shape,
    slots: Integers,
    rows: Floats,
    restarts: Flags,
    plans: Floats,
    plan: Floats,
    results: Floats,
    forecasts: Floats,
) -> None:
    for r in range(len(rows)):
        for output in range(shape.outputs):
            unit = slots[r] * shape.outputs + output
            step(track, model, shape, unit, rows[r], output, restarts[r], results[r, output])
            if shape.horizon:
                inputs = plans[r] if len(plans) else plan[:0]
                forecast(track, model, shape, unit, inputs, plan, forecasts[r, output])


@kernel
def _forecast(
    track: Track, model: Any, shape: Shape, slot: int, inputs: Floats, plan: Floats, bands: Floats
) -> None:
    for output in range(shape.outputs):
        forecast(track, model, shape, slot * shape.outputs + output, inputs, plan, bands[output])


class Pool:
    def __init__(self, method: Method, shape: Shape, size: int) -> None:
        assert isinstance(method, LaggedMethod)
        self.method, self.shape = method, shape
        units = size * shape.outputs
        self._model = allocate_lagged(method, units, shape)
        self._track = allocate_track(units, shape, method.lags)
        self._plan = np.zeros((shape.horizon + 1, shape.inputs))
        self._arrays = dict((*state.fields(self._track), *state.fields(self._model, "model.")))

    def compile(self) -> None:
        """Loads or compiles now what later calls would stall on."""
        spare = type(self)(self.method, self.shape, 1)
        row = np.zeros((1, self.shape.inputs + self.shape.outputs))
        spare.update(np.zeros(1, np.int64), row, np.zeros(1, np.bool_))
        spare.describe(0, 1.0)
        first_order_fit(np.ones(2))

    def update(
        self, slots: Integers, rows: Floats, restarts: Flags, plans: Floats = NO_PLANS
    ) -> Predictions:
        """Predicts each row, then learns from it. Row r belongs to the model in `slots[r]`.

        A row holds the inputs, the outputs and optionally `enabled`; NaN is a missing value.
        `restarts` marks the rows after a long gap. Forecasts hold the inputs, or follow
        `plans[r]`, the inputs of the rows after r.
        """
        results = np.empty((len(rows), self.shape.outputs, 4))
        forecasts = np.empty((len(rows), self.shape.outputs, 3, self.shape.horizon))
        arguments = slots, rows, restarts, plans, self._plan, results, forecasts
        _advance(self._track, self._model, self.shape, *arguments)
        return Predictions(*results.transpose(2, 0, 1), forecasts=forecasts)

    def forecast(self, slot: int, inputs: Floats) -> Floats:
        """The path, its low and its high for each output, over the rows of `inputs`."""
        bands = np.empty((self.shape.outputs, 3, len(inputs)))
        plan = np.empty((len(inputs) + 1, self.shape.inputs))
        _forecast(self._track, self._model, self.shape, slot, inputs, plan, bands)
        return bands

    def describe(self, slot: int, period: float) -> list[list[Channel]]:
        """The channels by output and input, with `period` as the time between rows."""
        return [
            [
                step_test(self._track, self._model, self.shape, unit, index, period)
                for index in range(self.shape.inputs)
            ]
            for unit in range(slot * self.shape.outputs, (slot + 1) * self.shape.outputs)
        ]

    def skipped(self) -> dict[str, Integers]:
        """The rows not learnt from, by reason, then by slot and output."""
        counts = self._track.skipped.reshape(-1, self.shape.outputs, 1 + len(skips.REASONS))
        return {name: counts[:, :, code].copy() for code, name in skips.REASONS.items()}

    def errors(self, slots: int | slice = slice(None)) -> Floats:
        """Recent RMS errors by slot and output: predicting, and holding the last value."""
        score = np.asarray(self._track.score).reshape(-1, self.shape.outputs)[slots]
        squares = np.stack([score["squared"], score["squared_holding"]], axis=-1)
        return np.where(score["errors"][..., None] > 0, np.sqrt(squares), np.nan)

    def save(self, slot: int) -> state.Saved:
        return state.save(self._arrays, self._units(slot))

    def restore(self, slot: int, saved: Mapping[str, Any]) -> None:
        state.restore(self._arrays, self._units(slot), saved)

    def _units(self, slot: int) -> slice:
        return slice(slot * self.shape.outputs, (slot + 1) * self.shape.outputs)
