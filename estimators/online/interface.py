"""What an estimator implements.

State is a named tuple of arrays whose first axis is the unit: one output of one model. Fields
named `scratch...` are working space, shared by all units. Those named `fixed...` follow
from the configuration. Neither kind is saved.

A regression implements `predict` and `learn`, and lagged.py makes a dynamic model of it. An
estimator with dynamics of its own implements `expect`, `absorb` and `simulate` instead. A
`wrapper` holds another state, and passes on each call that it does not implement itself.
"""

import functools
import math
from typing import Any, NamedTuple

from ..core.compiling import Floats, Integers, Record, implements, interface

Status = dict[str, Any]


class Shape(NamedTuple):
    inputs: int
    outputs: int
    feedthrough: bool = False
    horizon: int = 0


class Regressors(NamedTuple):
    """x = transform h, where h holds plain lags, or the caller's own regressors.

    The target is the measurement less `base` h.
    """

    transform: Floats  # Its first row, for the constant, is zero.
    base: Floats
    signals: Integers  # By element of h, the signal that it is a lag of.
    own: int  # How many are earlier outputs. They come first.

    @property
    def size(self) -> int:
        return len(self.transform)


@functools.singledispatch
def status(state: Any, unit: int) -> Status:
    """What is particular to a method, in plain values. `weights` are those of a linear one."""
    return {}


@interface
def predict(regression: Any, unit: int, x: Floats) -> float:
    """The target expected for regressors `x`, or NaN. `x[0]` is 1, or 0 for no offset."""
    ...


@interface
def learn(regression: Any, unit: int, x: Floats, target: float, variance: float) -> None:
    """Takes in one sample, all of it finite. Only least squares heeds its noise's `variance`."""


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


@interface
def free_width(model: Any, unit: int, row: Record) -> float:
    """Half the interval of the last `expect`, where the model knows that better than its errors
    one row ahead tell. Otherwise NaN."""
    return math.nan


@interface
def hand_over(
    model: Any, unit: int, past: Floats, plan: Floats, path: Floats, widths: Floats, spare: Floats
) -> None:
    """May mend a path of `simulate`, and its half intervals. `spare` has two rows as long."""


def wrapper[State](state: type[State]) -> type[State]:
    """Marks a state whose first field is another state, to which every call goes by default."""
    implements(predict, state)(_pass_predict)
    implements(learn, state)(_pass_learn)
    implements(expect, state)(_pass_expect)
    implements(absorb, state)(_pass_absorb)
    implements(simulate, state)(_pass_simulate)
    status.register(state, _pass_status)
    return state


WRAPPED = 0  # The first field.


def _pass_predict(state: Any, unit: int, x: Floats) -> float:
    return predict(state[WRAPPED], unit, x)


def _pass_learn(state: Any, unit: int, x: Floats, target: float, variance: float) -> None:
    learn(state[WRAPPED], unit, x, target, variance)


def _pass_expect(state: Any, unit: int, past: Floats) -> float:
    return expect(state[WRAPPED], unit, past)


def _pass_absorb(state: Any, unit: int, past: Floats, row: Record) -> None:
    absorb(state[WRAPPED], unit, past, row)


def _pass_simulate(state: Any, unit: int, past: Floats, plan: Floats, path: Floats) -> None:
    simulate(state[WRAPPED], unit, past, plan, path)


def _pass_status(state: Any, unit: int) -> Status:
    return status(state[WRAPPED], unit)
