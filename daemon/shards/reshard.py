"""`duhamel reshard`: changes the number of shards, and loses no message and no state.

The new sessions are opened first, so that they queue whatever the old ones are not drained of.
What both get is a repeat, which changes nothing.
"""

import asyncio
import contextlib
import dataclasses
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from ...adapters.errors import UserError
from ...adapters.formats import decoder
from ...adapters.mqtt.broker import Broker
from ...adapters.mqtt.messages import Outgoing, cleared_model, topic_for
from ...adapters.mqtt.visits import visiting
from ..config.columns import sources
from ..config.credentials import broker_for
from ..config.types import Config, Model
from ..engine.engine import Engine
from ..live.draining import drain
from ..storage import edits, shelf
from ..storage.database import Database
from ..storage.keeper import Keeper
from ..storage.packing import Damaged, pack, unpack
from .lease import newest_store
from .sharing import Shard, busy_shards, layout_folder, saved_totals, shard_of, share


def reshard(config: Config, total: int) -> None:
    if not (others := [saved for saved in saved_totals(config) if saved != total]):
        print(f"Nothing in {config.state} is of another number of shards.")
        return
    if len(others) > 1 or config.publish == "none":
        raise UserError("this needs `publish`, and the state of one number of shards")
    stores = (Shard(number, others[0]) for number in range(others[0]))
    old = [
        share(config, shard)
        for shard in stores
        if (newest_store(shard.folder(config)) / "duhamel.db").exists()
    ]
    with (
        contextlib.ExitStack() as stack,
        asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner,
    ):
        instances = [_instance(own) for own in old]  # This also finds a shard that still runs.
        if total not in saved_totals(config):
            for shard in busy_shards(config, others[0]):
                if share(config, shard).state not in (own.state for own in old):
                    raise UserError(
                        f"{config.state} has nothing of shard {shard}. Put its folder there or, if "
                        "it has never run, run it once."
                    )
            draft = replace(config, state=str(Path(config.state, "draft")))
            new = {shard: share(draft, shard) for shard in (Shard(n, total) for n in range(total))}
            databases = {
                shard: stack.enter_context(_opened(own)) for shard, own in new.items() if own.models
            }
            for shard, database in databases.items():
                runner.run(_open_session(new[shard], database))
            for own in (own for own in old if own.models):
                runner.run(drain(own))
            _move(old, {shard: (new[shard], database) for shard, database in databases.items()})
            stack.close()
            _layout(draft, total).rename(_layout(config, total))
            shutil.rmtree(draft.state)
        for own, instance in zip(old, instances, strict=True):
            broker = dataclasses.replace(broker_for(own, instance), session=0)
            runner.run(
                _visit(broker, [], [Outgoing(topic_for("status", instance), b"", retain=True)])
            )
    (retired := Path(config.state, time.strftime("retired-%Y%m%d-%H%M%S"))).mkdir(exist_ok=True)
    _layout(config, others[0]).rename(retired / _layout(config, others[0]).name)
    print(
        f"Moved {len(config.models)} model(s) from {others[0]} to {total} shard(s). "
        f"The old state is in {retired}."
    )


def _layout(config: Config, total: int) -> Path:
    """The one name that holds all the state, so that a rename moves it whole or not at all."""
    return layout_folder(config, total) if total > 1 else Path(config.state, "duhamel.db")


def _opened(config: Config) -> contextlib.closing[Database]:
    return contextlib.closing(Database(Path(config.state), writing=True, rate=config.rate))


def _instance(config: Config) -> str:
    with _opened(config) as database:
        return config.instance or database.fact("instance")


async def _open_session(config: Config, database: Database) -> None:
    topics = decoder.Decoder(sources(config.models), decoder.Readers(print, config.formats)).topics
    database.note("topics", pack(topics))
    broker = broker_for(config, config.instance or database.fact("instance"))
    await _visit(dataclasses.replace(broker, session=0), [], [])  # Ends any older one.
    await _visit(broker, topics, [])


async def _visit(broker: Broker, topics: Sequence[str], messages: Sequence[Outgoing]) -> None:
    """Acknowledges nothing, so what arrives stays queued."""
    # Under MQTT 3.1.1, only a will shows whether the broker takes such a message.
    will = messages[0] if messages else None
    async with visiting(
        broker, topics, will=will, farewell_seconds=5, remedy="Run this again."
    ) as visit:
        while not visit.subscribed:
            await visit.poll()
        visit.check_granted()
        visit.link.outbox += messages


def _move(old: Sequence[Config], new: dict[Shard, tuple[Config, Database]]) -> None:
    keepers, aside, places = [], [], dict[str, tuple[Engine, int]]()
    for own in old:
        with _opened(own) as database:
            keepers.append(keeper := Keeper(database))
            keeper.recover(own.publish == "batch")
            aside += keeper.shelf.rows()
        for m, name in enumerate(keeper.engine.names if keeper.engine else ()):
            assert keeper.engine
            if name in own.models:
                places[name] = keeper.engine, m
            else:  # An edit has left its shard with nothing to run.
                aside += shelf.set_aside(keeper.engine, m, shelf.EDITED)
                keeper.unsent += [cleared_model(name)] * all(name not in one.models for one in old)
    unsent, first = [message for keeper in keepers for message in keeper.unsent], min(new)
    for shard, (own, database) in new.items():
        # As they were saved, which may order their signals otherwise than the file does.
        moved = edits.Succession(None, {name: places[name][0].by_name[name] for name in own.models})
        for m, name in enumerate(moved.engine.names):
            moved.engine.restore(m, places[name][0].save(places[name][1]))
        homes = (_home_of(row, shard.total) for row in aside)
        moved.aside = [
            row
            for row, home in zip(aside, homes, strict=True)
            if shard == (home if home in new else first)
        ]
        keeper = Keeper(database)
        keeper.clock = max(one.clock for one in keepers)
        keeper.shelf.remove(keeper.shelf.labels())  # Of an attempt that broke off.
        keeper.change_to(moved, unsent * (shard == first))


def _home_of(row: shelf.Aside, total: int) -> Shard | None:
    """None for a model that was set aside because its definition cannot be read."""
    try:
        return Shard(shard_of(unpack(row.definition, Model), total), total)
    except Damaged:
        return None
