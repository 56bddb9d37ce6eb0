"""A gain that depends on the operating point: on the input's own level, or on another input's.

    factor = exp(c1 x) + c2 x^2 + c3 x^3 + c4 x^4, and `step` more where x is above `knee`

x runs from -1 to 1 over the range that was visited. Beyond it the factor stays as at the end.
The first term is an equal-percentage valve's law, and is near most others that plants have. For a
square law, or a gain that changes its sign at an optimum, it is 1 + c1 x instead. The knee suits
a split range, or a valve that is wide open.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from ...core.compiling import Floats, inline, kernel

BY, CENTRE, REACH, PIVOT, LINEAR, KNEE, STEP, FIRST_COEFFICIENT = range(8)
HIGHEST_DEGREE = 4
OWN_INPUT = -1


class Curve(NamedTuple):
    """Levels are in the record's units."""

    by: float = 0.0  # The number of the input that it depends on, or OWN_INPUT.
    centre: float = 0.0  # Of that input's range.
    reach: float = 0.0  # Half of the range. 0 if there is no curve.
    pivot: float = 0.0  # The own input's level at which another's move does nothing through it.
    linear: float = 0.0  # 1 if the first term is 1 + c1 x.
    knee: float = 0.0
    step: float = 0.0
    c1: float = 0.0
    c2: float = 0.0
    c3: float = 0.0
    c4: float = 0.0

    @property
    def degree(self) -> int:
        return int(np.count_nonzero(self[FIRST_COEFFICIENT:]))

    @property
    def coefficients(self) -> list[float]:
        return list(self[FIRST_COEFFICIENT:])[: self.degree]

    def source(self, own: int) -> int:
        """The input that it depends on, for the channel of input `own`."""
        return own if self.by == OWN_INPUT else int(self.by)

    def factors(self, levels: Floats) -> Floats:
        factors = np.ones(len(levels))
        if self.reach:
            _fill_factors(np.array(self, float), levels, factors)
        return factors

    def slope(self, level: float) -> float:
        """Of the factor, for one unit of the level. Beyond the range, as at its end."""
        x = min(max((level - self.centre) / self.reach, -1), 1)
        bend = 2 * self.c2 * x + 3 * self.c3 * x**2 + 4 * self.c4 * x**3
        return (self.c1 * (1 if self.linear else math.exp(self.c1 * x)) + bend) / self.reach

    def with_coefficients(self, coefficients: list[float]) -> Self:
        unused = [0.0] * (HIGHEST_DEGREE - len(coefficients))
        return self._make([*self[:FIRST_COEFFICIENT], *coefficients, *unused])

    def over(self, lowest: float, highest: float) -> tuple[Self, float]:
        """Much the same curve on another range, and the factor that the gain must take over."""
        centre, reach = (lowest + highest) / 2, (highest - lowest) / 2
        if (centre, reach) == (self.centre, self.reach):
            return self, 1.0
        x = np.linspace(-1, 1, 2 * HIGHEST_DEGREE + 1)
        smooth = self._replace(step=0.0).factors(centre + reach * x)
        middle = smooth[HIGHEST_DEGREE]
        c1 = self.c1 * reach / self.reach / (middle if self.linear else 1)
        law = 1 + c1 * x if self.linear else np.exp(c1 * x)
        powers = x[:, None] ** np.arange(2, self.degree + 1)
        others = np.linalg.lstsq(powers, smooth / middle - law)[0]
        knee = (self.centre + self.knee * self.reach - centre) / reach
        moved = self._replace(centre=centre, reach=reach, knee=knee, step=self.step / middle)
        return moved.with_coefficients([c1, *others.tolist()]), middle


@inline
def _place(curve: Floats, level: float) -> float:
    return min(max((level - curve[CENTRE]) / curve[REACH], -1.0), 1.0)


@inline
def _factor(curve: Floats, x: float) -> float:
    bend = 0.0
    for power in range(HIGHEST_DEGREE, 1, -1):
        bend = x * (bend + curve[FIRST_COEFFICIENT + power - 1])
    beyond_knee = curve[STEP] if x > curve[KNEE] else 0.0
    rise = curve[FIRST_COEFFICIENT] * x
    return (1 + rise if curve[LINEAR] else math.exp(rise)) + x * bend + beyond_knee


@inline
def through_curve(curve: Floats, own: float, other: float) -> float:
    """What drives the process. Its slope by `own` is the factor. `other` is the input `by`."""
    if curve[REACH] == 0:
        return own
    if curve[BY] != OWN_INPUT:
        return (own - curve[PIVOT]) * _factor(curve, _place(curve, other))
    x = _place(curve, own)
    bend = 0.0
    for power in range(HIGHEST_DEGREE, 1, -1):
        bend = x * (bend + curve[FIRST_COEFFICIENT + power - 1] * (1 / (power + 1)))
    rate = curve[FIRST_COEFFICIENT]
    law = x + rate * x * x / 2 if curve[LINEAR] or not rate else math.expm1(rate * x) / rate
    within = curve[REACH] * (law + x * x * bend + curve[STEP] * max(x - curve[KNEE], 0.0))
    beyond = own - curve[CENTRE] - curve[REACH] * x
    return within + (beyond * _factor(curve, x) if abs(x) == 1 else 0.0)


@kernel
def _fill_factors(curve: Floats, levels: Floats, factors: Floats) -> None:
    for k in range(len(levels)):
        factors[k] = _factor(curve, _place(curve, levels[k]))
