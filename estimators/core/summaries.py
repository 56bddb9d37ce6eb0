"""Plain statistics of one signal, for reviews.

On a record of a few hundred samples, numpy's own spend five times the arithmetic on their options.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .compiling import Flags, Floats

type Numbers = NDArray[Any]


def mean(values: Numbers) -> float:
    return np.add.reduce(values) / len(values)


def variance(values: Floats) -> float:
    away = values - mean(values)
    return away.dot(away) / len(values)


def deviation(values: Floats) -> float:
    return variance(values) ** 0.5


def median(values: Numbers) -> Any:
    """Along the first axis. None of `values` may be NaN."""
    ordered = np.sort(values, axis=0)
    return (ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


def extent(values: Numbers) -> float:
    """From the lowest to the highest."""
    return values[values.argmax()] - values[values.argmin()]


def clipped(values: Floats, limit: float) -> Floats:
    return np.minimum(np.maximum(values, -limit), limit)


def share_of(flags: Flags) -> float:
    return np.count_nonzero(flags) / max(len(flags), 1)


def places_of(flags: Flags) -> NDArray[np.int64]:
    (places,) = flags.nonzero()
    return places


def differences(values: Numbers) -> Numbers:
    """One fewer than there are values."""
    return values[1:] - values[:-1]


def moves_into(values: Floats) -> Floats:
    """Into each sample, along the last axis. That into the first is 0."""
    moves = np.zeros(values.shape)
    np.subtract(values[..., 1:], values[..., :-1], out=moves[..., 1:])
    return moves
