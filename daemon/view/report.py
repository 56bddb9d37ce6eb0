"""Gathers a replay's report as its rows go by."""

import base64
import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...adapters.errors import UserError
from ...adapters.page import render_page
from ...adapters.results import Block, Event, ModelReport, seconds
from ...estimators.advice import Scenario
from ..engine.analyses.diagnosis import HEALTHY, fault_ended
from ..engine.engine import Engine
from ..history.columns import FAULTY, row_columns
from ..history.figures import figures_of
from ..history.packing import pack_lines, rounded
from ..history.rows import RowBuffers, believable
from ..history.trace import Trace
from ..storage.history import EventQuery, HistoryFile
from .loop_view import loops_view
from .model_view import RECENT_ROWS, events_view, learning_view, model_view
from .questions import ask_what_if, suggested_moves
from .summaries import summarise
from .traces import rows_view, stretches

# A month at 10 s keeps every row, for up to three loops. A browser opens that in 2 s.
MOST_LINES = 300_000
MOST_VALUES = 5_400_000
MOST_BYTES = 10_000_000  # Of the packed lines. As text they take a third more.
# Of the figures over time: their points, and those points times the channels.
ROWS_TO_A_POINT = 2000
FEWEST_POINTS, USUAL_POINTS, MOST_POINTS = 4, 40, 150
MOST_FIGURES = 1000
REVIEWS = 8  # Of a classical method in a whole file, at most. Each costs as much as 4,000 rows.
MOST_CHANNELS = 16  # For which what-if is worked out beforehand. Its cost goes with their square.
SCENARIO_POINTS = 200
EVERY_EVENT = 10**9


class Report:
    """It notes the model's figures once in `spacing` rows."""

    def __init__(self, engine: Engine, rows: int) -> None:
        (model,) = engine.models
        self._channels = len(model.inputs) * len(model.outputs)
        wanted = min(max(rows // ROWS_TO_A_POINT, USUAL_POINTS), MOST_POINTS)
        points = max(min(wanted, MOST_FIGURES // self._channels), FEWEST_POINTS)
        self.spacing = max(rows // points, 1)
        self._engine = engine
        self._names = row_columns(model)
        self._room = min(MOST_VALUES // len(self._names), MOST_LINES)
        self._buffer = RowBuffers([model], self._room // 4)
        self._parts: list[Trace] = []
        self._recent = Trace.joined(self._names, [])
        self._figures: list[Trace] = []
        self._rows = 0

    def add(self, block: Block) -> None:
        for _, lines in self._buffer.add(block):
            self._keep(lines)
        noted = self._rows // self.spacing
        self._rows += len(block.models)
        if self._rows // self.spacing > noted:
            report = self._engine.report(0)
            report.time = seconds(int(block.times[-1]))  # Its own is the grid's, which reads ahead.
            self._figures += filter(None, [figures_of(self._engine.models[0], report)])

    def page(self, events: Sequence[Event], source: str, zone: str | None) -> bytes:
        """Holds what the API would answer, by the API's names."""
        engine = self._engine
        (model,) = engine.models
        report = engine.report(0)
        self._keep(self._buffer.take(0))
        rows, packed = self._packed_rows(report.period)
        view = learning_view(engine, 0) | model_view(model, report, self._recent, self._figures)
        view["summary"] = summarise(engine.standing(0), None)
        view["rows"] = rows_view(model, rows, lambda name: {"column": rows.names.index(name)})
        view["faults"] = stretches(rows, rows[FAULTY] > 0)
        view["extent"] = rows.times[[0, -1]].tolist() if len(rows.lines) else None
        with contextlib.closing(HistoryFile(None)) as file:
            with file.transaction():
                file.events.add([*events, *_last_recovery(report, events)])
            view |= events_view(file.events, report.model)
            query = EventQuery(report.model, groups=EVERY_EVENT, each=EVERY_EVENT)
            listing = file.events.listing(query)
        answers = {
            "source": source,
            "zone": zone or "UTC",
            "model": view,
            "events": listing,
            "loop": loops_view(report, engine.evidence(0)),
            "scenarios": dict(_scenarios(report)) if self._channels <= MOST_CHANNELS else {},
            "packed": {"width": len(rows.names), "lines": base64.b64encode(packed).decode()},
        }
        return render_page(answers)

    def _keep(self, lines: np.ndarray) -> None:
        part = believable(self._engine, 0, lines)
        latest = slice(-RECENT_ROWS, None)
        self._recent = Trace.joined(self._names, [self._recent, part.part(latest)]).part(latest)
        self._parts.append(part)
        if sum(len(part.lines) for part in self._parts) > 4 * self._room:
            self._parts = [self._whole()]

    def _whole(self) -> Trace:
        return Trace.joined(self._names, self._parts).in_order().within(self._room)

    def _packed_rows(self, period: float) -> tuple[Trace, bytes]:
        whole = self._whole()
        while True:
            rows = whole.with_gaps(period)
            packed = pack_lines(rows.lines) if len(rows.lines) else b""
            if len(packed) <= MOST_BYTES:
                return rows, packed
            whole = whole.within(len(whole.lines) - 1)


def _last_recovery(report: ModelReport, events: Sequence[Event]) -> Iterator[Event]:
    """The file may end before an episode has been over for long enough to say so."""
    last = next((one for one in reversed(events) if one.kind.startswith("fault")), None)
    now = report.diagnosis
    if last and last.kind == "fault" and now and now.since and now.state == HEALTHY:
        yield fault_ended(report.model, now.since)


def _scenarios(report: ModelReport) -> Iterator[tuple[str, dict[str, Any]]]:
    """By each signal that can be moved, the answer for its suggested move."""
    for signal, size in suggested_moves(report).items():
        try:
            yield signal, _in_brief(ask_what_if(report, [("by", f"{signal}={size}")]))
        except UserError as error:
            yield signal, {"error": str(error)}


def _in_brief(scenario: Scenario) -> dict[str, Any]:
    kept = slice(None, None, len(scenario.time) // SCENARIO_POINTS + 1)

    def paths(side: dict[str, Any]) -> dict[str, Any]:
        return {
            name: {key: rounded(np.array(line[kept])) for key, line in vars(path).items()}
            for name, path in side.items()
        }

    shortened = {"inputs": paths(scenario.inputs), "outputs": paths(scenario.outputs)}
    return vars(scenario) | shortened | {"time": scenario.time[kept]}
