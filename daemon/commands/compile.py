"""`duhamel compile`: fills the compile cache ahead of a start."""

from collections.abc import Iterable
from pathlib import Path

from ...estimators.options import ESTIMATORS, method_named
from ..config.reader import read_config
from ..config.types import Diagnosis, Goal, Input, Model, Output
from ..engine.engine import Engine
from ..view.history import Rings


def compile_for(models: Iterable[Model]) -> None:
    kinds = {repr((m.estimator, m.compare, not m.diagnosis, not m.goal)): m for m in models}
    (engine := Engine(kinds)).compile()
    Rings(engine.models)
    engine.encoder(False)


def precompile(path: Path | None) -> None:
    first, *others = map(method_named, ESTIMATORS)
    signals = {"u": Input("u")}, {"y": Output("y")}
    everything = Model(
        1, *signals, first, tuple(others), diagnosis=Diagnosis(), goal=Goal({"u": (0, 1)}, 0)
    )
    print(
        "Compiling, unless the cache has it all. Each estimator takes about ten seconds.",
        flush=True,
    )
    compile_for(read_config(path).models.values() if path else [everything])
