"""The prediction errors of a Box-Jenkins model, and their derivatives.

    output = sum of the channels' responses + C(q) / F(q) noise

Under feedback only a fit with a noise model finds the plant. Each segment of the record has its
own level and its own starting transient, so breaks and load upsets do not bend the model.
"""

import math
from typing import NamedTuple

from ..core.compiling import Floats, Integers, inline, kernel, subroutine
from ..core.vectors import copy, dot, fill
from .process import DELAY, GAIN, LOG_LAG, LOG_SHAPE, SIZE, ZERO, Taps, sampled

NOISE = 4  # f1, f2, c1 and c2 follow the channels' parameters.
ERROR, LEVEL, TRANSIENT, SPARE, DERIVATIVES = range(5)  # Rows of the table that is filled.
CLEAR_TRANSIENT = 18.0  # Chi-squared. Short of it, a segment began at rest.
AT_REST = 1e-3  # As a lag, it rules starting transients out.
NUDGE = 1e-4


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
def subtract_response(process: Floats, u: Floats, places: Integers, target: Floats) -> None:
    delay = int(process[DELAY])
    b0, b1, b2, a1, a2 = sampled(process, delay)
    w1 = w2 = 0.0
    k = 0
    for t in range(places[-1] + 1):
        w = (u[t - delay] if t >= delay else 0.0) - a2 * w2 - a1 * w1
        if t == places[k]:
            target[k] -= b0 * w + b1 * w1 + b2 * w2
            k += 1
        w1, w2 = w, w1


@subroutine
def _slopes(process: Floats, j: int) -> Taps:
    value, delay = process[j], int(process[DELAY])
    process[j] = value + NUDGE
    up = sampled(process, delay)
    process[j] = value - NUDGE
    down = sampled(process, delay)
    process[j], s = value, 0.5 / NUDGE
    return (
        s * (up[0] - down[0]),
        s * (up[1] - down[1]),
        s * (up[2] - down[2]),
        s * (up[3] - down[3]),
        s * (up[4] - down[4]),
    )


@subroutine
def _differentiate(process: Floats, u: Floats, places: Integers, rows: Floats) -> None:
    """Every derivative mixes two signals: the input and the response, each through 1 / A(q)."""
    delay = int(process[DELAY])
    b0, b1, b2, a1, a2 = sampled(process, delay)
    first = _slopes(process, GAIN), _slopes(process, DELAY), _slopes(process, LOG_LAG)
    slopes = (*first, _slopes(process, LOG_SHAPE), _slopes(process, ZERO))
    w1 = w2 = z1 = z2 = 0.0
    k = 0
    for t in range(places[-1] + 1):
        w = (u[t - delay] if t >= delay else 0.0) - a2 * w2 - a1 * w1
        if t == places[k]:
            for j in range(SIZE - 1):
                by = slopes[j]
                rows[j, k] = by[3] * z1 + by[4] * z2 - by[0] * w - by[1] * w1 - by[2] * w2
            k += 1
        z1, z2 = b0 * w + b1 * w1 + b2 * w2 - a2 * z2 - a1 * z1, z1
        w1, w2 = w, w1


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
    noise, total = len(values) - NOISE, 0.0
    f1, f2, c1, c2 = values[noise], values[noise + 1], values[noise + 2], values[noise + 3]
    copy(data.output, table[ERROR])
    for i in range(len(data.inputs)):
        process = values[SIZE * i : SIZE * (i + 1)]
        subtract_response(process, data.inputs[i], data.places, table[ERROR])
        if len(wanted):
            _differentiate(process, data.inputs[i], data.places, table[DERIVATIVES + SIZE * i :])
    for s in range(len(data.segments) - 1):
        span = slice(data.segments[s], data.segments[s + 1])
        error, level, transient = table[ERROR][span], table[LEVEL][span], table[TRANSIENT][span]
        raw, places = table[SPARE][span], data.places[span]
        copy(error, raw)
        fill(level, 1.0)
        _fill_transient(places, lag, transient)
        for row in range(SPARE):
            whiten(table[row][span], f1, f2, c1, c2)
        level_energy = dot(level, level)
        offset = _remove(level, level_energy, error)
        shared = _remove(level, level_energy, transient)
        energy, squares, size = dot(transient, transient), dot(error, error), 0.0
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
    pole, value, t = math.exp(-1 / lag), 0.0, places[0]
    for k in range(len(places)):
        while t < places[k]:
            value, t = pole * value + 1, t + 1
        transient[k] = value
