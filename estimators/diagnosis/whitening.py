"""Turns correlated signals into independent ones of unit size, and finds each one's part again."""

import numpy as np

from ..core.compiling import Floats


def whitening(view: Floats, allowance: Floats | float = 0.0) -> Floats:
    """`allowance` is a covariance that the rows do not show."""
    covariance = view.T @ view / len(view)
    # Signals that are copies of each other would make a symptom of their rounding.
    covariance += np.diag(1e-3 * covariance.diagonal() + 1e-8)
    return np.asarray(np.linalg.inv(np.linalg.cholesky(covariance + allowance)), np.float64)


def blames(whitenings: Floats) -> Floats:
    """By view and signal, the direction in which that signal alone moves the whitened row."""
    directions = whitenings / (np.linalg.norm(whitenings, axis=1, keepdims=True) + 1e-300)
    return np.ascontiguousarray(directions.transpose(0, 2, 1))
