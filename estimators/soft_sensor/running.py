"""Runs a fitted soft sensor row by row, and ahead.

Its members never see a measurement. Only the filter of the loads does. The regressions move on
with each sample of the record, and the channels with each row. All is in the fit's units.
"""

import math
from typing import NamedTuple

from ..core.compiling import Floats, Record, inline, subroutine
from ..core.vectors import copy, fill
from ..identification.record import INPUTS, Store
from . import loads
from .fitting import CHANNELS, MEMBERS
from .regressors import (
    FIR,
    HIGHEST,
    KINDS,
    LOWEST,
    NARX,
    OWN_FACTORS,
    STAGES,
    advance,
    gather_factors,
    regress,
)
from .state import Runners, SoftSensor, note_surprise

INTERVAL = 2.2  # Standard errors that hold 95 %, given that they were estimated too.
FAMILIAR = 0.1  # Of an input's range. So far beyond it, the nonlinear member counts half.
# A record cannot show loads that are slower than itself. As long again after it, they are taken to
# have added this many times the variance of those seen, as a random walk would.
UNSEEN = 2.0
TIMING_ERROR = 0.5  # Rows.
NOVEL_ERROR = 1.0  # Of the output's swing, far from all inputs seen.


class Estimate(NamedTuple):
    run: float  # The members' alone,
    value: float  # and with the loads.
    variance: float
    familiarity: float  # 1 while the inputs are within the ranges seen, and towards 0 beyond.


@inline
def is_ready(sensor: SoftSensor, unit: int) -> bool:
    return sensor.runners.status[unit].ready


@inline
def scaled(sensor: SoftSensor, unit: int, signal: int, value: float) -> float:
    return (value - sensor.centres[unit, signal]) * sensor.factors[unit, signal]


@inline
def unscaled(sensor: SoftSensor, unit: int, output: float) -> float:
    return sensor.centres[unit, 0] + output / sensor.factors[unit, 0]


@inline
def half_width(sensor: SoftSensor, unit: int, estimate: Estimate) -> float:
    """In the record's units."""
    caution = 1 + max(sensor.runners.status[unit].excess, 0.0)
    return INTERVAL * math.sqrt(caution * estimate.variance) / sensor.factors[unit, 0]


@inline
def _output_of(sensor: SoftSensor, unit: int, kind: int, own: Floats, driven: Floats) -> float:
    products = sensor.fixed_products[: len(sensor.fixed_products) if kind == NARX else 0]
    weights, limits = sensor.weights[unit, kind], sensor.limits[unit, kind]
    output = regress(weights, own, driven, products, sensor.ranges[unit], sensor.scratch_factors)
    return min(max(output, limits[LOWEST]), limits[HIGHEST])


@subroutine
def come_to_rest(
    sensor: SoftSensor, unit: int, inputs: Floats, output: float, driven_change: float
) -> None:
    """After a gap. `output` may be NaN. `driven_change` takes the channels to their rest."""
    runners = sensor.runners
    driven = runners.driven[unit]
    for i in range(len(inputs)):
        fill(driven[i * STAGES : (i + 1) * STAGES], scaled(sensor, unit, 1 + i, inputs[i]))
    level = _output_of(sensor, unit, FIR, runners.own[unit, FIR], driven)
    start = level if math.isnan(output) else scaled(sensor, unit, 0, output)
    for kind in range(KINDS):
        fill(runners.own[unit, kind], level if kind == FIR else start)
    status = runners.status[unit]
    status.channels = (
        start if status.ramps else _channels_after(sensor, unit, status, driven_change)
    )
    loads.forget(runners.loads[unit])


@subroutine
def estimate(
    sensor: SoftSensor,
    unit: int,
    runners: Runners,
    place: int,
    inputs: Floats,
    driven_change: float,
    row: int,
    stride: int,
) -> Estimate:
    """For the row after the last, which `inputs` drive. `runners[place]` is where the run stands.

    `driven_change` is the channels' for that row. `row` is its place in its sample.
    """
    status, filtered = runners.status[place], runners.loads[place]
    driven, outputs = sensor.scratch_driven, sensor.scratch_outputs
    copy(runners.driven[place], driven)
    _advance_inputs(sensor, unit, driven, inputs)
    offset = (row % stride + 0.5) / stride - 0.5  # From its sample's middle, in samples.
    moved = 0.0
    for kind in range(KINDS):
        own = runners.own[place, kind]
        mean = _output_of(sensor, unit, kind, own, driven)
        outputs[kind] = mean + offset * (mean - own[0])
        moved += sensor.shares[unit, kind] * (mean - own[0]) / stride
    unlimited = _channels_after(sensor, unit, status, driven_change)
    limits = sensor.limits[unit, FIR]
    outputs[CHANNELS] = min(max(unlimited, limits[LOWEST]), limits[HIGHEST])
    moved += sensor.shares[unit, CHANNELS] * (unlimited - status.channels)

    novelty = _novelty(sensor, unit, driven)
    familiarity = 1 / (1 + (novelty / FAMILIAR) ** 2)
    total = run = squares = 0.0
    for member in range(MEMBERS):
        share = sensor.shares[unit, member]
        share = share * familiarity if member == NARX else share
        total += share
        run += share * outputs[member]
        squares += share * outputs[member] ** 2
    run /= total
    disagreement = max(squares / total - run**2, 0.0)
    extrapolation = (NOVEL_ERROR * novelty * (1 + abs(run))) ** 2
    unseen = (
        UNSEEN
        * (filtered.quick_variance + filtered.slow_variance)
        * filtered.blind
        / status.rows_seen
    )
    variance = loads.variance(filtered)
    # Just after a measurement, the filter has taken up what the members get wrong.
    settled = variance / (filtered.noise + filtered.quick_variance + filtered.slow_variance)
    variance += settled * (disagreement + extrapolation) + unseen + (TIMING_ERROR * moved) ** 2
    return Estimate(run, run + filtered.quick + filtered.slow, variance, familiarity)


