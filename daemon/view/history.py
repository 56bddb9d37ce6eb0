"""The recent past of every model: its rows, how its figures moved, and its events."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...adapters.results import Block, Event, ModelReport
from ...estimators.core import Floats, Integers, kernel
from ..config.types import Model
from .summaries import NEWEST_EVENTS

BUDGET = 3 << 20  # Values in all rings together. A large fleet keeps fewer rows of each model.
FEWEST_ROWS, MOST_ROWS = 40, 1200
MOST_POINTS, MOST_EVENTS = 200, 50
MOVE = 0.01  # By which a figure must differ, to be a new point.
TREND = (
    "size",
    "size_low",
    "size_high",
    "dead_time",
    "dead_time_low",
    "dead_time_high",
    "gain_trusted",
    "trusted",
)
NO_STATES = np.empty(0, np.int64)


@kernel
def _keep(
    store: Floats,
    places: Integers,
    every: int,
    models: Integers,
    times: Integers,
    states: Integers,
    rows: Floats,
    predicted: Floats,
    low: Floats,
    high: Floats,
) -> None:
    """`places` holds each model's start in the store, its rows' width and room, and their count."""
    outputs = predicted.shape[1]
    for r in range(len(models)):
        own = places[models[r]]
        start, width, room, count = own[0], own[1], own[2], own[3]
        own[3] += 1
        if count % every == 0:
            line = store[start + count // every % room * width :]
            line[0], line[1] = times[r] // 1000 / 1e6, states[r] if len(states) else -1
            for y in range(outputs):
                line[2 + 3 * y], line[3 + 3 * y], line[4 + 3 * y] = (
                    predicted[r, y],
                    low[r, y],
                    high[r, y],
                )
            for j in range(width - 2 - 3 * outputs):
                line[2 + 3 * outputs + j] = rows[r, j]


class Rings:
    """Rows of: the time, the state, each output's prediction and band, the inputs, the outputs."""

    def __init__(self, models: Sequence[Model], room: int | None = None, every: int = 1) -> None:
        widths = np.array([2 + 4 * len(model.outputs) + len(model.inputs) for model in models])
        room = room or min(max(BUDGET // int(widths.sum()), FEWEST_ROWS), MOST_ROWS)
        starts = room * (np.cumsum(widths) - widths)
        self._places = np.column_stack([starts, widths, 0 * widths + room, 0 * widths]).astype(
            np.int64
        )
        self._store, self.every = np.zeros(room * int(widths.sum())), every
        self._keep(NO_STATES, NO_STATES, NO_STATES, *np.empty((4, 0, 1)))  # Compiles.

    def add(self, block: Block) -> None:
        states = NO_STATES if block.states is None else block.states
        figures = map(np.ascontiguousarray, (block.rows, block.predicted, block.low, block.high))
        self._keep(block.models, block.times, states, *figures)

    def rows(self, m: int) -> Floats:
        start, width, room, count = self._places[m].tolist()
        kept = -(-count // self.every)
        return self._store[start : start + room * width].reshape(room, width)[
            np.arange(max(kept - room, 0), kept) % room
        ]

    def _keep(self, *arrays: Any) -> None:
        _keep(self._store, self._places, self.every, *arrays)


class History:
    def __init__(self, models: Sequence[Model]) -> None:
        self.rings, self._forecasting = Rings(models), any(model.horizon for model in models)
        self.forecasts: dict[int, Floats] = {}
        self.trends: dict[str, Floats] = {}  # By point: the time, then TREND of each channel.
        self.codes: dict[str, str | None] = {}  # A model's foremost doubt.
        self.events: dict[str | None, deque[Event]] = defaultdict(lambda: deque(maxlen=MOST_EVENTS))
        self.newest_events: deque[Event] = deque(maxlen=NEWEST_EVENTS)
        channels = sum(len(model.inputs) * len(model.outputs) for model in models)
        self._points = min(max(BUDGET // 2 // (len(TREND) * channels), 10), MOST_POINTS)

    def add_rows(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            self.rings.add(block)
            if self._forecasting and block.forecasts.size:
                last = dict(zip(block.models.tolist(), range(len(block.models)), strict=True))
                self.forecasts.update({m: block.forecasts[r].copy() for m, r in last.items()})

    def add_events(self, events: Iterable[Event]) -> None:
        for event in events:
            own = self.events[event.model]
            if len(own) == MOST_EVENTS:  # Gaps must not push out what matters more.
                own.remove(next((old for old in own if old.kind == "data_gap"), own[0]))
            own.append(event)
            self.newest_events.append(event)

    def add_report(self, report: ModelReport) -> None:
        channels = [
            channel for output in report.outputs.values() for channel in output.inputs.values()
        ]
        self.codes[report.model] = next(
            (channel.code for channel in channels if channel.code), None
        )
        if report.time is None:
            return
        point = np.array(
            [[report.time, *(value for one in channels for value in _figures(one))]], float
        )
        trend = self.trends.get(report.model, point[:0])
        # The last point follows the present. It stays once it differs from the one before.
        if len(trend) > 1 and np.allclose(trend[-1, 1:], trend[-2, 1:], MOVE, 0, equal_nan=True):
            trend = trend[:-1]
        if len(trend) >= self._points:
            trend = np.delete(trend, 1 + np.argmin(trend[2:, 0] - trend[:-2, 0]), axis=0)
        self.trends[report.model] = np.concatenate([trend[trend[:, 0] < report.time], point])


def _figures(channel: Any) -> list[float]:
    size = "slope" if channel.integrating else "gain"
    values = (getattr(channel, name.replace("size", size)) for name in TREND)
    return [math.nan if value is None else value for value in values]
