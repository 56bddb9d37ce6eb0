"""All that the page shows of one model, but for its rows."""

from typing import Any

import numpy as np

from ...adapters.results import ModelReport, seconds
from ...estimators.identification import OUTPUT, WRAP
from ..config.types import Model
from ..engine.engine import Engine
from ..history.columns import BAND, TIME, band_column, signal_column
from ..history.figures import figures_of
from ..history.packing import rounded
from ..history.trace import Trace
from ..storage.history import EventTable
from .questions import suggested_moves
from .residuals import Predicted, check_residuals
from .traces import trend_view

RECENT_ROWS = 1200  # For the residual checks, and what a live view opens with.
RECORD_POINTS = 1500
CLOCK_SET_BACK = 2**20  # Rows by which a kept one may lie ahead of the last.
MOST_FIGURES = 200_000  # Values in a trend, for a model of many channels.
FEWEST_POINTS, MOST_POINTS = 12, 1000  # Of a trend.
NEWEST_EVENTS = 50
NEWEST_NEWS = 5


def learning_view(engine: Engine, m: int) -> dict[str, Any]:
    outputs = engine.models[m].outputs
    return {"records": {name: _record(engine, m, y) for y, name in enumerate(outputs)}}


def model_view(
    model: Model, report: ModelReport, recent: Trace, figures: list[Trace]
) -> dict[str, Any]:
    """`figures` are those noted earlier. It reads no engine, so any thread may make it."""
    # Earlier rows are of the model before a fresh start.
    recent = recent.part(slice(max(len(recent.lines) - report.samples, 0), None))
    inputs = {name: recent[signal_column(model, name)] for name in model.inputs}
    return {
        "report": report,
        "trend": trend_view(model, _up_to_now(figures, figures_of(model, report))),
        "residuals": {
            name: check_residuals(_predicted(recent, model, name), inputs) for name in model.outputs
        },
        "moves": suggested_moves(report),
    }


def events_view(table: EventTable, name: str) -> dict[str, Any]:
    return {
        "events": table.newest(NEWEST_EVENTS, name),
        "news": table.news(name, NEWEST_NEWS),
        "event_counts": table.counts(name),
    }


def _predicted(rows: Trace, model: Model, output: str) -> Predicted:
    band = (rows[band_column(model, output, part)] for part in BAND)
    return Predicted(rows[signal_column(model, output)], *band)


def _up_to_now(figures: list[Trace], now: Trace | None) -> Trace:
    if not now:
        return Trace.of((TIME,), np.empty((0, 1)))
    earlier = Trace.joined(now.names, figures).in_order()
    earlier = earlier.part(earlier.times < now.times[0])
    points = min(max(MOST_FIGURES // len(now.names), FEWEST_POINTS), MOST_POINTS)
    return Trace.joined(now.names, [earlier.within(points, keeps_last=True), now])


def _record(engine: Engine, m: int, y: int) -> dict[str, list[float]]:
    record, origins = engine.record(m, y)
    period = engine.models[m].period
    last = (engine.grid.position(m).time or 0) // period
    ages = ((last - record.ticks.astype(np.int64) + CLOCK_SET_BACK) & WRAP) - CLOCK_SET_BACK
    ticks = last - ages
    values = origins[0] + record.samples[OUTPUT].astype(np.float64)
    known = np.flatnonzero(np.isfinite(values) & (ticks == np.maximum.accumulate(ticks)))
    kept = known[:: len(known) // RECORD_POINTS + 1]
    stretches = np.searchsorted(record.breaks(), kept, "right")
    gaps = np.flatnonzero(np.diff(stretches)) + 1  # An empty point leaves a gap in the line.
    ticks = np.insert(ticks[kept], gaps, ticks[kept][gaps - 1])
    values = np.insert(values[kept], gaps, np.nan)
    return {"time": seconds(ticks * period).tolist(), "measured": rounded(values)}
