"""The inputs that best meet a goal, as far as the data reach."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats
from ..identification.record import Excerpt
from .searches import golden_section, simplex
from .surface import Surface, fit_surface

REACH = 0.25  # Of an input's range so far: how far beyond it a step may lead.
CLEAR = 100.0  # Chi-squared, which is a standard error of a tenth of the effect.
VAGUE = 0.15  # The largest standard error of the result, beside the output's range on the surface.


class Aim(NamedTuple):
    sign: int  # 1 for a maximum, -1 for a minimum, 0 for the target.
    target: float
    bounds: Floats  # By input. NaN for one that cannot be set.


class Unsupported(Exception):
    """The data do not support any advice. Its arguments are the cause, and an input or None."""


@dataclass
class Recommendation:
    inputs: list[float]
    expected: float
    expected_low: float
    expected_high: float
    distance: float  # From the nearest inputs seen, in their ranges.
    limited_by: str | None  # "bounds" or "data".


def recommend(record: Excerpt, origins: Floats, aim: Aim) -> Recommendation:
    """`origins` are those of the record: the output's, then the inputs'."""
    if (surface := fit_surface(record)) is None:
        raise Unsupported("Too few measurements so far.", None)
    free = np.flatnonzero(np.isfinite(aim.bounds[:, 0]))
    for i in free.tolist():
        if not surface.half[i] or surface.evidence(i) < CLEAR:
            raise Unsupported("The effect of {} is not clear yet. Move it more, and alone.", i)
        if not surface.settled[i]:
            raise Unsupported("The output has not been seen to settle after a move of {}.", i)
    middle = surface.middle + origins[1:]
    now = surface.visited[-1]
    low, high = (aim.bounds[free].T - middle[free]) / surface.half[free]
    far = 1 + 2 * REACH
    for i in free[(low > far) | (high < -far)].tolist():
        raise Unsupported("The bounds of {} lie far outside the values that it has had.", i)
    limits = np.maximum(low, -far), np.minimum(high, far)
    best = _best_point(surface, aim._replace(target=aim.target - origins[0]), free, limits)

    change = surface.terms(best) - surface.terms(now)
    error = math.sqrt(change @ surface.covariance @ change)
    if error > VAGUE * np.ptp([surface.at(point) for point in (best, *surface.visited[::16])]):
        raise Unsupported("The result is too uncertain there. Move the inputs more.", None)
    expected = origins[0] + surface.at(best)
    width = 2 * math.hypot(error, surface.scatter)
    edge = np.isclose(best[free], limits, atol=1e-3)
    limit = "data" if (edge & (np.abs(limits) == far)).any() else "bounds" if edge.any() else None
    inputs = middle + surface.half * best
    inputs[free] = np.clip(inputs[free], *aim.bounds[free].T)
    distance = float(np.abs(surface.visited - best).max(axis=1).min() / 2)
    return Recommendation(
        inputs.tolist(),
        float(expected),
        float(expected - width),
        float(expected + width),
        distance,
        limit,
    )


def _best_point(
    surface: Surface, aim: Aim, free: np.ndarray, limits: tuple[Floats, Floats]
) -> Floats:
    now, (low, high) = surface.visited[-1], limits
    # An input that cannot be set may have a far larger effect, which must not dwarf the others'.
    size = np.abs(surface.weights[surface.powers[:, free].any(axis=1)]).sum()

    def point(values: Floats) -> Floats:
        whole = now.copy()
        whole[free] = np.clip(values, low, high)
        return whole

    def cost(values: Floats) -> float:
        """Of equally good inputs, the nearest win."""
        there = point(values)
        miss = (
            -aim.sign * surface.at(there) / size
            if aim.sign
            else ((surface.at(there) - aim.target) / size) ** 2
        )
        return miss + 1e-4 * np.sum((there - now) ** 2) + np.sum((values - there[free]) ** 2)

    # A cubic may have two optima, so a coarse look comes first.
    spread = np.random.default_rng(0).uniform(low, high, (40, len(free)))
    start = min([np.clip(now[free], low, high), low, high, *spread], key=cost)
    if len(free) > 1:
        return point(simplex(start, 0.3).run(cost, 600))
    near = max(start[0] - 0.5, low[0]), min(start[0] + 0.5, high[0])
    return point(np.array([golden_section(*near).run(lambda value: cost(np.array([value])))]))
