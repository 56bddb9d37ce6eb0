"""Searches for noisy measurements. They are never done: stop when `best` is good enough."""

import itertools
import math

import numpy as np
from numpy.typing import ArrayLike

from ..options import check_schedule
from .searches import Steps, search

Bounds = tuple[ArrayLike, ArrayLike]
UNBOUNDED = -math.inf, math.inf


@search
def robbins_monro(
    start: float,
    target: float,
    gain: float = 1.0,
    power: float = 1.0,
    bounds: tuple[float, float] = UNBOUNDED,
) -> Steps:
    """Finds where the mean response equals `target`.

    `gain` has the sign of the response's slope, and their product should exceed 1/2.
    """
    check_schedule(power)
    x = float(start)
    for k in itertools.count(1):
        x = min(max(x, bounds[0]), bounds[1])
        x += gain / k**power * (target - (yield x, x))


@search
def kiefer_wolfowitz(
    start: ArrayLike, gain: float = 0.5, interval: float = 0.5, bounds: Bounds = UNBOUNDED
) -> Steps:
    """Finds the least mean response or, with a negative `gain`, the greatest."""
    x = np.clip(np.array(start, np.float64, ndmin=1), *bounds)
    for k in itertools.count(1):
        slopes = np.zeros(len(x))
        for i, nudge in enumerate(interval * k ** (-1 / 6) * np.eye(len(x))):
            above = np.clip(x + nudge, *bounds)
            below = np.clip(x - nudge, *bounds)
            slopes[i] = ((yield above, x) - (yield below, x)) / ((above - below)[i] or 1)
        x = np.clip(x - gain / k * slopes, *bounds)
