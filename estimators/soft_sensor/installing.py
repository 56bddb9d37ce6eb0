"""Gives a soft sensor a new fit, and brings its run up to the present."""

import math
from collections.abc import Sequence

import numpy as np

from ..core.compiling import Floats
from ..identification.record import OUTPUT, Excerpt
from ..identification.structures import Structure
from . import loads
from .fitting import CHANNELS, MEMBERS, Fitted, Scaling, channels_response
from .regressions import FOLDS, products_of, run_free
from .regressors import KINDS
from .state import SoftSensor, note_surprise


def install(sensor: SoftSensor, unit: int, fitted: Fitted | None, stride: int) -> None:
    """Follow it with `catch_up`."""
    status = np.asarray(sensor.runners.status)[unit]
    status["ready"] = fitted is not None
    if fitted is None:
        return
    sensor.centres[unit], sensor.factors[unit] = fitted.scaling
    sensor.weights[unit] = fitted.weights
    sensor.ranges[unit] = fitted.ranges
    sensor.limits[unit] = fitted.limits
    sensor.shares[unit] = fitted.shares
    status["ramps"] = fitted.ramps
    status["trend"] = fitted.trend / stride
    status["rows_seen"] = fitted.samples * stride
    loads.tune(sensor.runners.loads, unit, fitted.loads, stride)


def catch_up(
    sensor: SoftSensor, unit: int, record: Excerpt, models: Sequence[Structure], watched: int
) -> float:
    """Runs through the record's last unbroken stretch, so that it can go on from there.

    The sample `watched` may hold a new measurement. Returns the surprise there, or NaN.
    """
    runners = sensor.runners
    status = np.asarray(runners.status)[unit]
    first = int(record.breaks().max(initial=0))
    stretch = record.since(first)
    table = Scaling(sensor.centres[unit], sensor.factors[unit]).table(stretch)
    runs = np.empty((MEMBERS, len(table.output)))
    for kind in range(KINDS):
        weights = np.tile(sensor.weights[unit, kind], (FOLDS, 1))
        products = products_of(kind, sensor.fixed_products)
        run = run_free(table, weights, products, sensor.ranges[unit], sensor.limits[unit, kind])
        runs[kind], runners.own[unit, kind] = run
    runners.driven[unit] = table.driven[-1]

    levelled = stretch if status["ramps"] else record  # A ramp loses its level at each break.
    runs[CHANNELS] = _channels_run(sensor, unit, levelled, models)[-len(table.output) :]
    status["channels"] = runs[CHANNELS, -1]

    errors = table.output - sensor.shares[unit] @ runs
    surprise, variance = loads.follow_all(
        runners.loads, unit, errors, stretch.stride, watched - first
    )
    if math.isfinite(surprise):
        note_surprise(status, surprise / math.sqrt(variance))
    return surprise / sensor.factors[unit, 0]


def _channels_run(
    sensor: SoftSensor, unit: int, record: Excerpt, models: Sequence[Structure]
) -> Floats:
    """At the level of the measurements."""
    centre, factor = sensor.centres[unit, 0], sensor.factors[unit, 0]
    trend = sensor.runners.status.trend[unit] * record.stride * np.arange(len(record.ticks))
    run = factor * channels_response(record, models) + trend
    misses = factor * (record.samples[OUTPUT] - centre) - run
    misses = misses[np.isfinite(misses)]
    return run + (misses.mean() if len(misses) else -run.mean())
