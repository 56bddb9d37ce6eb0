"""The answers of the page's API."""

import math
from typing import Any

import numpy as np

from ...adapters.results import ModelReport, seconds
from ...estimators.core import Floats
from ...estimators.identification import OUTPUT, WRAP
from ...estimators.online import fault_codes
from ..config.types import Model
from ..engine.analyses.diagnosis import HEALTHY, state_names
from ..engine.engine import Engine
from .history import TREND, History
from .residuals import check_residuals

RECORD_POINTS = 1500
GAP_ROWS = 2.5  # Thinning alone leaves rows under 2 spacings apart.


def model_view(
    engine: Engine, m: int, history: History, whole: tuple[Floats, int] | None = None
) -> dict[str, Any]:
    """`whole` is drawn in place of the recent rows: some rows, and one in how many they are."""
    model, report = engine.models[m], engine.report(m)
    history.add_report(report)
    recent = _believable(history.rings.rows(m))
    drawn, every = whole or (recent, 1)
    rows = _with_gaps(_believable(drawn), every * report.period)
    forecast = history.forecasts.get(m)
    inputs, outputs = _columns(model, rows)
    recent_inputs, recent_outputs = _columns(model, recent)
    return {
        "report": report,
        "rows": {
            "time": rows[:, 0].tolist(),
            "every": every,
            "inputs": {name: _short(values) for name, values in inputs.items()},
            "outputs": {
                name: dict(
                    zip(
                        ("measured", "predicted", "low", "high"),
                        map(_short, (y, *bands.T)),
                        strict=True,
                    )
                )
                for name, (y, bands) in outputs.items()
            },
        },
        "forecast": None
        if forecast is None or whole
        else {
            name: dict(zip(("path", "low", "high"), map(_short, bands), strict=True))
            for name, bands in zip(model.outputs, forecast, strict=True)
        },
        "faults": _faults(rows, state_names(model)) if model.diagnosis else [],
        "trend": _trend(report, history),
        "records": {name: _record(engine, m, y) for y, name in enumerate(model.outputs)},
        "residuals": {
            name: check_residuals(*pair, recent_inputs) for name, pair in recent_outputs.items()
        },
        "events": sorted(history.events.get(report.model, ()), key=lambda event: event.time),
    }


def _believable(rows: Floats) -> Floats:
    """One fault code would flatten a whole chart."""
    signals = rows[:, 2:]
    signals[fault_codes(signals)] = np.nan
    return rows


def _with_gaps(rows: Floats, spacing: float) -> Floats:
    """An empty row keeps lines and shades from crossing a time with no data."""
    gaps = np.flatnonzero(np.diff(rows[:, 0]) > GAP_ROWS * spacing)
    empty = np.full((len(gaps), rows.shape[1]), np.nan)
    empty[:, 0] = rows[gaps, 0] + spacing
    return np.insert(rows, gaps + 1, empty, axis=0)


def _columns(
    model: Model, rows: Floats
) -> tuple[dict[str, Floats], dict[str, tuple[Floats, Floats]]]:
    """The inputs, and each output's measurements with its bands."""
    first, count = 2 + 3 * len(model.outputs), len(model.inputs)
    inputs = {name: rows[:, first + i] for i, name in enumerate(model.inputs)}
    return inputs, {
        name: (rows[:, first + count + y], rows[:, 2 + 3 * y : 5 + 3 * y])
        for y, name in enumerate(model.outputs)
    }


def _short(values: Floats) -> list[float]:
    """To a hundred-thousandth of their range, which halves the text."""
    known = values[np.isfinite(values)]
    spread = float(np.ptp(known)) if len(known) else 0
    return (
        np.round(values, 5 - math.floor(math.log10(spread))) if spread > 1e-15 else values
    ).tolist()


def _faults(rows: Floats, names: list[str]) -> list[list[float]]:
    faulty = (rows[:, 1] >= 0) & (rows[:, 1] != names.index(HEALTHY))
    edges = np.flatnonzero(np.diff(faulty, prepend=False, append=False)).reshape(-1, 2)
    return rows[edges - [0, 1], 0].tolist()


def _trend(report: ModelReport, history: History) -> dict[str, Any]:
    count = sum(len(output.inputs) for output in report.outputs.values())
    points = history.trends.get(report.model, np.empty((0, 1 + count * len(TREND))))
    columns = iter(points.T[1:])

    def channel() -> dict[str, list[Any]]:
        pairs = ((name, next(columns)) for name in TREND)
        return {
            name: (values > 0 if "trusted" in name else values).tolist() for name, values in pairs
        }

    channels = {
        name: {key: channel() for key in output.inputs} for name, output in report.outputs.items()
    }
    return {"time": points[:, 0].tolist(), "channels": channels}


def _record(engine: Engine, m: int, y: int) -> dict[str, list[float]]:
    (record, origins), period = engine.record(m, y), engine.models[m].period
    last = (engine.grid.position(m)[1] or 0) // period
    ticks = last - ((last - record.ticks.astype(np.int64) + 2**20 & WRAP) - 2**20)
    values = origins[0] + record.samples[OUTPUT].astype(np.float64)
    known = np.flatnonzero(np.isfinite(values) & (ticks == np.maximum.accumulate(ticks)))
    kept = known[:: len(known) // RECORD_POINTS + 1]
    parts = np.searchsorted(record.breaks(), kept, "right")
    gaps = np.flatnonzero(np.diff(parts)) + 1  # An empty point leaves a gap in the line.
    ticks, values = (
        np.insert(ticks[kept], gaps, ticks[kept][gaps - 1]),
        np.insert(values[kept], gaps, np.nan),
    )
    return {"time": seconds(ticks * period).tolist(), "measured": _short(values)}
