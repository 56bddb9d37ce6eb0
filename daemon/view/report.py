"""Gathers a replay's report as its rows go by."""

from collections.abc import Sequence

import numpy as np

from ...adapters.page import render_page
from ...adapters.results import Block, Event
from ..config.types import Model
from ..engine.engine import Engine
from .history import History
from .model_view import Thinned, model_view
from .recent_rows import BANDS, RecentRows, line_width
from .summaries import summarise

# What a browser draws without a pause.
MOST_VALUES = 200_000
MOST_ROWS = 12_000
# Of the figures over time: their points, and those points times the channels.
FEWEST_POINTS = 4
MOST_POINTS = 40
MOST_FIGURES = 1000
REVIEWS = 8  # Of a classical method in a whole file, at most. Each costs as much as 4,000 rows.


class Overview:
    """A whole file in few rows. A fixed stride could miss every value of a seldom output."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._room = min(MOST_VALUES // (line_width(model) - BANDS), MOST_ROWS)
        self._count = 0
        self._every = 1
        self._lines = [np.empty((0, line_width(model)))]
        self._numbers = [np.arange(0)]  # Of those lines in the file.
        self._held = 0
        self._measurements = np.ones(len(model.outputs))

    def add(self, block: Block) -> None:
        count = len(block.models)
        own = RecentRows([self._model], count + 1)
        own.add(block)
        self._lines.append(own.lines(0))
        self._numbers.append(self._count + np.arange(count))
        self._count += count
        self._held += count
        self._measurements += np.isfinite(block.measured).sum(axis=0)
        if self._held > 4 * self._room:
            self.thinned()

    def thinned(self) -> Thinned:
        """Of each so many rows, the one with the rarest measurements."""
        while self._count > self._every * self._room:
            self._every *= 2
        numbers = np.concatenate(self._numbers)
        lines = np.concatenate(self._lines)
        worth = np.isfinite(lines[:, -len(self._measurements) :]) @ (1 / self._measurements)
        groups = numbers // self._every
        best_first = np.lexsort((-worth, groups))
        kept = best_first[np.diff(groups, prepend=-1) > 0]
        self._numbers = [numbers[kept]]
        self._lines = [lines[kept]]
        self._held = len(kept)
        return Thinned(lines[kept], self._every)


class Report:
    """It notes the model's figures once in `spacing` rows."""

    def __init__(self, engine: Engine, rows: int) -> None:
        (model,) = engine.models
        points = MOST_FIGURES // (len(model.inputs) * len(model.outputs))
        self.spacing = max(rows // min(max(points, FEWEST_POINTS), MOST_POINTS), 1)
        self._engine = engine
        self._history = History([model])
        self._whole = Overview(model)
        self._rows = 0
        self._points = 0

    def add(self, block: Block) -> None:
        self._whole.add(block)
        self._history.recent.add(block)
        self._rows += len(block.models)
        if self._rows // self.spacing > self._points:
            self._points = self._rows // self.spacing
            self._history.add_report(self._engine.report(0))

    def page(self, events: Sequence[Event], source: str, zone: str | None) -> bytes:
        self._history.add_events(events)
        report = self._engine.report(0)
        view = model_view(self._engine, 0, report, self._history, self._whole.thinned())
        view["summary"] = summarise(self._engine.standing(0), self._history.codes, (), None)
        return render_page({"source": source, "zone": zone or "UTC", "model": view})
