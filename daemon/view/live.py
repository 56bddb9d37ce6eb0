"""Answers the page from a running engine."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from ...adapters.http.metrics import Traffic
from ..engine.engine import Engine
from .history import History
from .summaries import summarise, worst_first
from .views import model_view


class LiveView:
    def __init__(self, traffic: Traffic, trouble: Callable[[], str | None]) -> None:
        self._traffic, self._trouble = traffic, trouble
        self._engine: Engine | None = None
        self.notice: str | None = None  # A line above every view.

    def configure(self, engine: Engine) -> None:
        if engine is self._engine:
            return
        history = History(engine.models)
        if self._engine:
            old, before = self.history, self._engine.by_name
            kept = {name for name, model in engine.by_name.items() if before.get(name) == model}
            history.trends = {name: trend for name, trend in old.trends.items() if name in kept}
            history.events.update({name: old.events[name] for name in kept & set(old.events)})
        self._engine, self.history = engine, history

    async def fleet(self) -> dict[str, Any]:
        return await asyncio.to_thread(self._fleet)  # A large one takes longer than a row may wait.

    def _fleet(self) -> dict[str, Any]:
        assert self._engine
        context = self.history.codes, self._probing(), time.time()
        models = sorted(
            (summarise(one, *context) for one in self._engine.standings()), key=worst_first
        )
        return self._heading() | {
            "models": models,
            "events": list(self.history.newest_events.copy()),
        }

    async def model(self, name: str) -> dict[str, Any] | None:
        assert self._engine
        if name not in self._engine.by_name:
            return None
        view = model_view(self._engine, m := self._engine.places[name], self.history)
        summary = summarise(
            self._engine.standing(m), self.history.codes, self._probing(), time.time()
        )
        return self._heading() | {"summary": summary} | view

    def _heading(self) -> dict[str, Any]:
        return {"trouble": self._trouble(), "notice": self.notice}

    def _probing(self) -> set[str]:
        return {model for (model, _), running in list(self._traffic.probing.items()) if running}
