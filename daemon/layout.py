"""Numbers every model's signals, and gives each a column in its model's rows."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..adapters.payloads import Source
from .config import Input, Model, Signal

MEASURED, HELD_IF_SPARSE, HELD, SETTING = range(4)


class Column(NamedTuple):
    name: str
    signal: Signal
    place: int
    kind: int


def columns(model: Model) -> Iterator[Column]:
    """A row holds the inputs, the outputs, then the signals that tell their circumstances."""
    kinds = {None: HELD_IF_SPARSE, True: HELD, False: MEASURED}
    every: list[tuple[str, Signal | None, int]] = []
    every += [(name, signal, kinds[_holds(signal)]) for name, signal in model.inputs.items()]
    every += [(name, signal, MEASURED) for name, signal in model.outputs.items()]
    every += [("enabled", model.enabled, SETTING)]
    for name, output in model.outputs.items():
        every += [
            (f"{name}.setpoint", output.setpoint, HELD),
            (f"{name}.mode", output.mode, SETTING),
        ]
    given = [(name, signal, kind) for name, signal, kind in every if signal]
    for place, (name, signal, kind) in enumerate(given):
        yield Column(name, signal, place, kind)


def _holds(signal: Input) -> bool | None:
    """Sparkplug reports by exception, and tells when a source has gone."""
    return True if signal.hold is None and signal.kind == "sparkplug" else signal.hold


def wire(model: Model, wiring: Any) -> None:
    """Tells an estimator where in a row those circumstances are."""
    first = len(model.inputs) + len(model.outputs)
    places = {column.name: column.place for column in columns(model) if column.place >= first}
    wiring.limits[:] = [signal.limits for signal in model.inputs.values()]
    for y, (name, output) in enumerate(model.outputs.items()):
        found = (places.get(key, -1) for key in ("enabled", f"{name}.setpoint", f"{name}.mode"))
        wired = wiring.columns[y]
        wired["enabled"], wired["setpoint"], wired["mode"] = found
        wired["manual"] = output.mode.manual if output.mode else 0


def row_width(model: Model) -> int:
    return 1 + max(column.place for column in columns(model))


def every_column(models: Mapping[str, Model]) -> list[tuple[str, Column]]:
    """With its model's name. A signal's number is its place in this list."""
    return [(name, column) for name, model in models.items() for column in columns(model)]


def sources(models: Mapping[str, Model]) -> Iterator[Source]:
    for number, (_, (_, signal, _, kind)) in enumerate(every_column(models)):
        yield Source(
            number,
            signal.topic,
            signal.field,
            signal.time_field,
            kind in (HELD, SETTING),
            signal.kind,
        )
