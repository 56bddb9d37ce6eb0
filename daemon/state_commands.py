"""`duhamel state`, and the warm start from a replay."""

import contextlib
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from rich.console import Console

from ..adapters.errors import UserError, suggestion
from ..adapters.messages import Outgoing, topic_for
from ..adapters.results import seconds
from .config_file import read_config
from .engine import Engine
from .storage import edits
from .storage.database import Database
from .storage.keeper import Keeper
from .summary import plain_table


@contextlib.contextmanager
def _opened(path: Path, writing: bool) -> Iterator[tuple[Keeper, Engine]]:
    """For writing, the store is brought up to the configuration, as a start would do."""
    config = read_config(path)
    with contextlib.closing(Database(Path(config.state), writing)) as database:
        keeper = Keeper(database)
        keeper.recover(config.publish == "batch")
        with database.explaining():
            if writing:
                keeper.unsent += keeper.configure(config.models, keeper.unsent)
            if not keeper.engine:
                raise UserError(f"nothing has been saved in {config.state} yet")
            yield keeper, keeper.engine


def _place_of(name: str, engine: Engine) -> int:
    if name not in engine.names:
        raise UserError(f"there is no model {name!r}. {suggestion(name, engine.names)}")
    return engine.names.index(name)


def list_state(path: Path) -> None:
    table = plain_table("model", "state", "samples", "as of (UTC)", text_columns=2)
    with _opened(path, writing=False) as (keeper, engine):
        for m, name in enumerate(engine.names):
            samples, time = engine.grid.position(m)
            table.add_row(
                name, "in use", f"{samples:,}", "-" if time is None else _date(seconds(time))
            )
        for name, reason, samples, time in keeper.database.run(
            "SELECT name, reason, samples, time FROM aside"
        ):
            table.add_row(name, f"set aside: {reason}", f"{samples:,}", _date(time))
    Console(markup=False, highlight=False, emoji=False).print(table)


def _date(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%F %T}"


def export_state(path: Path, name: str, target: Path) -> None:
    with _opened(path, writing=False) as (_, engine):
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
    with _opened(path, writing=True) as (keeper, engine):
        m = _place_of(name, engine)
        aside = edits.set_aside(engine, m, edits.RESET)
        engine.restore(m, Engine({name: engine.models[m]}).save(0))
        clearing = Outgoing(topic_for("model", name), b"", True)
        keeper.save_all([*keeper.unsent, clearing], edits.Succession(engine, aside, []))
    print(f"{name} starts afresh. What it had learnt is set aside.")


def check_writable(path: Path) -> None:
    """So that a long replay is not refused only at its end."""
    Database(Path(read_config(path).state), writing=True).close()


def warm_start(path: Path, learnt: Mapping[str, Engine]) -> None:
    """Each engine holds one replayed model. Live data need not follow on from the file's."""
    with _opened(path, writing=True) as (keeper, old):
        pairs = zip(old.names, old.models, strict=True)
        engine = Engine({n: learnt[n].models[0] if n in learnt else model for n, model in pairs})
        aside = []
        for m, name in enumerate(old.names):
            if replayed := learnt.get(name):
                aside += edits.set_aside(old, m, edits.REPLACED)
                rows = {"grid.model.rows": replayed.grid.rows}
                engine.restore(m, engine.save(m) | replayed.save_estimator(0) | rows)
            else:
                engine.restore(m, old.save(m))
        keeper.save_all(keeper.unsent, edits.Succession(engine, aside, []))
    print(f"Saved {', '.join(learnt)} for `duhamel run {path}` to go on from.")
