"""The last rows of every model, each in a ring within one array."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...adapters.results import Block
from ...estimators.core import Floats, Integers, Records, kernel, records
from ..config.types import Model

BUDGET = 3 << 20  # Values in all rings together. A large fleet keeps fewer rows of each model.
FEWEST_ROWS = 40
MOST_ROWS = 1200
NO_STATES = np.empty(0, np.int64)

# A line holds these, then the band of each output, then the inputs, then the outputs.
TIME, STATE, BANDS = range(3)
BAND = ("predicted", "low", "high")
BAND_SIZE = len(BAND)


class Trace(NamedTuple):
    measured: Floats
    band: Floats  # By row, then as in BAND.


def line_width(model: Model) -> int:
    return BANDS + (BAND_SIZE + 1) * len(model.outputs) + len(model.inputs)


def inputs_in(lines: Floats, model: Model) -> dict[str, Floats]:
    first = BANDS + BAND_SIZE * len(model.outputs)
    return {name: lines[:, first + place] for place, name in enumerate(model.inputs)}


def outputs_in(lines: Floats, model: Model) -> dict[str, Trace]:
    first = line_width(model) - len(model.outputs)
    return {
        name: Trace(lines[:, first + y], lines[:, BANDS + BAND_SIZE * y :][:, :BAND_SIZE])
        for y, name in enumerate(model.outputs)
    }


@kernel
def _keep(
    store: Floats,
    rings: Records,
    room: int,
    models: Integers,
    times: Integers,
    states: Integers,
    rows: Floats,
    predicted: Floats,
    low: Floats,
    high: Floats,
) -> None:
    outputs = predicted.shape[1]
    signals = BANDS + BAND_SIZE * outputs
    for r in range(len(models)):
        ring = rings[models[r]]
        line = store[ring.start + ring.lines % room * ring.width :]
        ring.lines += 1
        line[TIME] = times[r] // 1000 / 1e6
        line[STATE] = states[r] if len(states) else -1
        for y in range(outputs):
            band = BANDS + BAND_SIZE * y
            line[band] = predicted[r, y]
            line[band + 1] = low[r, y]
            line[band + 2] = high[r, y]
        for j in range(ring.width - signals):
            line[signals + j] = rows[r, j]


class RecentRows:
    """`room` is the rows of each model. By default it follows from the fleet's size."""

    def __init__(self, models: Sequence[Model], room: int | None = None) -> None:
        widths = np.array([line_width(model) for model in models])
        self._room = room or min(max(BUDGET // int(widths.sum()), FEWEST_ROWS), MOST_ROWS)
        self._rings = records(len(models), start=0, width=0, lines=0)
        self._rings.width = widths
        self._rings.start = self._room * (np.cumsum(widths) - widths)
        self._store = np.zeros(self._room * int(widths.sum()))
        nothing = NO_STATES, NO_STATES, NO_STATES, *np.empty((4, 0, 1))
        _keep(self._store, self._rings, self._room, *nothing)  # Compiles.

    def add(self, block: Block) -> None:
        states = NO_STATES if block.states is None else block.states
        figures = map(np.ascontiguousarray, (block.rows, block.predicted, block.low, block.high))
        _keep(self._store, self._rings, self._room, block.models, block.times, states, *figures)

    def lines(self, m: int) -> Floats:
        """A copy, with the oldest first."""
        start, width, count = self._rings[m].item()
        ring = self._store[start : start + self._room * width].reshape(self._room, width)
        return ring[np.arange(max(count - self._room, 0), count) % self._room]
