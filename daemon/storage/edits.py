"""Carries what was learnt over to an edited configuration."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import msgspec

from ...adapters.errors import UserError
from ..config import Model
from ..engine import Engine
from .database import Database
from .packing import pack, pack_arrays, unpack, unpack_arrays

EDITED, RESET, REPLACED = "edited", "reset", "replaced"


class Aside(NamedTuple):
    """A row of the table of that name."""

    name: str
    definition: bytes
    time: float
    reason: str
    samples: int
    state: bytes


class Succession(NamedTuple):
    engine: Engine
    aside: list[Aside]
    revived: list[int]  # Rows of that table that are in use again.


def meaning(model: Model) -> tuple[object, ...]:
    """What learnt state rests on. All else may be edited freely."""
    signals = (
        frozenset((key, signal.topic, signal.field) for key, signal in side.items())
        for side in (model.inputs, model.outputs)
    )
    return model.period, model.feedthrough, model.estimator.structure, *signals


def restore(engine: Engine, m: int, snapshot: bytes) -> None:
    """A sound snapshot may still not fit, if another version laid its arrays out."""
    arrays = unpack_arrays(snapshot)
    try:
        engine.restore(m, arrays)
    except (ValueError, KeyError) as error:
        raise UserError(
            f"what is saved for {engine.names[m]!r} is from another version of duhamel ({error}). "
            "It was left as it is. Use that version, or set `state` to another folder."
        ) from None


def set_aside(engine: Engine, m: int, reason: str) -> list[Aside]:
    if not (samples := int(engine.grid.rows[m])):
        return []
    definition, state = pack(engine.models[m]), pack_arrays(engine.save(m))
    return [Aside(engine.names[m], definition, time.time(), reason, samples, state)]


def succeed(
    old: Engine | None, models: Mapping[str, Model], database: Database, worker: Executor | None
) -> Succession:
    """A model takes the state of one with its meaning: its own, a renamed one's, or its own from
    before an edit that has been undone."""
    before = old.by_name if old else {}
    places = {name: m for m, name in enumerate(before)}
    query = "SELECT number, name, definition FROM aside WHERE reason = ? ORDER BY number"
    shelf = [
        (number, name, unpack(blob, Model)) for number, name, blob in database.run(query, EDITED)
    ]
    sources = _pair(models, [(name, name, model) for name, model in before.items()])
    sources |= _pair({name: models[name] for name in models if name not in sources}, shelf)
    ordered = {
        n: in_order_of(sources[n][1], model) if n in sources else model
        for n, model in models.items()
    }
    engine, used = Engine(ordered, worker), {source for source, _ in sources.values()}
    for m, name in enumerate(models):
        source, _ = sources.get(name, (None, None))
        if isinstance(source, int):
            (blob,) = database.run("SELECT state FROM aside WHERE number = ?", source).fetchone()
            restore(engine, m, blob)
        elif old and source:
            engine.restore(m, old.save(places[source]))
    aside = [
        row
        for name, m in places.items()
        if old and name not in used
        for row in set_aside(old, m, EDITED)
    ]
    return Succession(engine, aside, [source for source in used if isinstance(source, int)])


def _pair(
    models: Mapping[str, Model], offers: Sequence[tuple[str | int, str, Model]]
) -> dict[str, tuple[str | int, Model]]:
    """Gives each offer of a source, name and definition to at most one model with its meaning.

    Several models may share a meaning, so the closest likeness goes first, and then the last offer.
    """
    pairs: dict[str, tuple[str | int, Model]] = {}
    for likeness in (lambda name, _: name, lambda _, model: pack(model), lambda *_: None):
        taken, free = {source for source, _ in pairs.values()}, defaultdict(list)
        for source, name, model in offers:
            if source not in taken:
                free[meaning(model), likeness(name, model)].append((source, model))
        for name, model in models.items():
            if name not in pairs and (alike := free[meaning(model), likeness(name, model)]):
                pairs[name] = alike.pop()
    return pairs


def in_order_of(earlier: Model, model: Model) -> Model:
    """State is by position, and the order of the names in a file means nothing."""
    inputs = {name: model.inputs[name] for name in earlier.inputs}
    outputs = {name: model.outputs[name] for name in earlier.outputs}
    return msgspec.structs.replace(model, inputs=inputs, outputs=outputs)
