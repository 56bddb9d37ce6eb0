"""The prediction errors of a Box-Jenkins model, and their derivatives.

    output = sum of the channels' responses + C(q) / F(q) noise

Under feedback only a fit with a noise model finds the plant. Each segment of the record has its
own level and its own starting transient, so breaks and load upsets do not bend the model.
"""

import math
from typing import NamedTuple

from ..core.compiling import Floats, Integers, inline, kernel, subroutine
from ..core.vectors import copy, dot, fill
from .structures import WIDTH
from .structures.derivatives import WORK_ROWS, differentiate, subtract_response

NOISE = 4  # The parameters of `Noise` follow those of the channels.
# Rows of the table that is filled. Those from LEVEL up to DERIVATIVES are working space.
ERROR, LEVEL, TRANSIENT, SPARE = range(4)
DERIVATIVES = LEVEL + WORK_ROWS
CLEAR_TRANSIENT = 18.0  # Chi-squared. Short of it, a segment began at rest.
AT_REST = 1e-3  # As a lag, it rules starting transients out.


class Noise(NamedTuple):
    """The filter (1 + c1/q + c2/q^2) / (1 + f1/q + f2/q^2). It is of first order if c2 is 0."""

    f1: float
    f2: float
    c1: float
    c2: float


class Data(NamedTuple):
    """The noise filter runs over the measurements alone, so these may be sparse."""

    output: Floats  # By measurement.
    places: Integers  # The sample of each measurement.
    inputs: Floats  # By input and sample.
    segments: Integers  # The first measurement of each, and then their count.

    @property
    def spacing(self) -> float:
        """Samples from one measurement to the next."""
        return float(self.places[-1] - self.places[0] + 1) / len(self.places)


@kernel
def whiten(x: Floats, f1: float, f2: float, c1: float, c2: float) -> None:
    """Through F(q) / C(q), in place."""
    x1 = x2 = e1 = e2 = 0.0
    for t in range(len(x)):
        e = x[t] + f1 * x1 + f2 * x2 - c2 * e2 - c1 * e1
        x1, x2, e1, e2, x[t] = x[t], x1, e, e1, e


@inline
def _remove(basis: Floats, energy: float, x: Floats) -> float:
    """Projects `basis` out of `x`, and returns how much of it there was."""
    amount = dot(basis, x) / (energy + 1e-200)
    for t in range(len(x)):
        x[t] -= amount * basis[t]
    return amount


@subroutine
def _delayed_twice(source: Floats, c1: float, c2: float, once: Floats, twice: Floats) -> None:
    """`source` through 1 / C(q), one and two measurements later."""
    e1 = e2 = 0.0
    for t in range(len(source)):
        once[t], twice[t] = e1, e2
        e1, e2 = source[t] - c2 * e2 - c1 * e1, e1


@kernel
def innovate(data: Data, values: Floats, lag: float, wanted: Integers, table: Floats) -> float:
    """Fills `table` with the errors and their derivatives by `values[wanted]`, from DERIVATIVES
    on. `lag` is that of the starting transients. Returns the sum of the squared errors."""
    noise = len(values) - NOISE
    f1 = values[noise]
    f2 = values[noise + 1]
    c1 = values[noise + 2]
    c2 = values[noise + 3]
    copy(data.output, table[ERROR])
    for i in range(len(data.inputs)):
        packed, u = values[WIDTH * i : WIDTH * (i + 1)], data.inputs[i]
        if len(wanted):
            rows = table[DERIVATIVES + WIDTH * i :]
            differentiate(packed, u, data.places, table[ERROR], table[LEVEL:], rows)
        else:
            subtract_response(packed, u, data.places, table[ERROR])
    total = 0.0
    for s in range(len(data.segments) - 1):
        span = slice(data.segments[s], data.segments[s + 1])
        error = table[ERROR][span]
        level = table[LEVEL][span]
        transient = table[TRANSIENT][span]
        raw, places = table[SPARE][span], data.places[span]
        copy(error, raw)
        fill(level, 1.0)
        _fill_transient(places, lag, transient)
        for row in range(SPARE):
            whiten(table[row][span], f1, f2, c1, c2)
        level_energy = dot(level, level)
        offset = _remove(level, level_energy, error)
        shared = _remove(level, level_energy, transient)
        energy = dot(transient, transient)
        squares = dot(error, error)
        size = 0.0  # Of the transient.
        penalty = CLEAR_TRANSIENT * squares / max(len(error), CLEAR_TRANSIENT)
        if dot(transient, error) ** 2 > penalty * energy > 0 and lag != AT_REST:
            size = _remove(transient, energy, error)
        total += dot(error, error) * (
            1 + bool(size) * CLEAR_TRANSIENT / max(len(error), CLEAR_TRANSIENT)
        )
        if not len(wanted):
            continue
        by_noise = table[DERIVATIVES + noise :]
        _fill_transient(places, lag, by_noise[0][span])
        for t in range(len(raw)):
            raw[t] -= offset + size * (by_noise[0][span][t] - shared)
        _delayed_twice(raw, c1, c2, by_noise[0][span], by_noise[1][span])
        for t in range(len(raw)):
            raw[t] = -error[t]
        _delayed_twice(raw, c1, c2, by_noise[2][span], by_noise[3][span])
        for j in wanted:
            if j < noise:
                whiten(table[DERIVATIVES + j][span], f1, f2, c1, c2)
                _remove(level, level_energy, table[DERIVATIVES + j][span])
                if size:
                    _remove(transient, energy, table[DERIVATIVES + j][span])
    return total


@subroutine
def _fill_transient(places: Integers, lag: float, transient: Floats) -> None:
    """lag (1 - exp(-t / lag)), which is a ramp for an integrator's endless lag."""
    pole = math.exp(-1 / lag)
    value = 0.0
    t = places[0]
    for k in range(len(places)):
        while t < places[k]:
            value, t = pole * value + 1, t + 1
        transient[k] = value
