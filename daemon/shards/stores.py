"""Opens a shard's saved state outside the daemon, for the commands that read or change it."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from ...adapters.mqtt.messages import event_message
from ..config.types import Config, Model
from ..engine.engine import Engine
from ..storage import edits, shelf
from ..storage.database import Database
from ..storage.keeper import Keeper


def writable_database(config: Config) -> contextlib.closing[Database]:
    return contextlib.closing(Database(Path(config.state), writing=True, rate=config.rate))


@contextlib.contextmanager
def opened_store(config: Config, writing: bool, salvage: bool = False) -> Iterator[Keeper]:
    """For writing, the store is brought up to the configuration, as a start would do."""
    with contextlib.closing(Database(Path(config.state), writing)) as database:
        keeper = Keeper(database)
        keeper.recover(config.publish == "batch", salvage)
        with database.explaining():
            if keeper.loss:  # Here, and by the daemon at its next start.
                print(f"Note that {keeper.loss.message}.")
                instance = config.instance or database.fact("instance")
                keeper.unsent.append(event_message(keeper.loss, instance))
                keeper.note_loss_told()
            if writing:
                unreadable = keeper.unreadable
                keeper.unsent += keeper.configure(config.models, keeper.unsent)
                for row in unreadable:
                    print(f"What was saved for {row.name} cannot be read, and is set aside.")
            yield keeper


def replacing_models(old: Engine, replaced: Mapping[str, Model], reason: str) -> edits.Succession:
    """The replaced models are left blank, and what they had is set aside."""
    kept = old.by_name.keys() - replaced.keys()
    new = edits.Succession(old, old.by_name | dict(replaced), kept)
    for name in replaced:
        new.aside += shelf.set_aside(old, old.places[name], reason)
    return new
