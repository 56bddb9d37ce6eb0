"""Gathers a replay's report as its rows go by."""

from collections.abc import Sequence

import numpy as np

from ...adapters.page import render_page
from ...adapters.results import Block, Event
from ...estimators.core import Floats
from ..config.types import Model
from ..engine.engine import Engine
from .history import History, Rings
from .summaries import summarise
from .views import model_view

MOST_VALUES, MOST_ROWS = 200_000, 12_000  # That are drawn.
POINTS, MOST_FIGURES = 40, 1000  # Of the figures' history: its times, and those by its channels.
REVIEWS = 8  # Of a classical method in a whole file, at most. Each costs as much as 4,000 rows.


class Overview:
    """A whole file in few rows. A fixed stride could miss every value of a seldom output."""

    def __init__(self, model: Model) -> None:
        self._model, self._count, self._every = model, 0, 1
        self._room = min(MOST_VALUES // (4 * len(model.outputs) + len(model.inputs)), MOST_ROWS)
        self._parts = [(np.arange(0), Rings([model], 1).rows(0))]  # Rows, with their numbers.
        self._held, self._measured = 0, np.ones(len(model.outputs))

    def add(self, block: Block) -> None:
        count = len(block.models)
        (ring := Rings([self._model], count + 1)).add(block)
        self._parts.append((self._count + np.arange(count), ring.rows(0)))
        self._count, self._held = self._count + count, self._held + count
        self._measured += np.isfinite(block.measured).sum(axis=0)
        if self._held > 4 * self._room:
            self.thinned()

    def thinned(self) -> tuple[Floats, int]:
        """Of each so many rows, the one with the rarest measurements."""
        while self._count > self._every * self._room:
            self._every *= 2
        numbers, rows = map(np.concatenate, zip(*self._parts, strict=True))
        worth = np.isfinite(rows[:, -len(self._measured) :]) @ (1 / self._measured)
        order = np.lexsort((-worth, groups := numbers // self._every))
        kept = order[np.diff(groups, prepend=-1) > 0]
        self._parts, self._held = [(numbers[kept], rows[kept])], len(kept)
        return rows[kept], self._every


class Report:
    def __init__(self, engine: Engine, rows: int) -> None:
        (model,) = engine.models
        self._engine, self._history = engine, History([model])
        self._whole = Overview(model)
        points = max(min(POINTS, MOST_FIGURES // (len(model.inputs) * len(model.outputs))), 4)
        self.spacing, self._rows, self._noted = max(rows // points, 1), 0, 0

    def add(self, block: Block) -> None:
        self._whole.add(block)
        self._history.rings.add(block)
        self._rows += len(block.models)
        if self._rows >= (self._noted + 1) * self.spacing:
            self._noted = self._rows // self.spacing
            self._history.add_report(self._engine.report(0))

    def page(self, events: Sequence[Event], source: str, zone: str | None) -> bytes:
        self._history.add_events(events)
        view = model_view(self._engine, 0, self._history, self._whole.thinned())
        view["summary"] = summarise(self._engine.standing(0), self._history.codes, (), None)
        return render_page({"source": source, "zone": zone or "UTC", "model": view})
