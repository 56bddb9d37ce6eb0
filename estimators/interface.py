"""What an estimator implements.

State is a named tuple of arrays whose first axis is the unit: one output of one model. Fields
named `scratch...` are working space, shared by all units. Those named `fixed...` follow
from the configuration. Neither kind is saved.

A regression implements `predict` and `learn`, and lagged.py makes a dynamic model of it. An
estimator with dynamics of its own implements `expect`, `absorb` and `simulate` instead.
"""

from typing import Any, NamedTuple

from .compiled import Floats, Record, interface


class Shape(NamedTuple):
    inputs: int
    outputs: int
    feedthrough: bool = False
    horizon: int = 0


@interface
def predict(regression: Any, unit: int, x: Floats) -> float:
    """The target expected for regressors `x`, or NaN. `x[0]` is always 1."""
    ...


@interface
def learn(regression: Any, unit: int, x: Floats, target: float) -> None:
    """Takes in one sample, all of it finite."""


@interface
def expect(model: Any, unit: int, past: Floats) -> float:
    """The output that follows `past`: a row for the output, then each input, newest first."""
    ...


@interface
def absorb(model: Any, unit: int, past: Floats, row: Record) -> None:
    """Takes in the row that followed `past`, believed or not. See `stream.Track.row`."""


@interface
def simulate(model: Any, unit: int, past: Floats, plan: Floats, path: Floats) -> None:
    """Runs on from `past`, which it overwrites. `plan[h]` joins the inputs after `path[h]`."""
