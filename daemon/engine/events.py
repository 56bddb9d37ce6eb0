"""Puts what the engine notices into words."""

from ...adapters.results import Event, seconds
from ...estimators.online import Change
from ..config.types import Model

NOTABLE = 0.15


def model_changed(name: str, model: Model, change: Change) -> Event:
    period = seconds(model.period)
    source, target = list(model.inputs)[change.input], list(model.outputs)[change.output]
    keys = ("slope", "dead_time") if change.integrating else ("gain", "dead_time", "time_constant")
    units = 1 / period if change.integrating else 1, period, period
    old, new = (
        {key: float(value) * unit for key, value, unit in zip(keys, figures, units, strict=False)}
        for figures in (change.old, change.new)
    )
    sizes = [abs(old[keys[0]]), *[max(change.old[-1], change.new[-1]) * period] * 2]
    moves = {key: abs(new[key] - old[key]) / size for key, size in zip(keys, sizes, strict=False)}
    parts = [
        f"{key.replace('_', ' ')} {_movement(old[key], new[key])} "
        f"from {old[key]:.3g} to {new[key]:.3g}{' s' * (key != keys[0])}"
        for key in keys
        if moves[key] >= min(NOTABLE, max(moves.values()))
    ]
    details = {"output": target, "input": source, "old": old, "new": new}
    message = f"{source} to {target}: {', '.join(parts)}"
    return Event(name, seconds(change.tick * model.period), "model_changed", message, details)


def _movement(old: float, new: float) -> str:
    if old < 0 and new < 0:  # That such a gain rose would sound like the opposite.
        return "weakened" if new > old else "strengthened"
    return "rose" if new > old else "fell"


def data_gap(name: str, model: Model, row: int, missed: int) -> Event:
    start, end = seconds((row - missed) * model.period), seconds(row * model.period)
    message = f"no data for {missed:,} row(s), or {end - start:g} s"
    return Event(name, end, "data_gap", message, {"start": start, "end": end, "rows": missed})
