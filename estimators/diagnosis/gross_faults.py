"""Finds the stretches of a healthy record that grossly differ from the rest of it."""

import numpy as np

from ..core.compiling import Flags, Floats
from .norms import LINGER
from .symptoms import DYNAMICS, LARGEST, SETTLING
from .whitening import whitening

GROSS = 10.0  # A stretch that scores above this was a fault,
MOST_GROSS = 0.3  # up to this share of the rows.
FEWEST = 50  # Complete rows, for anything to be learnt from them.


def faulty_rows(z: Floats, symptoms: Floats, scored: Flags) -> Flags:
    """`z` holds the standardised loads, and `scored` marks the rows whose symptoms count."""
    powers = np.cbrt(symptoms[:, DYNAMICS, 2:4])
    low, middle = np.quantile(powers[scored], [0.16, 0.5], axis=0)
    gross = (powers > middle + GROSS * (middle - low)).any(axis=1)
    # A value this wild has set its signal's scale, and so hides from the symptoms.
    bottom, top = np.quantile(z, [0.01, 0.99], axis=0)
    gross |= ((np.abs(z - bottom) > 10 * GROSS * (top - bottom)) & (top > bottom)).any(axis=1)
    return _with_calm_stretches(z, gross)


def _with_calm_stretches(z: Floats, gross: Flags) -> Flags:
    """A fault that holds still upsets the dynamics only as it comes and goes. So the calm
    stretches between the upsets must also agree in their levels."""
    if not 0 < gross.mean() < MOST_GROSS:
        return np.zeros(len(z), np.bool_)
    faulty = np.convolve(gross, np.ones(LINGER + 3 * SETTLING))[LINGER:][: len(z)] > 0
    stretches = np.cumsum(np.diff(faulty, prepend=False))
    bound = z.shape[1] + LARGEST**2 + LARGEST * np.sqrt(z.shape[1])
    for stretch in np.unique(stretches[~faulty]):
        own = stretches == stretch
        if own.mean() < MOST_GROSS and len(rest := z[~own & ~faulty]) >= FEWEST + own.sum():
            away = z[own] - rest.mean(axis=0)
            white = away @ whitening(rest - rest.mean(axis=0)).T
            faulty[own] = np.median((white**2).sum(axis=1)) > bound
    return faulty
