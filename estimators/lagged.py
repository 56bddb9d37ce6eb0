"""Makes a dynamic model of any regression: lags in, the output's change out."""

import math
from typing import Any, NamedTuple

import numpy as np

from . import skips
from .compiled import Floats, Record, Records, implements, inline, records, subroutine
from .interface import Shape, absorb, expect, learn, predict, simulate
from .options import LaggedMethod
from .vectors import push_row

DRIFT_MEMORY = 30
APPRENTICESHIP = 6  # Samples for each weight.


class Lagged(NamedTuple):
    regression: Any
    status: Records
    scratch_x: Floats


def allocate_lagged(method: LaggedMethod, units: int, shape: Shape) -> Lagged:
    size = 1 + method.lags * (1 + shape.inputs)
    status = records(
        units,
        drift=0.0,  # While the plant is idle the regression rests, and this follows the load.
        lessons=0,
        credit=1.0,
        agreement=0.0,
        claimed=0.0,
    )
    return Lagged(method.module.allocate(method, units, size), status, np.ones(size))


@inline
def build_regressors(past: Floats, x: Floats) -> None:
    """Earlier outputs enter as differences: the same model, but far less collinear."""
    signals, lags = past.shape
    x[1] = past[0, 0]
    for age in range(1, lags):
        x[1 + age] = past[0, age - 1] - past[0, age]
    for signal in range(1, signals):
        for age in range(lags):
            x[1 + signal * lags + age] = past[signal, age]


@subroutine
def _review(model: Lagged, unit: int, change: float) -> None:
    """A regression with few samples predicts wildly, so it is heeded as far as it was right."""
    status, claim = model.status[unit], predict(model.regression, unit, model.scratch_x)
    if claim * claim > 0:
        status.agreement = 0.8 * status.agreement + claim * change
        status.claimed = 0.8 * status.claimed + claim * claim
        status.credit = min(max(status.agreement / status.claimed, 0.0), 1.0)
    status.lessons += 1
    if status.lessons == APPRENTICESHIP * len(model.scratch_x):
        status.credit = 1.0


@implements(expect)
def _expect(model: Lagged, unit: int, past: Floats) -> float:
    build_regressors(past, model.scratch_x)
    status, change = model.status[unit], predict(model.regression, unit, model.scratch_x)
    return past[0, 0] + status.drift + (0.0 if math.isnan(change) else status.credit * change)


@implements(absorb)
def _absorb(model: Lagged, unit: int, past: Floats, row: Record) -> None:
    status, x = model.status[unit], model.scratch_x
    if row.skip == skips.LEARNT and row.sound_rows < past.shape[1]:
        row.skip = skips.HISTORY
    if row.skip == skips.LEARNT:
        build_regressors(past, x)
        if status.lessons < APPRENTICESHIP * len(x):
            _review(model, unit, row.output - past[0, 0])
        learn(model.regression, unit, x, row.output - past[0, 0])
        status.drift = 0.0
    elif row.skip == skips.IDLE and row.sound_rows:
        status.drift += (row.output - row.expected) / DRIFT_MEMORY


@implements(simulate)
def _simulate(model: Lagged, unit: int, past: Floats, plan: Floats, path: Floats) -> None:
    for h in range(len(path)):
        path[h] = expect(model, unit, past)
        push_row(past, path[h], plan[min(h, len(plan) - 1)])
