"""Moves the saved models, and what is set aside, from the old shards' stores into the new ones."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...adapters.mqtt.messages import Outgoing, cleared_model
from ..config.types import Config, Model
from ..engine.engine import Engine
from ..storage import edits, history, shelf
from ..storage.database import Database, StoreError
from ..storage.keeper import Keeper
from ..storage.packing import Damaged, unpack
from .sharing import Shard, shard_of
from .stores import writable_database


class NewShard(NamedTuple):
    config: Config
    database: Database


class _Holdings(NamedTuple):
    """All that the old shards had."""

    engines: dict[str, Engine]  # By the name of each model that goes on.
    aside: list[shelf.Aside]
    unsent: list[Outgoing]
    clock: int


def move_models(old: Sequence[Config], new: Mapping[Shard, NewShard]) -> None:
    holdings = _gather(old)
    first = min(new)  # It takes whatever belongs to no new shard.
    aside: dict[Shard, list[shelf.Aside]] = {shard: [] for shard in new}
    for row in holdings.aside:
        home = _home_of(row, first.total)
        aside[home if home and home in new else first].append(row)
    for shard, one in new.items():
        moved = _taken_over({name: holdings.engines[name] for name in one.config.models})
        moved.aside = aside[shard]
        keeper = Keeper(one.database)
        keeper.clock = holdings.clock
        keeper.shelf.remove(keeper.shelf.labels())  # Of an attempt that broke off.
        keeper.change_to(moved, holdings.unsent if shard == first else [])
        _move_history(old, one.config)


def _move_history(old: Sequence[Config], new: Config) -> None:
    """One that cannot be read stays with the old state, and holds nothing up."""
    with contextlib.closing(history.HistoryFile(Path(new.state, history.FILE))) as file:
        for source in (Path(own.state, history.FILE) for own in old):
            try:
                if source.exists():
                    file.adopt(source, new.models)
            except StoreError as error:
                print(f"The history in {source} could not be moved: {error}.")


def _gather(old: Sequence[Config]) -> _Holdings:
    engines: dict[str, Engine] = {}
    aside: list[shelf.Aside] = []
    unsent: list[Outgoing] = []
    clocks = []
    for own in old:
        with writable_database(own) as database:
            keeper = Keeper(database)
            keeper.recover(own.publish == "batch")
            aside += keeper.shelf.rows()
        unsent += keeper.unsent
        clocks.append(keeper.clock)
        if not (engine := keeper.engine):
            continue
        for name, place in engine.places.items():
            if name in own.models:
                engines[name] = engine
                continue
            aside += shelf.set_aside(
                engine, place, shelf.EDITED
            )  # An edit has left its shard idle.
            if not any(name in other.models for other in old):
                unsent.append(cleared_model(name))
    return _Holdings(engines, aside, unsent, max(clocks))


def _taken_over(engines: Mapping[str, Engine]) -> edits.Succession:
    """The models as they were saved, which may order their signals otherwise than the file does."""
    moved = edits.Succession(None, {name: old.by_name[name] for name, old in engines.items()})
    for name, old in engines.items():
        moved.engine.restore(moved.engine.places[name], old.save(old.places[name]))
    return moved


def _home_of(row: shelf.Aside, total: int) -> Shard | None:
    """None for a model that was set aside because its definition cannot be read."""
    try:
        return Shard(shard_of(unpack(row.definition, Model), total), total)
    except Damaged:
        return None
