"""Allows for how little a record shows of the signals that are slow beside its length."""

import numpy as np

from ..core.compiling import Floats

WAVES = 4  # The record's slowest cosines. More would take in swings that it shows often.
SMOOTHING = 5  # Rows. The symptoms average the noise away, so it must not hide a slow load here.
# Standard deviations. A random walk strays about so far in twenty times the record's length.
REACH = 10.0
# A random walk has 0.87 of its variance in those waves on average, but by chance often only this.
# Below it the allowance falls in proportion, since a signal is then ever less likely to be one.
LIKE_A_WALK = 0.5


def unseen_wander(levels: Floats) -> Floats:
    """The covariance of the offsets that healthy levels may yet take, beyond those in the record.

    It goes by combinations of signals, so a tight relation between two slow ones stays tight.
    """
    levels = np.lib.stride_tricks.sliding_window_view(levels, SMOOTHING, axis=0).mean(axis=2)
    levels = levels - levels.mean(axis=0)
    count = len(levels)
    covariance = levels.T @ levels / count
    root = np.linalg.cholesky(covariance + np.diag(1e-3 * covariance.diagonal() + 1e-12))
    waves = np.cos(np.pi * np.outer(np.arange(1, WAVES + 1), np.arange(count) + 0.5) / count)
    amplitudes = np.linalg.solve(root, (waves @ levels).T * np.sqrt(2) / count)
    directions, sizes, _ = np.linalg.svd(amplitudes, full_matrices=False)
    by_chance = min(WAVES * SMOOTHING / count, LIKE_A_WALK / 2)  # What mere noise shows.
    likeness = np.clip((sizes**2 - by_chance) / (LIKE_A_WALK - by_chance), 0, 1)
    offsets = root @ directions * REACH * likeness
    return offsets @ offsets.T
