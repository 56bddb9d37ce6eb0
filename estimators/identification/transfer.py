"""A channel as polynomials in s, highest power first, as python-control and MATLAB take them."""

import math

import numpy as np

from ..core.compiling import Floats
from .process import DELAY, GAIN, INTEGRATING, LOG_LAG, LOG_SHAPE, ZERO
from .response import Rational, TransferFunction

NEGLIGIBLE = 0.02  # A second lag shorter than this share of the first joins the dead time.
PADE = np.array([1 / 120, 1 / 10, 1 / 2, 1])


def transfer_function(process: Floats, period: float) -> TransferFunction:
    """`process` is in rows, and the result in seconds."""
    lag, shape = math.exp(process[LOG_LAG]) * period, math.exp(process[LOG_SHAPE])
    delay, gain = max(process[DELAY], 0) * period, process[GAIN]
    lead = [process[ZERO] * lag] if process[ZERO] else []
    if process[INTEGRATING]:
        gain, den = gain / period, [lag, 1, 0]
    elif shape < NEGLIGIBLE and not lead:
        delay, den = delay + shape * lag, [(1 - shape) * lag, 1]
    else:
        den = [shape * lag**2, lag, 1]
    num = gain * np.array([*lead, 1])
    exact = Rational(num.tolist(), list(map(float, den)), float(delay))
    if delay > 1e-3 * lag:
        powers = np.arange(len(PADE))[::-1]
        num, den = (
            np.convolve(num, PADE * (-delay) ** powers),
            np.convolve(den, PADE * delay**powers),
        )
    return TransferFunction(num.tolist(), list(map(float, den)), exact)
