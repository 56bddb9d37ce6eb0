"""A channel's figures with their standard errors, from its parameters and their covariance."""

import math
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats
from .fitting import Analysis, block_of, index_of
from .response import KeyFigures
from .structures import Structure

POINTS = 160
PARTS = 24  # Of a record.
SHORT = 250  # Measurements.
NUDGE = 0.25  # Standard errors.


class Figures(NamedTuple):
    values: KeyFigures
    errors: KeyFigures
    step_error: float = 0  # The RMS standard error of the step response, beside its final value.
    scatter: float = 0  # How much the gain varies over the record, beside its size.

    @classmethod
    def from_array(cls, array: Floats) -> Figures:
        values, errors = array
        return cls(KeyFigures(*values), KeyFigures(*errors))

    def scaled(self, factor: float) -> Figures:
        """With the gain in other units."""
        return self._replace(
            values=self.values._replace(gain=self.values.gain * factor),
            errors=self.errors._replace(gain=self.errors.gain * factor),
        )


def figures(channel: Structure, analysis: Analysis, i: int, inflation: float = 1) -> Figures:
    """The errors come from a small move along each principal axis of the covariance."""
    factor, scatter = _caution(analysis, i)
    covariance = inflation * factor * analysis.covariance[block_of(i), block_of(i)]
    spacing = math.ceil(channel.settling_time / POINTS)
    points = int(channel.settling_time / spacing) + 2
    response = channel.step_response(spacing, points)
    values = channel.key_figures(response, spacing)

    spreads = np.sqrt(np.abs(covariance.diagonal()))
    free = np.flatnonzero(spreads)
    correlation = covariance / np.outer(spreads + 1e-300, spreads + 1e-300)
    sizes, directions = np.linalg.eigh(correlation[np.ix_(free, free)])
    nudge = NUDGE / max(1.0, channel.widest_spread(spreads))
    squares = np.zeros(len(values))
    step_squares = 0.0
    for direction in (directions * np.sqrt(np.abs(sizes))).T:
        steps = np.zeros(len(spreads))
        steps[free] = nudge * spreads[free] * direction
        moved = channel.moved(steps)
        moved_response = moved.step_response(spacing, points)
        squares += np.subtract(moved.key_figures(moved_response, spacing), values) ** 2
        step_squares += np.mean((moved_response - response) ** 2)
    errors = KeyFigures(*np.sqrt(squares) / nudge)
    step_error = math.sqrt(step_squares) / nudge / (abs(response[-1]) + 1e-300)
    return Figures(values, errors, step_error, scatter / abs(channel.gain))


def differ(old: Figures, new: Figures, share: float, errors: float) -> bool:
    """Whether the gain or the timing has moved by this share, and this many standard errors.

    Dead time and lag trade off against each other, so only their sum counts, with a wider margin.
    """
    moved = KeyFigures(*np.abs(np.subtract(new.values, old.values)))
    noise = KeyFigures(*errors * np.hypot(old.errors, new.errors))
    timing = max(old.values.response_time, new.values.response_time, 4.0)
    return bool(
        moved.gain > max(share * abs(old.values.gain), noise.gain)
        or moved.response_time > 1.3 * max(share * timing, noise.response_time)
    )


def _caution(analysis: Analysis, i: int) -> tuple[float, float]:
    """A factor on a channel's covariance, and how much its gain varies beyond that, as a size.

    The parts of the record may disagree by more than the noise model allows. A short record, or
    one with few moves, understates slow disturbances.
    """
    j, count = index_of(i), len(analysis.errors)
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
