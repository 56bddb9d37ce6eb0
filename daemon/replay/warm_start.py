"""Saves what a replay has learnt as the state that `duhamel run` goes on from."""

from collections.abc import Mapping
from pathlib import Path

from ..config.reader import read_config
from ..config.types import Config
from ..engine.engine import Engine
from ..shards.sharing import saved_shares
from ..shards.stores import opened_store, replacing_models
from ..storage import shelf
from ..storage.database import Database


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
    with opened_store(config, writing=True) as keeper:
        assert keeper.engine
        models = {name: replayed.models[0] for name, replayed in learnt.items()}
        new = replacing_models(keeper.engine, models, shelf.REPLACED)
        for name, replayed in learnt.items():
            m = new.engine.places[name]
            rows = {"grid.model.rows": replayed.grid.rows}
            new.engine.restore(m, new.engine.save(m) | replayed.save_learnt(0) | rows)
        keeper.change_to(new, keeper.unsent)
