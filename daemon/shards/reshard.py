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
from ...adapters.mqtt.messages import Outgoing, topic_for
from ...adapters.mqtt.visits import visiting
from ..config.columns import sources
from ..config.credentials import broker_for
from ..config.types import Config
from ..live.draining import drain
from ..storage import history
from ..storage.database import Database
from ..storage.packing import pack
from .lease import newest_store
from .moving import NewShard, move_models
from .sharing import Shard, busy_shards, every_shard, layout_folder, saved_totals, share
from .stores import writable_database


def reshard(config: Config, total: int) -> None:
    others = [saved for saved in saved_totals(config) if saved != total]
    if not others:
        print(f"Nothing in {config.state} is of another number of shards.")
        return
    if len(others) > 1 or config.publish == "none":
        raise UserError("this needs `publish`, and the state of one number of shards")
    [old_total] = others
    old = [
        share(config, shard)
        for shard in every_shard(old_total)
        if (newest_store(shard.folder(config)) / "duhamel.db").exists()
    ]
    instances = [_instance(own) for own in old]  # This also finds a shard that still runs.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        if total not in saved_totals(config):  # Else an earlier attempt got past this.
            _check_none_missing(config, old, old_total)
            _make_layout(config, old, total, runner)
        for own, instance in zip(old, instances, strict=True):
            runner.run(_end_session(own, instance))
    retired = _retire_layout(config, old_total)
    print(
        f"Moved {len(config.models)} model(s) from {old_total} to {total} shard(s). "
        f"The old state is in {retired}."
    )


def _check_none_missing(config: Config, old: Sequence[Config], old_total: int) -> None:
    found = {own.state for own in old}
    for shard in busy_shards(config, old_total):
        if share(config, shard).state not in found:
            raise UserError(
                f"{config.state} has nothing of shard {shard}. Put its folder there or, if "
                "it has never run, run it once."
            )


def _make_layout(config: Config, old: Sequence[Config], total: int, runner: asyncio.Runner) -> None:
    draft = replace(config, state=str(Path(config.state, "draft")))
    with contextlib.ExitStack() as stack:
        new: dict[Shard, NewShard] = {}
        for shard in busy_shards(draft, total):
            own = share(draft, shard)
            new[shard] = NewShard(own, stack.enter_context(writable_database(own)))
        for one in new.values():
            runner.run(_open_session(one.config, one.database))
        for own in old:
            if own.models:
                runner.run(drain(own))
        move_models(old, new)
    if total == 1:
        _move_own_history(Path(draft.state), Path(config.state))
    _layout(draft, total).rename(_layout(config, total))
    shutil.rmtree(draft.state)


def _retire_layout(config: Config, total: int) -> Path:
    """Returns the folder that holds it now."""
    retired = Path(config.state, time.strftime("retired-%Y%m%d-%H%M%S"))
    retired.mkdir(exist_ok=True)
    layout = _layout(config, total)
    layout.rename(retired / layout.name)
    if total == 1:
        _move_own_history(Path(config.state), retired)
    return retired


def _move_own_history(source: Path, target: Path) -> None:
    """Without shards, it has no folder in common with the store."""
    for file in target.glob(f"{history.FILE}*"):
        file.unlink()
    for file in source.glob(f"{history.FILE}*"):
        file.rename(target / file.name)


def _layout(config: Config, total: int) -> Path:
    """The one name that holds all the state, so that a rename moves it whole or not at all."""
    return layout_folder(config, total) if total > 1 else Path(config.state, "duhamel.db")


def _instance(config: Config) -> str:
    with writable_database(config) as database:
        return config.instance or database.fact("instance")


async def _open_session(config: Config, database: Database) -> None:
    topics = decoder.Decoder(sources(config.models), decoder.Readers(print, config.formats)).topics
    database.note("topics", pack(topics))
    broker = broker_for(config, config.instance or database.fact("instance"))
    await _visit(dataclasses.replace(broker, session=0), [], [])  # Ends any older one.
    await _visit(broker, topics, [])


async def _end_session(config: Config, instance: str) -> None:
    """Also clears the shard's retained status."""
    broker = dataclasses.replace(broker_for(config, instance), session=0)
    await _visit(broker, [], [Outgoing(topic_for("status", instance), b"", retain=True)])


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
