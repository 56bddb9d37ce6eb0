"""Forecasts on the inputs that really followed, as only a replay can make them."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...adapters.results import Block
from ...estimators.core import Floats
from ..config.types import Model
from ..engine.engine import Engine
from ..engine.grid import Rows

PLANNED_VALUES = 1 << 20


class Hindsight:
    """Holds one model's rows back until the inputs of the next `horizon` rows are known.

    The model then forecasts from its state at that row, and the result is filed under the row
    that it is about. It sees later inputs, but never a later output.
    """

    def __init__(self, engine: Engine, model: Model) -> None:
        self._engine, self._horizon, self._inputs = engine, model.horizon, len(model.inputs)
        self._held: Rows | None = None
        self._forecasts = np.full((model.horizon, len(model.outputs)), np.nan)
        self._rows_at_once = PLANNED_VALUES // (model.horizon * self._inputs or 1)

    def add(self, rows: Rows) -> Iterator[tuple[Block, Floats]]:
        """Yields results, each with what was forecast for its rows `horizon` rows earlier."""
        rows = rows.part(np.flatnonzero(~rows.late)) if self._horizon else rows
        if not self._horizon:
            yield from ((block, block.predicted) for block in self._engine.learn(rows))
            return
        parts = [rows] if self._held is None else [self._held, rows]
        self._held = Rows._make(map(np.concatenate, zip(*parts, strict=True)))
        yield from self._release(len(self._held.models) - self._horizon)

    def finish(self) -> Iterator[tuple[Block, Floats]]:
        return self._release(0 if self._held is None else len(self._held.models))

    def _release(self, count: int) -> Iterator[tuple[Block, Floats]]:
        horizon = self._horizon
        while count > 0 and (held := self._held) is not None:
            size = min(count, self._rows_at_once)
            beyond = np.full((horizon, self._inputs), np.nan)
            inputs = np.concatenate([held.values[1 : size + horizon, : self._inputs], beyond])
            plans = sliding_window_view(inputs, horizon, axis=0)[:size].transpose(0, 2, 1).copy()
            block = Block.joined(list(self._engine.learn(held.part(slice(size)), plans)))
            restarts = np.cumsum(np.append(held.restarts[: size + horizon], [True] * horizon))
            unbroken = restarts[:size] == restarts[horizon : size + horizon]
            made = np.where(unbroken[:, None], block.forecasts[:, :, 0, -1], np.nan)
            forecasts = np.concatenate([self._forecasts, made])
            self._held, self._forecasts = held.part(slice(size, None)), forecasts[size:]
            count -= size
            yield block, forecasts[:size]