@inline
def _channels_after(sensor: SoftSensor, unit: int, status: Record, driven_change: float) -> float:
    return status.channels + status.trend + driven_change * sensor.factors[unit, 0]


@inline
def _advance_inputs(sensor: SoftSensor, unit: int, driven: Floats, inputs: Floats) -> None:
    for i in range(len(inputs)):
        advance(driven[i * STAGES :], scaled(sensor, unit, 1 + i, inputs[i]))


@inline
def _novelty(sensor: SoftSensor, unit: int, driven: Floats) -> float:
    """From 0 while the inputs are within the ranges that were seen, towards 1 far beyond them."""
    factors, ranges = sensor.scratch_factors, sensor.ranges[unit]
    gather_factors(driven, driven, factors)
    most = 0.0
    for j in range(OWN_FACTORS, len(factors) - 1):
        beyond = max(ranges[LOWEST, j] - factors[j], factors[j] - ranges[HIGHEST, j])
        if beyond > 1e-6:  # Or it is the record's rounding.
            most = max(most, beyond / (beyond + ranges[HIGHEST, j] - ranges[LOWEST, j]))
    return most


@subroutine
def take_sample(
    sensor: SoftSensor, unit: int, runners: Runners, place: int, inputs: Floats
) -> None:
    driven = runners.driven[place]
    _advance_inputs(sensor, unit, driven, inputs)
    for kind in range(KINDS):
        own = runners.own[place, kind]
        advance(own, _output_of(sensor, unit, kind, own, driven))


@subroutine
def take_row(
    sensor: SoftSensor,
    store: Store,
    unit: int,
    inputs: Floats,
    driven_change: float,
    measured: float,
) -> float:
    """Just after the record has taken it. Returns `measured`, which may be NaN, less the run."""
    error = math.nan
    runners, kept = sensor.runners, store.status[unit]
    status, filtered = runners.status[unit], runners.loads[unit]
    if not math.isnan(measured):
        row = kept.rows - 1
        foretold = estimate(sensor, unit, runners, unit, inputs, driven_change, row, kept.stride)
        output = scaled(sensor, unit, 0, measured)
        if filtered.blind > 1:
            note_surprise(status, (output - foretold.value) / math.sqrt(foretold.variance))
        error = output - foretold.run
        loads.correct(filtered, error)
    loads.elapse(filtered, 1)
    status.channels = _channels_after(sensor, unit, status, driven_change)
    if kept.rows == 0:
        means = sensor.scratch_inputs
        for i in range(len(means)):
            means[i] = store.samples[unit, INPUTS + i, kept.count - 1]
        take_sample(sensor, unit, runners, unit, means)
    return error


@subroutine
def run_ahead(
    sensor: SoftSensor,
    store: Store,
    unit: int,
    inputs: Floats,
    plan: Floats,
    path: Floats,
    widths: Floats,
) -> float:
    """`path` comes with the channels' change in each row. `plan[h]` joins the inputs after it.

    Returns the least familiarity on the way.
    """
    familiarity = 1.0
    ahead, kept = sensor.scratch_runners, store.status[unit]
    ahead.status[0] = sensor.runners.status[unit]
    ahead.loads[0] = sensor.runners.loads[unit]
    copy(sensor.runners.driven[unit], ahead.driven[0])
    for kind in range(KINDS):
        copy(sensor.runners.own[unit, kind], ahead.own[0, kind])
    for h in range(len(path)):
        driving = plan[min(h, len(plan)) - 1] if h and len(plan) else inputs
        row = kept.rows + h
        found = estimate(sensor, unit, ahead, 0, driving, path[h], row, kept.stride)
        ahead.status[0].channels = _channels_after(sensor, unit, ahead.status[0], path[h])
        path[h] = unscaled(sensor, unit, found.value)
        widths[h] = half_width(sensor, unit, found)
        familiarity = min(familiarity, found.familiarity)
        loads.elapse(ahead.loads[0], 1)
        if (row + 1) % kept.stride == 0:
            take_sample(sensor, unit, ahead, 0, driving)
    return familiarity
