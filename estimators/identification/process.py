"""The process model of one channel, in continuous time:

    gain (1 + zero lag s) exp(-delay s) / (1 + lag s + shape lag^2 s^2)

`lag` is the sum of the time constants. Above a `shape` of 1/4 the response overshoots, and no
parameter is singular on the way there. An integrating channel has s (1 + lag s) below the line.
"""

import cmath
import math

import numpy as np

from ..core.compiling import Floats, kernel, subroutine

GAIN, DELAY, LOG_LAG, LOG_SHAPE, ZERO, INTEGRATING = range(6)
SIZE = 6

Taps = tuple[float, float, float, float, float]


def first_order(gain: float, delay: float, lag: float) -> Floats:
    return np.array([gain, delay, math.log(lag), math.log(0.08), 0.0, 0.0])


def time_scale(process: Floats) -> float:
    return process[DELAY] + math.exp(process[LOG_LAG])


def settling_time(process: Floats) -> float:
    """Until a step response has settled, or is straight."""
    slowest = 1 if process[INTEGRATING] else max(1, 2 * math.exp(process[LOG_SHAPE]))
    return process[DELAY] + 2 + 8 * slowest * math.exp(process[LOG_LAG])


def stretched(process: Floats, factor: float) -> Floats:
    """The same plant, on samples `factor` times shorter. Each is the mean of its own span."""
    result = process.copy()
    result[..., DELAY] = np.maximum((process[..., DELAY] - 0.5) * factor + 0.5, 0)
    result[..., LOG_LAG] += math.log(factor)
    result[..., GAIN] /= np.where(process[..., INTEGRATING], factor, 1)
    return result


@subroutine
def _poles(process: Floats) -> tuple[complex, complex]:
    shape = math.exp(process[LOG_SHAPE])
    root = cmath.sqrt(complex(1 - 4 * shape if abs(1 - 4 * shape) > 1e-7 else 1e-7))
    scale = 2 * shape * math.exp(process[LOG_LAG])
    return (root - 1) / scale, (-root - 1) / scale


@subroutine
def _rise(process: Floats, t: float) -> float:
    """The step response, `t` after the delay has passed."""
    lag = math.exp(process[LOG_LAG])
    if process[INTEGRATING]:
        return process[GAIN] * (t + lag * (1 - process[ZERO]) * math.expm1(-t / lag))
    (p, q), lead = _poles(process), process[ZERO] * lag
    left = (1 + lead * p) * q * cmath.exp(p * t) - (1 + lead * q) * p * cmath.exp(q * t)
    return process[GAIN] * (1 - (left * (q - p).conjugate()).real / abs(q - p) ** 2)


@subroutine
def sampled(process: Floats, whole_delay: int) -> Taps:
    """b0, b1, b2, a1, a2 of the exact difference equation, for an input held between samples."""
    if process[INTEGRATING]:
        a2 = math.exp(-math.exp(-process[LOG_LAG]))
        a1, total = -1 - a2, 1 - a2
    else:
        p, q = _poles(process)
        a1, a2 = -(cmath.exp(p) + cmath.exp(q)).real, math.exp((p + q).real)
        total = 1 + a1 + a2
    first = 1 - (process[DELAY] - whole_delay)
    b0 = _rise(process, first)
    b1 = _rise(process, first + 1) + (a1 - 1) * b0
    return b0, b1, process[GAIN] * total - b0 - b1, a1, a2


@kernel
def _fill_response(process: Floats, spacing: float, response: Floats) -> None:
    for k in range(len(response)):
        t = k * spacing - process[DELAY]
        response[k] = _rise(process, t) if t > 0 else 0.0


def step_response(process: Floats, spacing: float, points: int) -> Floats:
    _fill_response(process, float(spacing), response := np.empty(points))
    return response
