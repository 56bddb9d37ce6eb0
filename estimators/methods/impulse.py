"""The weight function: the output as a weighted sum of past inputs, after Duhamel's integral.

The taps come from ridge regression, or from a test as in capture.py. They are then smoothed with
the Sobolev kernel, at the bandwidth that promises the least error on new samples.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..core import skips
from ..core.compiling import (
    Floats,
    Record,
    Records,
    Singles,
    implements,
    inline,
    records,
    subroutine,
)
from ..core.least_squares import added_misfit
from ..core.smoothing import own_share, smooth_sequence, sobolev_bell
from ..core.vectors import copy, dot, fill, push_row
from ..online.interface import Shape, Status, absorb, expect, learn, simulate, status
from ..options import Impulse
from .shared import recursive_fit
from .shared.bias_update import allocate_biases, update_bias
from .shared.capture import RIDGE, Capture, allocate_capture, capture, smooth_capture

BANDWIDTHS = np.array([1, 1.5, 2, 3, 5, 8, 12, 20])  # Samples. 1 leaves the taps as they are.
CHOOSE_EVERY, NOISE_MEMORY = 50, 200
SCORED = 500  # Rows that the recovery error covers.
ASSUMED = 25.0  # The variance of a row whose earlier inputs are only assumed, beside the usual.


class State(NamedTuple):
    fit: Any
    capture: Capture
    taps: Floats  # The offset, then each input's, smoothed.
    reaches: Floats  # By unit and input, the size that the ridge is made for.
    scored: Singles  # Measured outputs, and the model's.
    status: Records
    biases: Records
    fixed_fit: recursive_fit.State  # `fit`, or the part of it that is in use.
    fixed_bells: Floats
    fixed_bandwidths: Floats
    ridge: float
    delay: int
    scratch_x: Floats
    scratch_taps: Floats


def allocate(method: Impulse, units: int, shape: Shape) -> State:
    size = method.weights_for(shape.inputs)
    fitted = method.route == "ridge"
    bandwidths = np.array([method.bandwidth], float) if method.bandwidth else BANDWIDTHS
    fit = recursive_fit.allocate_fit(
        units, size if fitted else 1, method.forgetting, 1e4 / method.ridge, method.window
    )
    return State(
        fit,
        allocate_capture(method, units),
        np.zeros((units, size)),
        np.zeros((units, shape.inputs)),
        np.zeros((units, 2, SCORED), np.float32),
        records(units, choice=0, noise=0.0, updates=0, scored=0, assumed=0),
        allocate_biases(units),
        getattr(fit, "fit", fit),
        np.array([sobolev_bell(width, math.ceil(bandwidths[-1])) for width in bandwidths]),
        bandwidths,
        float(method.ridge),
        method.delay,
        np.ones(size),
        np.zeros(size),
    )


@inline
def _convolve(state: State, taps: Floats, past: Floats) -> float:
    count, total = past.shape[1] - state.delay, taps[0]
    for i in range(len(past) - 1):
        total += dot(past[1 + i, state.delay :], taps[1 + i * count :])
    return total


@subroutine
def _smooth(state: State, unit: int, choice: int, taps: Floats) -> None:
    raw, inputs = state.fixed_fit.weights[unit], state.reaches.shape[1]
    copy(raw, taps)
    count = (len(raw) - 1) // inputs
    for first in range(1, len(raw) if state.fixed_bandwidths[choice] > 1 else 0, count):
        smooth_sequence(raw[first : first + count], state.fixed_bells[choice], taps[first:])


@subroutine
def _learn(state: State, unit: int, target: float, variance: float) -> None:
    learn(state.fit, unit, state.scratch_x, target, variance)


@subroutine
def _regularise(state: State, unit: int, i: int, reach: float) -> None:
    """The ridge grows with the input's range, so that neither units nor a quiet start matter."""
    x = state.scratch_x
    count = (len(state.scratch_x) - 1) // state.reaches.shape[1]
    more = math.sqrt(state.ridge * (reach**2 - state.reaches[unit, i] ** 2))
    for j in range(1 + i * count, 1 + (i + 1) * count):
        fill(x, 0.0)
        x[j] = more
        _learn(state, unit, 0.0, 1.0)
    state.reaches[unit, i] = reach


