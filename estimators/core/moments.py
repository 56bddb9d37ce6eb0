"""Running means and spreads of the regressors, for the methods that need a common scale."""

from typing import NamedTuple

import numpy as np

from .compiling import Floats, inline


class Moments(NamedTuple):
    samples: Floats
    mean: Floats
    squares: Floats  # Summed squared deviations from the mean.


def allocate_moments(units: int, size: int) -> Moments:
    return Moments(np.zeros(units), np.zeros((units, size)), np.zeros((units, size)))


@inline
def count_sample(moments: Moments, unit: int) -> float:
    """Returns the new sample's share of all, for `include`."""
    moments.samples[unit] += 1
    return 1 / moments.samples[unit]


@inline
def include(mean: float, squares: float, value: float, share: float) -> tuple[float, float]:
    """Welford's update. It never stops, so a signal that first moves late is scaled too."""
    return mean + share * (value - mean), squares + (1 - share) * (value - mean) ** 2


@inline
def precision(squares: float, samples: float) -> float:
    """One over the variance, or 0 for a regressor that has not moved."""
    return samples / squares if squares > 1e-200 else 0.0
