"""Numbers every model's signals, and gives each a column in its model's rows."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ...adapters.formats.sources import Source
from .types import Input, Model, Signal

# A column's kind says what its signal means between two readings.
MEASURED, HELD_IF_SPARSE, HELD, SETTING = range(4)


class Column(NamedTuple):
    name: str
    signal: Signal
    place: int
    kind: int
    words: tuple[str, ...]  # That stand for 0, 1 and so on.


def columns(model: Model) -> tuple[Column, ...]:
    """A row holds the inputs, the outputs, then the signals that tell their circumstances."""
    remembered = vars(model)  # A reload asks several times for each model of a fleet.
    if "columns" not in remembered:
        remembered["columns"] = tuple(_columns(model))
    return remembered["columns"]


def _columns(model: Model) -> Iterator[Column]:
    kinds = [
        *map(_kind_of_input, model.inputs.values()),
        *(MEASURED for _ in model.outputs),
        *(HELD if name.endswith(".setpoint") else SETTING for name, _ in model.circumstances()),
    ]
    diagnosis = model.diagnosis
    for place, (name, signal) in enumerate(model.signals()):
        words = diagnosis.states if diagnosis and signal is diagnosis.label else ()
        yield Column(name, signal, place, kinds[place], words)


def _kind_of_input(signal: Input) -> int:
    if signal.hold is not None:
        return HELD if signal.hold else MEASURED
    # Sparkplug reports by exception, and tells when a source has gone.
    return HELD if signal.kind == "sparkplug" else HELD_IF_SPARSE


def signal_keys(model: Model) -> list[str]:
    """A name for each column that no other of the model has, whatever the signals are called."""
    return [
        *(f"input {name}" for name in model.inputs),
        *(f"output {name}" for name in model.outputs),
        *(f"beside {name}" for name, _ in model.circumstances()),
    ]


def place_of(model: Model, circumstance: str) -> int:
    """Its column, or -1."""
    names = [name for name, _ in model.circumstances()]
    first = len(model.inputs) + len(model.outputs)
    return first + names.index(circumstance) if circumstance in names else -1


def wire(model: Model, wiring: Any) -> None:
    """Tells an estimator where in a row those circumstances are."""
    wiring.limits[:] = [signal.limits for signal in model.inputs.values()]
    for y, (name, output) in enumerate(model.outputs.items()):
        wired = wiring.columns[y]
        wired["enabled"] = place_of(model, "enabled")
        wired["setpoint"] = place_of(model, f"{name}.setpoint")
        wired["mode"] = place_of(model, f"{name}.mode")
        wired["manual"] = output.mode.manual if output.mode else 0


def row_width(model: Model) -> int:
    return len(columns(model))


def every_column(models: Mapping[str, Model]) -> list[tuple[str, Column]]:
    """With its model's name. A signal's number is its place in this list."""
    return [(name, column) for name, model in models.items() for column in columns(model)]


def sources(models: Mapping[str, Model]) -> Iterator[Source]:
    for number, (_, column) in enumerate(every_column(models)):
        yield Source(
            signal=number,
            topic=column.signal.topic,
            field=column.signal.field,
            time_field=column.signal.time_field,
            keeps=column.kind in (HELD, SETTING),
            format=column.signal.kind,
            words=column.words,
        )
