"""Gradient correction, theta += c L x error, which `gradient` and `robbins_monro` share.

The weight matrix L holds the regressors' inverse variances, and x is taken about its mean. That
equals working on standardised signals, while the weights stay in the plant's units.
"""

from typing import NamedTuple

import numpy as np

from .compiled import Floats, inline
from .moments import Moments, allocate_moments, count_sample, include, precision

WIDENING = 10.0  # A regressor's range has widened when one sample outweighs all before by this.


class Correction(NamedTuple):
    weights: Floats
    moments: Moments
    scratch_direction: Floats


def allocate_correction(units: int, size: int) -> Correction:
    return Correction(np.zeros((units, size)), allocate_moments(units, size), np.zeros(size))


@inline
def aim(state: Correction, unit: int, x: Floats, target: float) -> tuple[float, float, bool]:
    """Sets the direction L x. Returns the error, x' L x, and whether a range has widened."""
    weights, direction, moments = state.weights[unit], state.scratch_direction, state.moments
    mean, squares = moments.mean[unit], moments.squares[unit]
    share = count_sample(moments, unit)
    samples, error, energy, shift, widened = moments.samples[unit], target, 1.0, 1.0, False
    for j in range(1, len(x)):
        value, centre, spread = x[j], mean[j], squares[j]
        if (value - centre) ** 2 > WIDENING * spread:
            # A weight learnt on a sliver of the range is mostly noise, and would take ages to undo.
            weights[0] += weights[j] * centre
            weights[j], widened = 0.0, True
        centre, spread = include(centre, spread, value, share)
        pull = (value - centre) * precision(spread, samples)
        error -= weights[j] * value
        energy += (value - centre) * pull
        shift -= centre * pull
        mean[j], squares[j], direction[j] = centre, spread, pull
    direction[0] = shift
    return error - weights[0], energy, widened


@inline
def correct(state: Correction, unit: int, amount: float) -> None:
    weights = state.weights[unit]
    for j in range(len(weights)):
        weights[j] += amount * state.scratch_direction[j]
