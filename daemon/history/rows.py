"""Turns blocks of results into each model's lines."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...adapters.results import Block
from ...estimators.core import Floats, Integers, Records, kernel, records
from ...estimators.online import fault_codes, is_fault_code
from ..config.columns import row_width
from ..config.types import Model
from ..engine.analyses.diagnosis import HEALTHY, state_names
from ..engine.engine import Engine
from .columns import BAND, row_columns
from .trace import Trace

BUDGET = 6 << 20  # Values in all buffers together.
FEWEST_LINES = 64  # In a model's buffer. Each time that it is emptied costs a write.
MOST_LINES = 1200
NO_STATES = np.empty(0, np.int64)

# A line holds these, then the band of each output, then the model's whole row.
TIME, FAULTY, BANDS = range(3)
BAND_SIZE = len(BAND)


def believable(engine: Engine, m: int, lines: Floats) -> Trace:
    """Takes the fault codes out of the lines, since one would flatten a whole chart."""
    model = engine.models[m]
    width = row_width(model)
    if _holds_a_code(lines, width):
        row = lines[:, -width:]
        screened, others = np.hsplit(row, [len(model.inputs) + len(model.outputs)])
        screened[engine.fault_codes(m, screened)] = np.nan
        others[fault_codes(others)] = np.nan
    return Trace.of(row_columns(model), lines)


@kernel
def _holds_a_code(lines: Floats, width: int) -> bool:
    """In the model's row, which is the last `width` columns."""
    for line in range(len(lines)):
        for column in range(lines.shape[1] - width, lines.shape[1]):
            if is_fault_code(lines[line, column]):
                return True
    return False


@kernel
def _gather(
    store: Floats,
    buffers: Records,
    start: int,
    models: Integers,
    times: Integers,
    states: Integers,
    rows: Floats,
    predicted: Floats,
    low: Floats,
    high: Floats,
) -> int:
    """Returns the row whose buffer has no room for it, or -1 at the end."""
    outputs = predicted.shape[1]
    signals = BANDS + BAND_SIZE * outputs
    for r in range(start, len(models)):
        buffer = buffers[models[r]]
        if buffer.lines == buffer.room:
            return r
        line = store[buffer.start + buffer.lines * buffer.width :]
        buffer.lines += 1
        line[TIME] = times[r] // 1000 / 1e6
        line[FAULTY] = np.nan
        if len(states) and states[r] >= 0:
            line[FAULTY] = 0.0 if states[r] == buffer.healthy else 1.0
        for y in range(outputs):
            band = BANDS + BAND_SIZE * y
            line[band] = predicted[r, y]
            line[band + 1] = low[r, y]
            line[band + 2] = high[r, y]
        for j in range(buffer.width - signals):
            line[signals + j] = rows[r, j]
    return -1


class RowBuffers:
    """The lines that have not been taken yet. A large fleet has less room for each model."""

    def __init__(self, models: Sequence[Model], room: int | None = None) -> None:
        widths = np.array([BANDS + BAND_SIZE * len(m.outputs) + row_width(m) for m in models])
        self._room = room or min(max(BUDGET // int(widths.sum()), FEWEST_LINES), MOST_LINES)
        self._store = np.zeros(self._room * int(widths.sum()))
        self._buffers = np.asarray(
            records(len(models), start=0, width=0, lines=0, room=0, healthy=0)
        )
        self._buffers["width"] = widths
        self._buffers["start"] = self._room * (np.cumsum(widths) - widths)
        self._buffers["healthy"] = [_healthy_state(model) for model in models]
        # At first each has a different room, or else all would be full at once.
        self._buffers["room"] = self._room - np.arange(len(models)) % self._room
        nothing = NO_STATES, NO_STATES, NO_STATES, *np.empty((4, 0, 1))
        _gather(self._store, self._buffers, 0, *nothing)  # Compiles.
        _holds_a_code(self.lines(0), 0)

    def add(self, block: Block) -> Iterator[tuple[int, Floats]]:
        """Yields the lines of each model whose buffer it has to empty."""
        states = NO_STATES if block.states is None else block.states
        figures = map(np.ascontiguousarray, (block.rows, block.predicted, block.low, block.high))
        arrays = block.models, block.times, states, *figures
        r = 0
        while (r := _gather(self._store, self._buffers, r, *arrays)) >= 0:
            m = int(block.models[r])
            yield m, self.take(m)

    def holding(self) -> list[int]:
        """The models that have lines here."""
        return np.flatnonzero(self._buffers["lines"]).tolist()

    def lines(self, m: int) -> Floats:
        """A copy."""
        start, width, count, *_ = self._buffers[m].item()
        return self._store[start : start + count * width].reshape(count, width).copy()

    def take(self, m: int) -> Floats:
        lines = self.lines(m)
        self._buffers["lines"][m] = 0
        self._buffers["room"][m] = self._room
        return lines


def _healthy_state(model: Model) -> int:
    return state_names(model).index(HEALTHY) if model.diagnosis else -1
