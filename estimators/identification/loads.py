"""Looks in a fit's errors for a load that cycles or drifts.

Under feedback the inputs follow such a load. Unless the noise model has it, it passes for a slow
response to them.
"""

import math

import numpy as np

from .analysis import CALLED_FOR, Analysis
from .noise import SHORTEST_MEMORY, WHITE_NOISE, Noise

DRIFT_MEMORY = 6.0  # Times the slowest channel's time scale.
CYCLE_MEMORY = 0.1  # Of the record. The notch is then wider than the spectrum's resolution.


def noises_with_a_load(analysis: Analysis) -> list[Noise]:
    """Starts for a fit."""
    errors, noise = analysis.errors, analysis.model.noise
    if noise.has_cycle:
        return []
    count = len(errors)
    starts = []

    length = 1 << count.bit_length()
    power = np.abs(np.fft.rfft(errors, length)[2:]) ** 2 / (errors @ errors)
    # Twice the power is a chi-squared, and the largest of many is about twice their logarithm.
    if 2 * (power.max() - math.log(count / 2)) > CALLED_FOR:
        starts.append(noise.with_cycle(length / (2 + power.argmax()), CYCLE_MEMORY * count))

    scale = analysis.model.slowest / analysis.data.spacing
    memory = min(DRIFT_MEMORY * scale + SHORTEST_MEMORY, CYCLE_MEMORY * count)
    steadied = errors.copy()
    WHITE_NOISE.with_cycle(count, memory).whiten(steadied)
    strength, amount = analysis.score_test(steadied - errors)
    if strength > CALLED_FOR and amount > 0:
        starts.append(noise.with_cycle(count, memory))
    return starts
