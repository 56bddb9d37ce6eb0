"""The recent past of every model: its rows, how its figures moved, and its events."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence

import numpy as np

from ...adapters.results import Block, Event, ModelReport
from ...estimators.core import Floats
from ...estimators.identification import Channel
from ..config.types import Model
from .recent_rows import RecentRows
from .summaries import NEWEST_EVENTS

TREND_BUDGET = 3 << 19  # Values in all trends together.
FEWEST_POINTS = 10
MOST_POINTS = 200
MOST_EVENTS = 50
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


class History:
    def __init__(self, models: Sequence[Model]) -> None:
        self.recent = RecentRows(models)
        self.forecasts: dict[int, Floats] = {}
        self.trends: dict[str, Floats] = {}  # By point: the time, then TREND of each channel.
        self.codes: dict[str, str | None] = {}  # A model's foremost doubt.
        self.events: dict[str | None, deque[Event]] = defaultdict(lambda: deque(maxlen=MOST_EVENTS))
        self.newest_events: deque[Event] = deque(maxlen=NEWEST_EVENTS)
        channels = sum(len(model.inputs) * len(model.outputs) for model in models)
        points = TREND_BUDGET // (len(TREND) * channels)
        self._points = min(max(points, FEWEST_POINTS), MOST_POINTS)

    def add_rows(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            self.recent.add(block)
            if block.forecasts.size:
                last_rows = {m: r for r, m in enumerate(block.models.tolist())}
                self.forecasts |= {m: block.forecasts[r].copy() for m, r in last_rows.items()}

    def add_events(self, events: Iterable[Event]) -> None:
        for event in events:
            own = self.events[event.model]
            if len(own) == MOST_EVENTS:  # Gaps must not push out what matters more.
                own.remove(next((old for old in own if old.kind == "data_gap"), own[0]))
            own.append(event)
            self.newest_events.append(event)

    def add_report(self, report: ModelReport) -> None:
        channels = [one for output in report.outputs.values() for one in output.inputs.values()]
        self.codes[report.model] = next((one.code for one in channels if one.code), None)
        if report.time is None:
            return
        figures = [figure for channel in channels for figure in _figures(channel)]
        point = np.array([[report.time, *figures]], float)
        trend = self.trends.get(report.model, point[:0])
        # The last point follows the present. It stays once it differs from the one before.
        if len(trend) > 1 and np.allclose(trend[-1, 1:], trend[-2, 1:], MOVE, 0, equal_nan=True):
            trend = trend[:-1]
        if len(trend) >= self._points:
            between_neighbours = trend[2:, 0] - trend[:-2, 0]
            trend = np.delete(trend, 1 + np.argmin(between_neighbours), axis=0)
        self.trends[report.model] = np.concatenate([trend[trend[:, 0] < report.time], point])


def _figures(channel: Channel) -> list[float]:
    size = "slope" if channel.integrating else "gain"
    values = (getattr(channel, name.replace("size", size)) for name in TREND)
    return [math.nan if value is None else value for value in values]
