"""The kernels of Nadaraya-Watson smoothing. Their constants are left out, as they cancel."""

import math
from typing import Any, get_args

import numpy as np

from ..options import KernelShape
from .compiling import Floats, inline, subroutine

SHAPES = get_args(KernelShape)
PARABOLIC, RECTANGULAR, TRIANGULAR, CUBIC, SOBOLEV, GAUSSIAN = range(6)


@inline
def closeness(shape: int, distance: Any) -> Any:
    """In single precision. `distance` is in bandwidths."""
    one, zero = np.float32(1), np.float32(0)
    near = one - abs(distance)
    parabola = one - distance * distance
    if shape == GAUSSIAN:
        return np.float32(math.exp(-distance * distance / 2))
    if shape == PARABOLIC:
        return np.float32(parabola if parabola > zero else zero)
    if near <= zero:
        return zero
    if shape == SOBOLEV:
        return np.float32(math.exp(1 - 1 / parabola))
    if shape == CUBIC:
        return np.float32((3 - 2 * near) * near * near)
    return np.float32(near if shape == TRIANGULAR else one)


@subroutine
def smooth_sequence(values: Floats, bell: Floats, smoothed: Floats) -> None:
    """`bell[d]` weighs a neighbour d places away.

    Dividing by the weights that were used, and not by a constant, keeps the ends whole.
    """
    for k in range(len(values)):
        total, weighted = bell[0], bell[0] * values[k]
        for d in range(1, len(bell)):
            if bell[d] == 0:
                break
            for i in (k - d, k + d):
                if 0 <= i < len(values):
                    total = total + bell[d]
                    weighted = weighted + bell[d] * values[i]
        smoothed[k] = weighted / total


@subroutine
def own_share(bell: Floats) -> float:
    """Of a value in its smoothed self, and so of its noise."""
    mass = -bell[0]
    for d in range(len(bell)):
        mass += 2 * bell[d]
    return bell[0] / mass


def sobolev_bell(bandwidth: float, length: int) -> Floats:
    return np.array([closeness(SOBOLEV, d / bandwidth) for d in range(length)], np.float64)
