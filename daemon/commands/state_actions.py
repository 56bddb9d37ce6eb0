"""What each action of `duhamel state` does."""

import contextlib
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from ...adapters.errors import UserError, suggestion
from ...adapters.mqtt.messages import cleared_model
from ...adapters.results import seconds
from ..config.reader import read_config
from ..config.types import Config, Model
from ..console import plain_console, plain_table
from ..engine.engine import Engine
from ..shards.sharing import saved_shares, saved_stores
from ..shards.stores import opened_store, replacing_models
from ..storage import edits, shelf
from ..storage.database import Database, back_up
from ..storage.keeper import Keeper


def _engine_with(name: str, keeper: Keeper) -> Engine:
    if not (engine := keeper.engine):
        raise UserError(f"nothing has been saved in {keeper.database.file.parent} yet")
    if name not in engine.places:
        raise UserError(f"there is no model {name!r}. {suggestion(name, engine.names)}")
    return engine


def _share_with(name: str, path: Path) -> Config:
    """Of the shard that has this model, or else of any."""
    shares = list(saved_shares(read_config(path)))
    return next((own for own in shares if name in own.models), shares[0])


def list_state(path: Path) -> None:
    table = plain_table("model", "state", "number", "samples", "as of (UTC)", text_columns=2)
    for own in saved_stores(read_config(path)).values():
        with opened_store(own, writing=False, salvage=True) as keeper:
            if engine := keeper.engine:
                for m, name in enumerate(engine.names):
                    samples, time = engine.grid.position(m)
                    date = "-" if time is None else _date(seconds(time))
                    table.add_row(name, "in use", "", f"{samples:,}", date)
            for row in keeper.unreadable:
                table.add_row(row.name, "cannot be read", "", "-", "-")
            for label in keeper.shelf.labels():
                figures = str(label.number), f"{label.samples:,}", _date(label.time)
                table.add_row(label.name, f"set aside: {label.reason}", *figures)
    plain_console().print(table)


def _date(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%F %T}"


def export_state(path: Path, name: str, target: Path) -> None:
    with opened_store(_share_with(name, path), writing=False, salvage=True) as keeper:
        if any(row.name == name for row in keeper.unreadable):
            raise UserError(f"what is saved for {name!r} cannot be read")
        engine = _engine_with(name, keeper)
        arrays = engine.save_learnt(engine.places[name])
        model = engine.by_name[name]
    try:
        with target.open("xb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)
    except OSError as error:
        raise UserError(f"cannot write {target}: {error.strerror}. Choose another file.") from None
    order = f"inputs {', '.join(model.inputs)}; outputs {', '.join(model.outputs)}"
    print(f"Wrote {name} to {target}: {model.estimator.label}; {order}")


def reset_state(path: Path, name: str) -> None:
    config = _share_with(name, path)
    if name not in config.models:
        raise UserError(f"there is no model {name!r}. {suggestion(name, read_config(path).models)}")
    with opened_store(config, writing=True, salvage=True) as keeper:
        old = _engine_with(name, keeper)
        new = replacing_models(old, {name: old.by_name[name]}, shelf.RESET)
        keeper.change_to(new, [*keeper.unsent, cleared_model(name)])
    print(f"{name} starts afresh. What it had learnt is set aside.")


def restore_state(path: Path, name: str, number: int | None) -> None:
    with opened_store(_share_with(name, path), writing=True) as keeper:
        old = _engine_with(name, keeper)
        label = _to_restore(keeper.shelf.labels(), name, old.by_name[name], number)
        earlier = label.model()
        new = replacing_models(
            old, {name: edits.in_order_of(earlier, old.by_name[name])}, shelf.UNDONE
        )
        try:
            new.hand_over(name, earlier, keeper.shelf.state(label), {})
        except (ValueError, KeyError) as error:
            raise label.unreadable(error) from None
        new.revived.append(label)
        keeper.change_to(new, keeper.unsent)
    print(f"{name} is back at {label.samples:,} samples.")


def _to_restore(
    labels: Sequence[shelf.Label], name: str, model: Model, number: int | None
) -> shelf.Label:
    """Without a number, each call goes one step further back, and in the end comes round again."""
    fitting = [
        label
        for label in labels
        if (label.name == name if number is None else label.number == number)
        and not label.part
        and label.reason != shelf.UNREADABLE
        and edits.meaning(label.model()) == edits.meaning(model)
    ]
    if not fitting:
        which = "" if number is None else f" as number {number}"
        raise UserError(f"no state that fits {name} is set aside{which}. See `duhamel state list`.")
    further_back = [label for label in fitting if label.reason != shelf.UNDONE]
    return further_back[-1] if further_back else fitting[0]


def purge_state(path: Path, name: str | None) -> None:
    count = 0
    names: set[str] = set()
    with contextlib.ExitStack() as stack:  # All first, so that a running shard stops it all.
        databases = [
            stack.enter_context(contextlib.closing(Database(Path(own.state), writing=True)))
            for own in saved_stores(read_config(path)).values()
        ]
        for database in databases:
            with database.explaining(), database.transaction():
                labels = shelf.Shelf(database).labels()
                doomed = [label for label in labels if name in (None, label.name)]
                shelf.Shelf(database).remove(doomed)
                database.release_space()
            count += len(doomed)
            names |= {label.name for label in labels}
    if name is not None and not count:
        hint = suggestion(name, sorted(names)) if names else ""
        raise UserError(f"nothing is set aside for {name!r}. {hint}".strip())
    print(f"Deleted {count} state(s) that were set aside.")


def back_up_state(path: Path, target: Path) -> None:
    config = read_config(path)
    stores = {
        shard.folder(config).relative_to(config.state): Path(own.state)
        for shard, own in saved_stores(config).items()
    }
    back_up(stores, target)
    print(f"Copied the state to {target}. To go back to it, put it in place of {config.state}.")
