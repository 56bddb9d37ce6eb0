"""A gain that depends on the operating point: on the input's own level, or on another input's.

    factor = exp(rate x) + series(x), and `step` more where x is above `knee`

x runs from -1 to 1 over the range that was visited. Beyond it the factor stays as at the end.
The first term is an equal-percentage valve's law, and is near most others that plants have. The
knee suits a split range, or a valve that is wide open. The series, of Chebyshev's polynomials, is
for any other shape, such as a titration curve or an optimum.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.polynomial import chebyshev

from ...core.compiling import Floats, inline, kernel

BY, CENTRE, REACH, PIVOT, RATE, KNEE, STEP, ROUGHNESS, FADING, SERIES_PENALTY, SERIES = range(11)
TERMS = 12  # Enough for a bend as narrow as a tenth of the range.
OWN_INPUT = -1
CURVE_POINTS = 17  # At which a curve is reported.
NODES = chebyshev.chebpts1(4 * TERMS)


class Curve(NamedTuple):
    """Levels are in the record's units."""

    by: float = 0.0  # The number of the input that it depends on, or OWN_INPUT.
    centre: float = 0.0  # Of that input's range.
    reach: float = 0.0  # Half of the range. 0 if there is no curve.
    pivot: float = 0.0  # The own input's level at which another's move does nothing through it.
    rate: float = 0.0
    knee: float = 0.0
    step: float = 0.0
    # The series' prior: the usual size of its first term, or 0 if there is no series, and each
    # further term's share of the one before.
    roughness: float = 0.0
    fading: float = 0.0
    series_penalty: float = 0.0  # On the deviance, for as much of the series as the data decide.
    series: tuple[float, ...] = (0.0,) * TERMS  # From the first degree on.

    @classmethod
    def unpacked(cls, packed: Floats) -> Curve:
        return cls(*packed[:SERIES].tolist(), series=tuple(packed[SERIES:].tolist()))

    @property
    def packed(self) -> Floats:
        return np.array([*self[:-1], *self.series], np.float64)

    @property
    def levels(self) -> Floats:
        return np.linspace(self.centre - self.reach, self.centre + self.reach, CURVE_POINTS)

    @property
    def usual_terms(self) -> Floats:
        return np.asarray(self.roughness * self.fading ** np.arange(TERMS), np.float64)

    def source(self, own: int) -> int:
        """The input that it depends on, for the channel of input `own`."""
        return own if self.by == OWN_INPUT else int(self.by)

    def factors(self, levels: Floats) -> Floats:
        factors = np.ones(len(levels))
        if self.reach:
            _fill_factors(self.packed, levels, factors)
        return factors

    def slope(self, level: float) -> float:
        """Of the factor, for one unit of the level. Beyond the range, as at its end."""
        levels = self.levels
        return float(np.interp(level, levels, np.gradient(self.factors(levels), levels)))

    def flat(self) -> Self:
        return type(self)(self.by, self.centre, self.reach, self.pivot)

    def without_series(self) -> Self:
        return self.flat()._replace(rate=self.rate, knee=self.knee, step=self.step)

    def over(self, lowest: float, highest: float) -> tuple[Self, float]:
        """Much the same curve on another range, and the factor that the gain must take over."""
        moved = self._replace(centre=(lowest + highest) / 2, reach=(highest - lowest) / 2)
        if moved == self:
            return self, 1.0
        levels = moved.centre + moved.reach * NODES
        rate = 0.0
        if self.rate:
            old_law = self.flat()._replace(rate=self.rate).factors(levels)
            rate = float(chebyshev.chebfit(NODES, np.log(old_law), 1)[1])
        law, smooth = np.exp(rate * NODES), self._replace(step=0.0).factors(levels)
        scale = float(smooth.mean() / law.mean())
        if self.roughness:
            _, *series = chebyshev.chebfit(NODES, smooth / scale - law, TERMS).tolist()
            moved = moved._replace(series=tuple(series))
        knee = (self.centre + self.knee * self.reach - moved.centre) / moved.reach
        return moved._replace(rate=rate, knee=knee, step=self.step / scale), scale


@inline
def _place(curve: Floats, level: float) -> float:
    return min(max((level - curve[CENTRE]) / curve[REACH], -1.0), 1.0)


@inline
def _series(curve: Floats, x: float) -> tuple[float, float]:
    """Its value, and an integral of it."""
    if curve[ROUGHNESS] == 0:
        return 0.0, 0.0
    value, area = curve[SERIES] * x, curve[SERIES] * x * x / 2
    lower, own = x, 2 * x * x - 1
    for degree in range(2, TERMS + 1):
        higher, term = 2 * x * own - lower, curve[SERIES + degree - 1]
        value += term * own
        area += term * (higher * (0.5 / (degree + 1)) - lower * (0.5 / (degree - 1)))
        lower, own = own, higher
    return value, area


@inline
def _factor(curve: Floats, x: float) -> float:
    beyond_knee = curve[STEP] if x > curve[KNEE] else 0.0
    return math.exp(curve[RATE] * x) + _series(curve, x)[0] + beyond_knee


@inline
def through_curve(curve: Floats, own: float, other: float) -> float:
    """What drives the process. Its slope by `own` is the factor. `other` is the input `by`."""
    if curve[REACH] == 0:
        return own
    if curve[BY] != OWN_INPUT:
        return (own - curve[PIVOT]) * _factor(curve, _place(curve, other))
    x = _place(curve, own)
    law = math.expm1(curve[RATE] * x) / curve[RATE] if curve[RATE] else x
    within = curve[REACH] * (law + _series(curve, x)[1] + curve[STEP] * max(x - curve[KNEE], 0.0))
    beyond = own - curve[CENTRE] - curve[REACH] * x
    return within + (beyond * _factor(curve, x) if abs(x) == 1 else 0.0)


@kernel
def _fill_factors(curve: Floats, levels: Floats, factors: Floats) -> None:
    for k in range(len(levels)):
        factors[k] = _factor(curve, _place(curve, levels[k]))
