"""Numbers every model's signals, and gives each a column in its model's rows."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..adapters.payloads import Source
from .config import Model, Signal

MEASURED, HELD_IF_SPARSE, HELD, SETTING = range(4)


class Column(NamedTuple):
    name: str
    signal: Signal
    place: int
    kind: int


def columns(model: Model) -> Iterator[Column]:
    """A row holds the inputs, the outputs, then optionally `enabled`."""
    kinds = {None: HELD_IF_SPARSE, True: HELD, False: MEASURED}
    for place, (name, signal) in enumerate(model.inputs.items()):
        yield Column(name, signal, place, kinds[signal.hold])
    for place, (name, signal) in enumerate(model.outputs.items(), len(model.inputs)):
        yield Column(name, signal, place, MEASURED)
    if model.enabled:
        yield Column("enabled", model.enabled, len(model.inputs) + len(model.outputs), SETTING)


def row_width(model: Model) -> int:
    return 1 + max(column.place for column in columns(model))


def sources(models: Mapping[str, Model]) -> Iterator[Source]:
    every = (column for model in models.values() for column in columns(model))
    for number, (_, signal, _, kind) in enumerate(every):
        yield Source(number, signal.topic, signal.field, signal.time_field, kind in (HELD, SETTING))