@subroutine
def _choose_bandwidth(state: State, unit: int) -> None:
    """By Mallows' estimate of the error on new samples: the misfit added, less the noise shed."""
    fit = state.fixed_fit
    status = state.status[unit]
    change = state.scratch_taps
    count = (len(change) - 1) // state.reaches.shape[1]
    fitted = 0.0
    for j in range(1, len(change)):  # How many taps the data determine, and not the ridge.
        reach = state.reaches[unit, (j - 1) // count]
        fitted += max(1 - fit.diagonal[unit, j] * state.ridge * reach**2, 0.0) * (reach > 0)
    least = math.inf
    for choice in range(len(state.fixed_bells)):
        _smooth(state, unit, choice, change)
        for j in range(len(change)):
            change[j] -= fit.weights[unit, j]
        # Plants are moved at low frequencies first, and those are what smoothing keeps.
        risk = 2 * status.noise * min(fitted, len(change) * own_share(state.fixed_bells[choice]))
        risk += added_misfit(fit.upper[unit], fit.diagonal[unit], change)
        if risk < least:
            status.choice, least = choice, risk


@subroutine
def _fit(state: State, unit: int, past: Floats, output: float) -> None:
    status, x = state.status[unit], state.scratch_x
    status.updates += 1
    error = output - _convolve(state, state.fixed_fit.weights[unit], past)
    # Early errors are the taps', not the noise's: a rise counts little, and a fall soon.
    squared = min(error**2, 10 * status.noise) if status.noise else error**2
    status.noise += (squared - status.noise) / min(1 + status.updates / 20, NOISE_MEMORY)
    count = past.shape[1] - state.delay
    for i in range(len(past) - 1):
        if abs(past[1 + i, state.delay]) > 2 * state.reaches[unit, i] + 1e-100:
            _regularise(state, unit, i, abs(past[1 + i, state.delay]))
    x[0] = 1.0
    for i in range(len(past) - 1):
        copy(past[1 + i, state.delay :], x[1 + i * count :])
    _learn(state, unit, output, ASSUMED if status.assumed else 1.0)
    if status.updates % CHOOSE_EVERY == 0:
        _choose_bandwidth(state, unit)
    _smooth(state, unit, status.choice, state.taps[unit])


@implements(expect)
def _expect(state: State, unit: int, past: Floats) -> float:
    bias = state.biases[unit]
    return _convolve(state, state.taps[unit], past) + bias.persistence * bias.error


@implements(absorb)
def _absorb(state: State, unit: int, past: Floats, row: Record) -> None:
    status = state.status[unit]
    modelled = _convolve(state, state.taps[unit], past)
    unknown = row.restarted or row.inputs_missed > 1
    status.assumed = past.shape[1] if unknown else max(status.assumed - 1, 0)
    update_bias(state.biases[unit], row.output - modelled, row.measured)
    if row.measured:
        place = status.scored % SCORED
        state.scored[unit, 0, place], state.scored[unit, 1, place] = row.output, modelled
        status.scored += 1
    if state.capture.route == RIDGE:
        if row.skip == skips.LEARNT:
            _fit(state, unit, past, row.output)
    elif capture(state.capture, unit, past[1, state.delay :], row):
        status.choice = smooth_capture(state.capture, unit, state.fixed_bells, state.taps[unit])
        status.scored, state.biases[unit].error = 0, 0.0


@implements(simulate)
def _simulate(state: State, unit: int, past: Floats, plan: Floats, path: Floats) -> None:
    bias = state.biases[unit]
    carried = bias.error
    for h in range(len(path)):
        carried *= bias.persistence if abs(carried) > 1e-100 else 0.0
        path[h] = _convolve(state, state.taps[unit], past) + carried
        push_row(past, path[h], plan[min(h, len(plan) - 1)])


def recovery_error(outputs: Any, modelled: Any) -> float:
    """w: the absolute errors, beside the outputs' distances from their mean. NaN for a constant."""
    outputs = np.asarray(outputs, np.float64)
    spread = np.abs(outputs - outputs.mean()).sum() if len(outputs) else 0
    return float(np.abs(outputs - modelled).sum() / spread) if spread > 0 else math.nan


@status.register
def _status(state: State, unit: int) -> Status:
    own, tests = state.status[unit], state.capture.status[unit]
    w = recovery_error(*state.scored[unit, :, : own["scored"]])
    found = {
        "taps": state.taps[unit, 1:].reshape(state.reaches.shape[1], -1).tolist(),
        "bandwidth": float(state.fixed_bandwidths[own["choice"]]),
        "recovery_error": None if math.isnan(w) else w,
    }
    if state.capture.route == RIDGE:
        return found
    warnings = ["The recursion diverged, and its taps were dropped. Use the route `ridge`."]
    diverged = bool(tests["diverged"])
    return found | {
        "tests": int(tests["done"]),
        "diverged": diverged,
        "warnings": warnings * diverged,
    }
