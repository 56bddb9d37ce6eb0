"""A channel's figures with their standard errors, from its parameters and their covariance."""

import math
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats
from .fitting import Analysis
from .process import DELAY, GAIN, INTEGRATING, LOG_LAG, SIZE, ZERO, settling_time, step_response
from .response import first_order_fit

POINTS = 160
PARTS, SHORT = 24, 250  # Of a record, and in measurements.
NUDGE = 0.25  # Standard errors.


class Figures(NamedTuple):
    """Each array holds the gain (or slope), the dead time, the time constant and their sum."""

    values: Floats
    errors: Floats
    step_error: float = 0  # The RMS standard error of the step response, beside its final value.
    scatter: float = 0  # How much the gain varies over the record, beside its size.


def figures(process: Floats, analysis: Analysis, i: int, inflation: float = 1) -> Figures:
    own, (factor, scatter) = slice(SIZE * i, SIZE * (i + 1)), _caution(analysis, i)
    covariance = inflation * factor * analysis.covariance[own, own]
    span = settling_time(process)
    spacing = math.ceil(span / POINTS)
    points = int(span / spacing) + 2

    def measure(point: Floats) -> tuple[Floats, Floats]:
        response = step_response(point, spacing, points)
        if point[INTEGRATING]:  # Where the ramp's line leaves zero.
            start = point[DELAY] + math.exp(point[LOG_LAG]) * (1 - point[ZERO])
            return np.array([point[GAIN], start, 0.0, start]), response
        dead_time, lag = first_order_fit(response / point[GAIN])
        times = spacing * np.array([dead_time, lag, dead_time + lag])
        return np.array([point[GAIN], *times]), response

    values, response = measure(process)
    spreads = np.sqrt(np.abs(covariance.diagonal()))
    free = np.flatnonzero(spreads)
    sizes, directions = np.linalg.eigh(
        (covariance / np.outer(*[spreads + 1e-300] * 2))[np.ix_(free, free)]
    )
    squares, step_squares = np.zeros(4), 0.0
    nudge = NUDGE / max(1.0, spreads[LOG_LAG:].max())
    for direction in (directions * np.sqrt(np.abs(sizes))).T:
        moved = process.copy()
        moved[free] += nudge * spreads[free] * direction
        other_values, other_response = measure(moved)
        squares += (other_values - values) ** 2
        step_squares += np.mean((other_response - response) ** 2)
    step_error = math.sqrt(step_squares) / nudge / (abs(response[-1]) + 1e-300)
    return Figures(values, np.sqrt(squares) / nudge, step_error, scatter / abs(process[GAIN]))


def differ(old: Figures, new: Figures, share: float, errors: float) -> bool:
    """Whether the gain or the timing has moved by this share, and this many standard errors.

    Dead time and lag trade off against each other, so only their sum counts, with a wider margin.
    """
    moved, noise = np.abs(new.values - old.values), errors * np.hypot(old.errors, new.errors)
    timing = max(old.values[-1], new.values[-1], 4.0)
    return bool(
        moved[0] > max(share * abs(old.values[0]), noise[0])
        or moved[-1] > 1.3 * max(share * timing, noise[-1])
    )


def _caution(analysis: Analysis, i: int) -> tuple[float, float]:
    """A factor on a channel's covariance, and how much its gain varies beyond that, as a size.

    The parts of the record may disagree by more than the noise model allows. A short record, or
    one with few moves, understates slow disturbances.
    """
    j, count = SIZE * i + GAIN, len(analysis.errors)
    starts = np.arange(0, count, max(count // PARTS, 10))
    influence = analysis.covariance[j] @ analysis.derivatives / analysis.variance
    pulls = np.add.reduceat(influence * analysis.errors, starts)
    row = analysis.derivatives[j]
    scores, weights = np.add.reduceat([row * analysis.errors, row * row], starts, axis=1)
    total = weights.sum() + 1e-200
    factor = max(pulls @ pulls / analysis.covariance[j, j], 1.0)
    factor *= (1 + (SHORT / math.sqrt(count * analysis.samples)) ** 1.5) * (
        1 + 2 * np.sum((weights / total) ** 2)
    )
    excess = np.sum(scores**2 / (weights + 1e-200)) - 2 * len(starts) * analysis.variance
    return factor, math.sqrt(max(excess, 0) / total)
