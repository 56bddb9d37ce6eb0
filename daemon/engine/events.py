"""Puts what the engine notices into words."""

from datetime import timedelta

from ...adapters.results import Event, seconds
from ...estimators.core import Floats
from ...estimators.online import Change
from ..config.types import Model

NOTABLE = 0.15  # A figure that has moved by less is named only if none has moved more.


def model_changed(name: str, model: Model, change: Change) -> Event:
    period = seconds(model.period)
    source = list(model.inputs)[change.input]
    target = list(model.outputs)[change.output]
    old = _in_seconds(change.old, change.integrating, period)
    new = _in_seconds(change.new, change.integrating, period)
    size = "slope" if change.integrating else "gain"
    # Dead time and lag trade off against each other, so each is measured against their sum.
    timing = max(change.old[-1], change.new[-1]) * period
    moves = {
        key: abs(new[key] - old[key]) / (abs(old[key]) if key == size else timing) for key in old
    }
    phrases = [
        _movement(key, old[key], new[key], unit="" if key == size else " s")
        for key, move in moves.items()
        if move >= min(NOTABLE, max(moves.values()))
    ]
    began = seconds(change.began * model.period)
    details = {"output": target, "input": source, "old": old, "new": new, "began": began}
    earlier = timedelta(seconds=round((change.tick - change.began) * period))
    message = f"{source} to {target}: {', '.join(phrases)}, beginning about {earlier} earlier"
    return Event(name, seconds(change.tick * model.period), "model_changed", message, details)


def data_gap(name: str, model: Model, row: int, missed: int) -> Event:
    start = seconds((row - missed) * model.period)
    end = seconds(row * model.period)
    message = f"no data for {missed:,} row(s), or {end - start:g} s"
    return Event(name, end, "data_gap", message, {"start": start, "end": end, "rows": missed})


def _in_seconds(figures: Floats, integrating: bool, period: float) -> dict[str, float]:
    size, dead_time, time_constant, *_ = map(float, figures)
    if integrating:
        return {"slope": size / period, "dead_time": dead_time * period}
    return {"gain": size, "dead_time": dead_time * period, "time_constant": time_constant * period}


def _movement(key: str, old: float, new: float, unit: str) -> str:
    if old < 0 and new < 0:  # That such a gain rose would sound like the opposite.
        verb = "weakened" if new > old else "strengthened"
    else:
        verb = "rose" if new > old else "fell"
    return f"{key.replace('_', ' ')} {verb} from {old:.3g} to {new:.3g}{unit}"
