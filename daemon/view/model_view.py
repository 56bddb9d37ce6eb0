"""All that the page shows of one model, as the API answers it."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...adapters.results import ModelReport, seconds
from ...estimators.core import Floats
from ...estimators.identification import OUTPUT, WRAP
from ..config.types import Model
from ..engine.analyses.diagnosis import HEALTHY, state_names
from ..engine.engine import Engine
from .history import TREND, History
from .recent_rows import BAND, STATE, TIME, inputs_in, outputs_in
from .residuals import check_residuals

RECORD_POINTS = 1500
GAP_ROWS = 2.5  # Thinning alone leaves rows under 2 spacings apart.
CLOCK_SET_BACK = 2**20  # Rows by which a kept one may lie ahead of the last.
FORECAST = ("path", "low", "high")


class Thinned(NamedTuple):
    lines: Floats
    every: int  # One in so many rows is among them.


def model_view(
    engine: Engine, m: int, report: ModelReport, history: History, whole: Thinned | None = None
) -> dict[str, Any]:
    """`whole` is drawn in place of the recent rows."""
    model = engine.models[m]
    history.add_report(report)
    recent = _believable(engine, m, history.recent.lines(m))
    drawn = whole or Thinned(recent, 1)
    lines = _with_gaps(_believable(engine, m, drawn.lines), drawn.every * report.period)
    forecast = None if whole else history.forecasts.get(m)
    return {
        "report": report,
        "rows": _rows(model, lines, drawn.every),
        "forecast": None if forecast is None else _forecast(model, forecast),
        "faults": _faults(lines, state_names(model)) if model.diagnosis else [],
        "trend": _trend(report, history),
        "records": {name: _record(engine, m, y) for y, name in enumerate(model.outputs)},
        "residuals": {
            name: check_residuals(trace, inputs_in(recent, model))
            for name, trace in outputs_in(recent, model).items()
        },
        "events": sorted(history.events.get(report.model, ()), key=lambda event: event.time),
    }


def _believable(engine: Engine, m: int, lines: Floats) -> Floats:
    """One fault code would flatten a whole chart."""
    model = engine.models[m]
    signals = lines[:, -len(model.inputs) - len(model.outputs) :]
    signals[engine.fault_codes(m, signals)] = np.nan
    return lines


def _with_gaps(lines: Floats, spacing: float) -> Floats:
    """An empty row keeps lines and shades from crossing a time with no data."""
    gaps = np.flatnonzero(np.diff(lines[:, TIME]) > GAP_ROWS * spacing)
    empty = np.full((len(gaps), lines.shape[1]), np.nan)
    empty[:, TIME] = lines[gaps, TIME] + spacing
    return np.insert(lines, gaps + 1, empty, axis=0)


def _rows(model: Model, lines: Floats, every: int) -> dict[str, Any]:
    outputs = {
        name: {"measured": _short(trace.measured)} | _named(BAND, trace.band.T)
        for name, trace in outputs_in(lines, model).items()
    }
    inputs = {name: _short(values) for name, values in inputs_in(lines, model).items()}
    return {"time": lines[:, TIME].tolist(), "every": every, "inputs": inputs, "outputs": outputs}


def _forecast(model: Model, forecast: Floats) -> dict[str, Any]:
    return {name: _named(FORECAST, forecast[y]) for y, name in enumerate(model.outputs)}


def _named(names: tuple[str, ...], series: Floats) -> dict[str, list[float]]:
    return dict(zip(names, map(_short, series), strict=True))


def _short(values: Floats) -> list[float]:
    """To a hundred-thousandth of their range, which halves the text."""
    known = values[np.isfinite(values)]
    spread = float(np.ptp(known)) if len(known) else 0
    if spread > 1e-15:
        values = np.round(values, 5 - math.floor(math.log10(spread)))
    return values.tolist()


def _faults(lines: Floats, names: list[str]) -> list[list[float]]:
    """The first and the last time of each stretch."""
    faulty = (lines[:, STATE] >= 0) & (lines[:, STATE] != names.index(HEALTHY))
    edges = np.flatnonzero(np.diff(faulty, prepend=False, append=False)).reshape(-1, 2)
    return lines[edges - [0, 1], TIME].tolist()


def _trend(report: ModelReport, history: History) -> dict[str, Any]:
    count = sum(len(output.inputs) for output in report.outputs.values())
    points = history.trends.get(report.model, np.empty((0, 1 + count * len(TREND))))
    times, *figures = points.T
    columns = iter(figures)

    def next_channel() -> dict[str, list[Any]]:
        own = {name: next(columns) for name in TREND}
        return {name: (x > 0 if "trusted" in name else x).tolist() for name, x in own.items()}

    channels = {
        name: {source: next_channel() for source in output.inputs}
        for name, output in report.outputs.items()
    }
    return {"time": times.tolist(), "channels": channels}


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
    return {"time": seconds(ticks * period).tolist(), "measured": _short(values)}
