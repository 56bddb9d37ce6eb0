"""Lays a model's rows and figures out by their signals' names."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...adapters.results import seconds
from ...estimators.core import Flags, Floats
from ..config.types import Model
from ..history.columns import BAND, TIME, band_column, beside_column, figure_column, signal_column
from ..history.figures import DOUBTED, ENDS, TRUSTED, VERDICTS
from ..history.packing import rounded
from ..history.trace import Trace


def rows_view(model: Model, rows: Trace, column: Callable[[str], Any]) -> dict[str, Any]:
    """`column` gives the values of the rows' column of that name, or what stands for them."""

    def output(name: str) -> dict[str, Any]:
        own = model.outputs[name]
        view = {part: column(band_column(model, name, part)) for part in BAND}
        view["measured"] = column(signal_column(model, name))
        if own.setpoint:
            view["setpoint"] = column(beside_column(own.setpoint))
        if own.mode:
            view["manual"] = stretches(rows, rows[beside_column(own.mode)] == own.mode.manual)
        return view

    spacing = float(rows.spacings.max(initial=0))
    every = max(round(spacing / seconds(model.period) / 2), 1)
    return {
        "time": column(TIME),
        "every": every,
        "thinned_to": spacing if every > 1 else None,
        "inputs": {name: column(signal_column(model, name)) for name in model.inputs},
        "outputs": {name: output(name) for name in model.outputs},
    }


def stretches(rows: Trace, flags: Flags) -> list[list[float]]:
    """The first and the last time of each."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    return rows.times[edges - [0, 1]].tolist()


def trend_view(model: Model, figures: Trace) -> dict[str, Any]:
    places = {name: place for place, name in enumerate(figures.names)}

    def channel(output: str, source: str) -> dict[str, list[Any]]:
        def values(figure: str, verdict: str) -> Floats:
            return figures.lines[:, places[figure_column(model, output, source, figure, verdict)]]

        def shown(figure: str, end: str) -> Floats:
            return np.where(has(figure, TRUSTED), *(values(figure + end, one) for one in VERDICTS))

        def has(figure: str, verdict: str) -> Flags:
            return np.isfinite(values(figure, verdict))

        # A thinned line may have both sizes, and then the trusted one counts.
        ramps = has("slope", TRUSTED) | (has("slope", DOUBTED) & ~has("gain", TRUSTED))
        view: dict[str, list[Any]] = {
            "integrating": ramps.tolist(),
            "gain_trusted": (has("gain", TRUSTED) | has("slope", TRUSTED)).tolist(),
            "trusted": has("dead_time", TRUSTED).tolist(),
        }
        for end in ENDS:
            view[f"size{end}"] = rounded(np.where(ramps, shown("slope", end), shown("gain", end)))
            view[f"dead_time{end}"] = rounded(shown("dead_time", end))
            view[f"time_constant{end}"] = rounded(shown("time_constant", end))
        return view

    channels = {
        output: {source: channel(output, source) for source in model.inputs}
        for output in model.outputs
        if len(figures.lines)
    }
    return {"time": figures.times.tolist(), "channels": channels}
