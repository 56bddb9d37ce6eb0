"""Numbers every model's signals, and gives each a column in its model's rows."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ...adapters.formats.decoder import Source
from .types import Input, Model, Signal

MEASURED, HELD_IF_SPARSE, HELD, SETTING = range(4)


class Column(NamedTuple):
    name: str
    signal: Signal
    place: int
    kind: int
    words: tuple[str, ...]  # That stand for 0, 1 and so on.


def columns(model: Model) -> Iterator[Column]:
    """A row holds the inputs, the outputs, then the signals that tell their circumstances."""
    kinds = {None: HELD_IF_SPARSE, True: HELD, False: MEASURED}
    every: list[tuple[str, Signal, int]] = []
    every += [(name, signal, kinds[_holds(signal)]) for name, signal in model.inputs.items()]
    every += [(name, signal, MEASURED) for name, signal in model.outputs.items()]
    every += [
        (name, signal, HELD if name.endswith(".setpoint") else SETTING)
        for name, signal in model.circumstances()
    ]
    for place, (name, signal, kind) in enumerate(every):
        is_label = model.diagnosis and signal is model.diagnosis.label
        words = model.diagnosis.states if model.diagnosis and is_label else ()
        yield Column(name, signal, place, kind, words)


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


def _holds(signal: Input) -> bool | None:
    """Sparkplug reports by exception, and tells when a source has gone."""
    return True if signal.hold is None and signal.kind == "sparkplug" else signal.hold


def wire(model: Model, wiring: Any) -> None:
    """Tells an estimator where in a row those circumstances are."""
    wiring.limits[:] = [signal.limits for signal in model.inputs.values()]
    for y, (name, output) in enumerate(model.outputs.items()):
        found = (place_of(model, key) for key in ("enabled", f"{name}.setpoint", f"{name}.mode"))
        wired = wiring.columns[y]
        wired["enabled"], wired["setpoint"], wired["mode"] = found
        wired["manual"] = output.mode.manual if output.mode else 0


def row_width(model: Model) -> int:
    return 1 + max(column.place for column in columns(model))


def every_column(models: Mapping[str, Model]) -> list[tuple[str, Column]]:
    """With its model's name. A signal's number is its place in this list."""
    return [(name, column) for name, model in models.items() for column in columns(model)]


def sources(models: Mapping[str, Model]) -> Iterator[Source]:
    for number, (_, (_, signal, _, kind, words)) in enumerate(every_column(models)):
        yield Source(
            number,
            signal.topic,
            signal.field,
            signal.time_field,
            kind in (HELD, SETTING),
            signal.kind,
            words,
        )
