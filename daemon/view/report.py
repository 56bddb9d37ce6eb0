"""Gathers a replay's report as its rows go by."""

from collections.abc import Sequence

from ...adapters.page import render_page
from ...adapters.results import Block, Event
from ..engine import Engine
from .history import History, Rings
from .summaries import summarise
from .views import model_view

MOST_VALUES, MOST_ROWS = 200_000, 12_000  # That are drawn.
POINTS, MOST_FIGURES = 40, 1000  # Of the figures' history: its times, and those by its channels.
REVIEW_EVERY = 5  # Points.


class Report:
    def __init__(self, engine: Engine, rows: int) -> None:
        (model,) = engine.models
        room = min(MOST_VALUES // (4 * len(model.outputs) + len(model.inputs)), MOST_ROWS)
        self._engine, self._history = engine, History([model])
        self._whole = Rings([model], room + 1, -(-rows // room))
        self.points = max(min(POINTS, MOST_FIGURES // (len(model.inputs) * len(model.outputs))), 4)
        self._spacing, self._rows, self._noted = max(rows // self.points, 1), 0, 0

    def add(self, block: Block) -> None:
        self._whole.add(block)
        self._history.rings.add(block)
        self._rows += len(block.models)
        if self._rows >= (self._noted + 1) * self._spacing:
            self._noted = self._rows // self._spacing
            for work in self._engine.due_reviews(0) if self._noted % REVIEW_EVERY == 0 else ():
                work()()
            self._history.add_report(self._engine.report(0))

    def page(self, events: Sequence[Event], source: str, zone: str | None) -> bytes:
        self._history.add_events(events)
        view = model_view(self._engine, 0, self._history, self._whole)
        view["summary"] = summarise(next(self._engine.standings()), self._history.codes, (), None)
        return render_page({"source": source, "zone": zone, "model": view})
