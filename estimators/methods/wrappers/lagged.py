"""Makes a dynamic model of any regression: lags in, the output's change out."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core import skips
from ...core.compiling import Floats, Record, Records, implements, inline, records, subroutine
from ...core.vectors import push_row
from ...online.interface import Regressors, Status, absorb, expect, learn, predict, simulate, status
from ...options import DifferenceEquation
from ..shared.warm_up import WARM_UP, weigh_change

DRIFT_MEMORY = 30
WARM_UP_SAMPLES = 6  # Samples for each weight.


class Lags(NamedTuple):
    outputs: int  # With none, the model is of the output's level.
    inputs: int
    delay: int


class Lagged(NamedTuple):
    regression: Any
    status: Records
    lags: Lags
    limits: tuple[float, float]
    scratch_x: Floats


def lagged_regressors(method: DifferenceEquation, inputs: int) -> Regressors:
    return _regressors(Lags(method.own_lags, method.lags, 0), inputs)


def _regressors(lags: Lags, inputs: int) -> Regressors:
    """The same steps as `build_regressors`, as a matrix."""
    signals = np.repeat(np.arange(1 + inputs), [lags.outputs, *[lags.inputs] * inputs])
    transform = np.eye(1 + len(signals), len(signals), -1)
    for age in range(1, lags.outputs):
        transform[1 + age, age - 1 : age + 1] = 1, -1
    return Regressors(transform, transform[1] * (lags.outputs > 0), signals, lags.outputs)


def allocate_lagged(method: DifferenceEquation, regression: Any, units: int, inputs: int) -> Lagged:
    status = records(
        units,
        drift=0.0,  # While the plant is idle the regression rests, and this follows the load.
        **WARM_UP,
        origin=0.0,
    )
    lowest, highest = getattr(method, "output_limits", (-math.inf, math.inf))
    lags = Lags(method.own_lags, method.lags, method.delay)
    x = np.ones(1 + method.own_lags + method.lags * inputs)
    return Lagged(regression, status, lags, (float(lowest), float(highest)), x)


@inline
def build_regressors(lags: Lags, past: Floats, x: Floats) -> float:
    """Earlier outputs enter as differences: the same model, but far less collinear.

    Returns the output that the target is measured from.
    """
    x[1] = past[0, 0]
    for age in range(1, lags.outputs):
        x[1 + age] = past[0, age - 1] - past[0, age]
    for i in range(len(past) - 1):
        for age in range(lags.inputs):
            x[1 + lags.outputs + i * lags.inputs + age] = past[1 + i, lags.delay + age]
    return past[0, 0] if lags.outputs else 0.0


@subroutine
def _predicted_change(model: Lagged, unit: int, past: Floats) -> float:
    base = build_regressors(model.lags, past, model.scratch_x)
    return (base - past[0, 0]) + predict(model.regression, unit, model.scratch_x)


@implements(expect)
def _expect(model: Lagged, unit: int, past: Floats) -> float:
    status = model.status[unit]
    change = _predicted_change(model, unit, past)
    output = past[0, 0] + status.drift + (0.0 if math.isnan(change) else status.credit * change)
    return min(max(output, model.limits[0] - status.origin), model.limits[1] - status.origin)


@implements(absorb)
def _absorb(model: Lagged, unit: int, past: Floats, row: Record) -> None:
    status, x = model.status[unit], model.scratch_x
    status.origin = row.origin
    if row.skip == skips.LEARNT and row.sound_rows < past.shape[1]:
        row.skip = skips.HISTORY
    if row.skip == skips.LEARNT:
        term = WARM_UP_SAMPLES * len(x)
        if status.updates < term:
            weigh_change(
                status, _predicted_change(model, unit, past), row.output - past[0, 0], term
            )
        learn(model.regression, unit, x, row.output - build_regressors(model.lags, past, x), 1.0)
        status.drift = 0.0
    elif row.skip == skips.IDLE and row.sound_rows:
        status.drift += (row.output - row.expected) / DRIFT_MEMORY


@implements(simulate)
def _simulate(model: Lagged, unit: int, past: Floats, plan: Floats, path: Floats) -> None:
    for h in range(len(path)):
        path[h] = expect(model, unit, past)
        push_row(past, path[h], plan[min(h, len(plan) - 1)])


@status.register
def _status(model: Lagged, unit: int) -> Status:
    """A linear regression's weights become the polynomials of A y = B u."""
    found = status(model.regression, unit)
    own, each = model.lags.outputs, model.lags.inputs
    if (weights := found.pop("weights", None)) is None:
        return found
    regressors = _regressors(model.lags, (len(weights) - 1 - own) // each)
    plain = weights @ regressors.transform + regressors.base
    return {
        "a": [1.0, *(-plain[:own]).tolist()],
        "b": plain[own:].reshape(-1, each).tolist(),
    } | found
