"""Answers the page from a running engine. All that takes long is done on another thread."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

import msgspec

from ...adapters.http.metrics import Traffic
from ...adapters.http.server import NotFound, Query
from ...adapters.mqtt.messages import encode
from ...adapters.results import ModelReport, SignalTrouble, Standing, seconds
from ...estimators.advice import Scenario
from ..config.columns import columns
from ..engine.engine import Engine
from ..engine.staleness import with_staleness
from ..history.archive import FIGURES, ROWS
from ..history.columns import FAULTY, TIME
from ..history.packing import rounded
from ..history.recorder import Recorder
from ..history.trace import Trace
from ..history.writer import Past
from ..storage.history import Listing
from .loop_ranking import LoopRanking, rank_loops
from .loop_view import loops_view
from .model_view import RECENT_ROWS, events_view, learning_view, model_view
from .queries import read_event_query, read_window, similar_name
from .questions import ask_what_if
from .summaries import NEWEST_EVENTS, Summary, summarise, worst_first
from .traces import rows_view, stretches

MOST_LINES = 4000  # Of a window. Thinning leaves over half as many: two for each pixel or so.
FEWEST_LINES = 400
MOST_VALUES = 200_000  # Of those lines, for a model of many signals.
FORECAST = ("path", "low", "high")


class LiveView:
    def __init__(
        self, history: Recorder, traffic: Traffic, trouble: Callable[[], str | None]
    ) -> None:
        self.notice: str | None = None  # A line above every view.
        self._history = history
        self._traffic = traffic
        self._trouble = trouble

    def configure(self, engine: Engine) -> None:
        self._engine = engine

    async def answer(self, topic: str, query: Query) -> Any:
        if topic == "status":
            return self._heading()
        answers = {
            "models": self._fleet,
            "model": self._model,
            "events": self._events,
            "loops": self._ranking,
            "loop": self._loops,
            "what-if": self._what_if,
        }
        return await answers[topic](query)

    async def _fleet(self, _: Query) -> dict[str, Any]:
        engine = self._engine

        def summaries() -> list[msgspec.Raw]:
            ranked = sorted(map(self._summary, engine.standings()), key=worst_first)
            return [msgspec.Raw(encode(one)) for one in ranked]

        events = await self._history.read(lambda past: past.events.newest(NEWEST_EVENTS))
        return self._heading() | {"models": await asyncio.to_thread(summaries), "events": events}

    async def _model(self, query: Query) -> dict[str, Any]:
        engine, m = self._engine, self._place(query)
        model, name = engine.models[m], engine.names[m]
        report, troubles = self._report(m)
        window = read_window(query, report.time or 0)
        self._history.add_report(report)
        unwritten = self._history.unwritten_rows(m)
        present = self._heading() | learning_view(engine, m)
        present["summary"] = self._summary(engine.standing(m))
        present["troubles"] = troubles
        present["signals"] = self._signals(m)
        present["forecast"] = self._forecast(m)

        def read(past: Past) -> dict[str, Any]:
            parts = past.archive.newest(name, ROWS, RECENT_ROWS)
            recent = Trace.joined(unwritten.names, [*parts, unwritten])
            rows = recent = recent.part(slice(-RECENT_ROWS, None))
            if window:
                parts = past.archive.between(name, ROWS, *window)
                rows = Trace.joined(unwritten.names, [*parts, unwritten])
                rows = rows.in_order().between(*window)
            most = min(max(MOST_VALUES // len(rows.names), FEWEST_LINES), MOST_LINES)
            rows = rows.in_order().within(most).with_gaps(report.period)
            times = [*(past.archive.extent(name, ROWS) or ()), *unwritten.times.tolist()]
            return {
                "rows": rows_view(model, rows, lambda key: _listed(rows, key)),
                "faults": stretches(rows, rows[FAULTY] > 0),
                "extent": [min(times), max(times)] if times else None,
                **model_view(model, report, recent, past.archive.between(name, FIGURES)),
                **events_view(past.events, name),
            }

        return present | await self._history.read(read)

    async def _events(self, query: Query) -> Listing:
        wanted = read_event_query(query)
        if wanted.model is not None:
            self._place(query)
        return await self._history.read(lambda past: past.events.listing(wanted))

    async def _ranking(self, _: Query) -> LoopRanking:
        engine = self._engine
        return await asyncio.to_thread(rank_loops, engine.standings(), engine.by_name, time.time())

    async def _loops(self, query: Query) -> dict[str, Any]:
        m = self._place(query)
        report, _ = self._report(m)
        return await asyncio.to_thread(loops_view, report, self._engine.evidence(m))

    async def _what_if(self, query: Query) -> Scenario:
        report, _ = self._report(self._place(query))
        return await asyncio.to_thread(ask_what_if, report, query)

    def _place(self, query: Query) -> int:
        name = dict(query).get("name", "")
        if (m := self._engine.places.get(name)) is None:
            hint = similar_name(name, self._engine.names)
            raise NotFound(f"There is no model {name!r}. {hint}".strip())
        return m

    def _report(self, m: int) -> tuple[ModelReport, list[SignalTrouble]]:
        topics = {column.name: column.signal.topic for column in columns(self._engine.models[m])}
        found = self._engine.troubles(m).get(m, [])
        troubles = [self._explained(one, topics[one.signal]) for one in found]
        return with_staleness(self._engine.report(m), troubles), troubles

    def _explained(self, trouble: SignalTrouble, topic: str) -> SignalTrouble:
        """To the engine, a signal whose messages are all skipped is silent."""
        skipped = self._traffic.last_refusals.get(topic)
        is_silent = trouble.cause in ("silent", "unheard")
        if not (is_silent and skipped and skipped.time > (trouble.since or 0)):
            return trouble
        message = (
            f"{trouble.signal} is not read, as messages on {topic!r} are skipped: {skipped.cause}"
        )
        return SignalTrouble(trouble.signal, "skipped", trouble.since, message)

    def _signals(self, m: int) -> list[dict[str, Any]]:
        now = time.time()
        heard = seconds(self._engine.grid.last_heard(m)).tolist()
        return [
            {"name": one.name, "topic": one.signal.topic, "age": max(now - at, 0) if at else None}
            for one, at in zip(columns(self._engine.models[m]), heard, strict=True)
        ]

    def _forecast(self, m: int) -> dict[str, Any] | None:
        if (forecast := self._history.forecasts.get(m)) is None:
            return None
        return {
            name: dict(zip(FORECAST, map(rounded, own), strict=True))
            for name, own in zip(self._engine.models[m].outputs, forecast, strict=True)
        }

    def _summary(self, standing: Standing) -> Summary:
        now = time.time()
        summary = summarise(standing, now)
        if probing := self._traffic.probing:
            sources = next(iter(standing.outputs.values())).channels
            summary.probing = any(probing.get((standing.model, source)) for source in sources)
        if (changed := self._history.last_news.get(standing.model)) is not None:
            summary.changed = max(now - changed, 0)
        return summary

    def _heading(self) -> dict[str, Any]:
        return {"trouble": self._trouble(), "notice": self._history.trouble or self.notice}


def _listed(rows: Trace, column: str) -> list[float]:
    return rows.times.tolist() if column == TIME else rounded(rows[column])
