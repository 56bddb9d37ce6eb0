"""Forecasts on the inputs that really followed, as only a replay can make them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...adapters.results import Block
from ...estimators.core import Floats
from ..engine.engine import Engine
from ..engine.grid import Rows

PLANNED_VALUES = 1 << 20  # Of future inputs, in memory at once.


class Forecasted(NamedTuple):
    block: Block
    ahead: Floats  # What was forecast for its rows, `horizon` rows earlier.


class LookAhead:
    """Holds the rows of an engine's one model back until the next `horizon` rows are known.

    The model then forecasts from its state at that row, and the result is filed under the row
    that it is about. It sees later inputs, but never a later output.
    """

    def __init__(self, engine: Engine) -> None:
        (model,) = engine.models
        self._engine = engine
        self._horizon = model.horizon
        self._inputs = len(model.inputs)
        self._held: Rows | None = None
        # For the next `horizon` rows that will be released.
        self._forecasts = np.full((model.horizon, len(model.outputs)), np.nan)
        self._rows_at_once = PLANNED_VALUES // (model.horizon * self._inputs or 1)

    def add(self, rows: Rows) -> Iterator[Forecasted]:
        if not self._horizon:
            for block in self._engine.learn(rows):
                yield Forecasted(block, block.predicted)
            return
        rows = on_time(rows)
        self._held = joined([rows] if self._held is None else [self._held, rows])
        yield from self._release(len(self._held.models) - self._horizon)

    def finish(self) -> Iterator[Forecasted]:
        return self._release(0 if self._held is None else len(self._held.models))

    def _release(self, count: int) -> Iterator[Forecasted]:
        while count > 0 and (held := self._held) is not None:
            size = min(count, self._rows_at_once)
            plans = self._plans(held, size)
            block = Block.joined(list(self._engine.learn(held.part(slice(size)), plans)))
            at_horizon = block.forecasts[:, :, 0, -1]
            made = np.where(self._unbroken(held, size)[:, None], at_horizon, np.nan)
            forecasts = np.concatenate([self._forecasts, made])
            self._held = held.part(slice(size, None))
            self._forecasts = forecasts[size:]
            count -= size
            yield Forecasted(block, forecasts[:size])

    def _plans(self, held: Rows, size: int) -> Floats:
        """The inputs that follow each of the first `size` rows: by row, step ahead and input."""
        following = held.values[1 : size + self._horizon, : self._inputs]
        past_the_end = np.full((self._horizon, self._inputs), np.nan)
        inputs = np.concatenate([following, past_the_end])
        return sliding_window_view(inputs, self._horizon, axis=0)[:size].transpose(0, 2, 1).copy()

    def _unbroken(self, held: Rows, size: int) -> np.ndarray:
        """Which of the first `size` rows have neither a gap nor the end within their horizon."""
        horizon = self._horizon
        restarts = np.cumsum(np.append(held.restarts[: size + horizon], [True] * horizon))
        return restarts[:size] == restarts[horizon : size + horizon]


def on_time(rows: Rows) -> Rows:
    return rows.part(np.flatnonzero(~rows.late))


def joined(parts: Sequence[Rows]) -> Rows:
    return Rows._make(map(np.concatenate, zip(*parts, strict=True)))
