"""At a first start, a second process compiles the kernels that all models share.

Meanwhile the first compiles the estimators' own, and it then finds the others in the cache.
"""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator

from ...adapters.readings import Readings
from ...estimators.advice import compile_simulation
from ...estimators.identification import compile_review
from ...estimators.online import is_first_start
from ..config.types import Input, Model, Output
from ..engine.grid import Grid


@contextlib.contextmanager
def with_a_second_core() -> Iterator[None]:
    if not is_first_start() or (os.process_cpu_count() or 1) < 2:
        yield
        return
    quiet = subprocess.DEVNULL  # Whatever fails here fails again in the first process.
    command = [sys.executable, "-P", "-m", __name__]
    with subprocess.Popen(command, stdout=quiet, stderr=quiet) as second:
        try:
            yield
        finally:
            second.kill()


if __name__ == "__main__":
    compile_review()
    list(Grid([Model(1, {"u": Input("u")}, {"y": Output("y")})]).feed(Readings(), 0))
    compile_simulation()
