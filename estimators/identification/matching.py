"""Finds the delayed lag of an input that best explains a signal, among all delays and lags."""

import math
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats, kernel
from ..core.summaries import mean
from .innovations import Data
from .noise import Noise

DENSE = 1.7  # Samples a measurement, up to which the noise filter suits the inputs too.
STRENGTH, GAIN, DELAY, LAG = range(4)  # The fields of `Match`, for the kernel that finds them.


class Match(NamedTuple):
    strength: float  # Chi-squared.
    gain: float
    delay: float
    lag: float


def whitened_alike(signal: Floats, noise: Noise, data: Data) -> Floats:
    """The same filter for a signal by sample as for one by measurement."""
    result = signal.copy()
    if data.spacing < DENSE:
        noise.whiten(result)
    return result - mean(result)


def best_matches(data: Data, errors: Floats, u: Floats, noise: Noise) -> list[Match]:
    """The delayed lags of `u`, one of each sign, that best explain `errors`, the better first."""
    samples = len(u)
    signals = np.zeros((2, samples))
    signals[0] = whitened_alike(u, noise, data)
    signals[1, data.places] = errors
    length = 3 << (samples // 2).bit_length()
    spectra = np.fft.rfft(signals, length)
    correlations = np.fft.irfft(spectra * spectra[0].conj(), length)
    own = correlations[0, : samples // 2] * (len(errors) / samples)
    cross = correlations[1, : samples // 2]
    by_sign = np.zeros((2, len(Match._fields)))
    _scan(own, cross, samples // 3, by_sign)
    by_sign[:, STRENGTH] /= errors.dot(errors) / len(errors) + 1e-200
    matches = (Match(*row) for row in by_sign.tolist())
    return sorted((match for match in matches if match.strength > 0), reverse=True)


@kernel
def _scan(own: Floats, cross: Floats, reach: int, found: Floats) -> None:
    """From the correlations alone, every delay for lags a factor of 1.7 apart."""
    lag = 0.4
    while lag < len(cross):
        pole = math.exp(-1 / lag)
        energy = match = 0.0
        for k in range(min(len(own) - 1, int(20 * lag)), 0, -1):
            energy = pole * (energy + own[k])
        energy = (own[0] + 2 * energy) * (1 - pole) / (1 + pole)
        for k in range(len(cross) - 1, -1, -1):
            match = pole * match + (1 - pole) * cross[k]
            best = found[int(match > 0)]
            if k <= reach and match * match > best[STRENGTH] * energy and energy > 0:
                best[STRENGTH] = match * match / energy
                best[GAIN] = match / energy
                best[DELAY] = k
                best[LAG] = lag
        lag *= 1.7
