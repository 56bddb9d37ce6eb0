"""`duhamel state`, and the warm start from a replay."""

import contextlib
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from ..adapters.errors import UserError, suggestion
from ..adapters.messages import cleared_model
from ..adapters.results import seconds
from .config import Config, Model
from .config_file import read_config
from .engine import Engine
from .shards.sharing import saved_shares
from .storage import edits
from .storage.database import Database
from .storage.keeper import Keeper
from .storage.packing import unpack, unpack_arrays
from .summary import plain_console, plain_table


@contextlib.contextmanager
def _opened(config: Config, writing: bool) -> Iterator[tuple[Keeper, Engine]]:
    """For writing, the store is brought up to the configuration, as a start would do."""
    with contextlib.closing(Database(Path(config.state), writing)) as database:
        keeper = Keeper(database)
        keeper.recover(config.publish == "batch")
        with database.explaining():
            if writing:
                keeper.unsent += keeper.configure(config.models, keeper.unsent)
            if not keeper.engine:
                raise UserError(f"nothing has been saved in {config.state} yet")
            yield keeper, keeper.engine


def _share_with(name: str, path: Path) -> Config:
    """Of the shard that has this model, or else of any."""
    shares = list(saved_shares(read_config(path)))
    return next((own for own in shares if name in own.models), shares[0])


def _place_of(name: str, engine: Engine) -> int:
    if name not in engine.names:
        raise UserError(f"there is no model {name!r}. {suggestion(name, engine.names)}")
    return engine.names.index(name)


def list_state(path: Path) -> None:
    table = plain_table("model", "state", "samples", "as of (UTC)", text_columns=2)
    shares = list(saved_shares(read_config(path)))
    for own in [own for own in shares if Path(own.state, "duhamel.db").exists()] or shares[:1]:
        with _opened(own, writing=False) as (keeper, engine):
            for m, name in enumerate(engine.names):
                samples, time = engine.grid.position(m)
                table.add_row(
                    name, "in use", f"{samples:,}", "-" if time is None else _date(seconds(time))
                )
            for name, reason, samples, time in keeper.database.run(
                "SELECT name, reason, samples, time FROM aside"
            ):
                table.add_row(name, f"set aside: {reason}", f"{samples:,}", _date(time))
    plain_console().print(table)


def _date(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%F %T}"


def export_state(path: Path, name: str, target: Path) -> None:
    with _opened(_share_with(name, path), writing=False) as (_, engine):
        m = _place_of(name, engine)
        arrays, model = engine.save_estimator(m), engine.models[m]
    try:
        with target.open("xb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)
    except OSError as error:
        raise UserError(f"cannot write {target}: {error.strerror}. Choose another file.") from None
    order = f"inputs {', '.join(model.inputs)}; outputs {', '.join(model.outputs)}"
    print(f"Wrote {name} to {target}: {model.estimator.name}; {order}")


def reset_state(path: Path, name: str) -> None:
    with _opened(_share_with(name, path), writing=True) as (keeper, old):
        m = _place_of(name, old)
        engine, aside = (
            _with_models(old, {name: old.models[m]}),
            edits.set_aside(old, m, edits.RESET),
        )
        clearing = cleared_model(name)
        keeper.save_all([*keeper.unsent, clearing], edits.Succession(engine, aside, []))
    print(f"{name} starts afresh. What it had learnt is set aside.")


def restore_state(path: Path, name: str) -> None:
    """Swaps a model's state with the one that was last set aside under its name."""
    with _opened(_share_with(name, path), writing=True) as (keeper, old):
        m = _place_of(name, old)
        query = "SELECT number, definition, state FROM aside WHERE name = ? ORDER BY number DESC"
        for number, definition, state in keeper.database.run(query, name).fetchall():
            if edits.meaning(earlier := unpack(definition, Model)) == edits.meaning(old.models[m]):
                engine = _with_models(old, {name: edits.in_order_of(earlier, old.models[m])})
                engine.restore(m, unpack_arrays(state))
                aside = edits.set_aside(old, m, edits.REPLACED)
                keeper.save_all(keeper.unsent, edits.Succession(engine, aside, [number]))
                return print(f"{name} is back at {engine.grid.rows[m]:,} samples.")
    raise UserError(f"no state that fits {name} is set aside. See `duhamel state list`.")


def _with_models(old: Engine, replaced: Mapping[str, Model]) -> Engine:
    """The replaced models are left blank."""
    engine = Engine(old.by_name | dict(replaced))
    for m, name in enumerate(old.names):
        if name not in replaced:
            engine.restore(m, old.save(m))
    return engine


def check_writable(path: Path) -> None:
    """So that a long replay is not refused only at its end."""
    for own in saved_shares(read_config(path)):
        Database(Path(own.state), writing=True).close()


def warm_start(path: Path, learnt: Mapping[str, Engine]) -> None:
    """Each engine holds one replayed model. Live data need not follow on from the file's."""
    for own in saved_shares(read_config(path)):
        _save_learnt(own, {name: engine for name, engine in learnt.items() if name in own.models})
    print(f"Saved {', '.join(learnt)} for `duhamel run {path}` to go on from.")


def _save_learnt(config: Config, learnt: Mapping[str, Engine]) -> None:
    with _opened(config, writing=True) as (keeper, old):
        engine = _with_models(old, {name: replayed.models[0] for name, replayed in learnt.items()})
        aside = []
        for name, replayed in learnt.items():
            m, rows = _place_of(name, old), {"grid.model.rows": replayed.grid.rows}
            aside += edits.set_aside(old, m, edits.REPLACED)
            engine.restore(m, engine.save(m) | replayed.save_estimator(0) | rows)
        keeper.save_all(keeper.unsent, edits.Succession(engine, aside, []))
