"""`duhamel compile`: fills the compile cache ahead of a start."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from ...estimators.options import ESTIMATORS, method_named
from ..config.types import Diagnosis, Goal, Input, Model, Output

SUMMARY = "compile the estimators now, so that no start has to"


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "config", type=Path, nargs="?", help="default: every estimator, with its default options"
    )


def execute(arguments: Namespace) -> None:
    from ..config.reader import read_config

    notice = "Compiling, unless the cache has it all. Each estimator takes about ten seconds."
    print(notice, flush=True)
    if arguments.config:
        compile_for(read_config(arguments.config).models.values())
    else:
        compile_for(_models_with_everything())


def compile_for(models: Iterable[Model]) -> None:
    from ...estimators.advice import compile_simulation
    from ..engine.engine import Engine
    from ..history.rows import RowBuffers
    from ..history.thinning import compile_thinning

    one_of_each_kind = {
        repr((m.estimator, m.compare, not m.diagnosis, not m.goal, not m.horizon)): m
        for m in models
    }
    engine = Engine(one_of_each_kind)
    engine.compile()
    RowBuffers(engine.models)
    compile_thinning()
    engine.encoder(False)
    compile_simulation()


def _models_with_everything() -> list[Model]:
    plain = Model(period=1, inputs={"u": Input("u")}, outputs={"y": Output("y")}, horizon=1)
    analysed = replace(plain, diagnosis=Diagnosis(), goal=Goal(bounds={"u": (0, 1)}, target=0))
    return [analysed, *(replace(plain, estimator=method_named(name)) for name in ESTIMATORS)]
