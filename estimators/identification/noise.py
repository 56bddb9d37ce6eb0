"""The model of all that the inputs do not explain: sensor noise and unmeasured loads.

It is white noise through a filter, which suits a noisy sensor and a load that wanders. A load
that also cycles, or drifts steadily, adds a cycle to that filter.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats, inline, kernel
from .structures import Prior
from .structures.sections import Taps, over_a, times_b

NOISE = 6  # Parameters. In a model, they follow those of the channels.
F1, F2, C1, C2, LOG_PERIOD, LOG_MEMORY = range(NOISE)
ORDER_PENALTY = 10.0  # On the deviance. Noise is seldom of second order.
CYCLE_PENALTY = 18.0  # Two parameters, as in Schwarz's criterion.
SHORTEST_PERIOD, SHORTEST_MEMORY = 2.5, 5.0  # Measurements.


class Noise(NamedTuple):
    """The filter (1 + c1/q + c2/q^2) / (1 + f1/q + f2/q^2), which is of first order if c2 is 0.

    Times are in measurements. A cycle whose period is far longer than its memory is a drift.
    """

    f1: float = 0.0
    f2: float = 0.0
    c1: float = 0.0
    c2: float = 0.0
    log_period: float = 0.0
    log_memory: float = 0.0  # For how long the cycle keeps its size and phase. 0 if there is none.

    @property
    def has_cycle(self) -> bool:
        return bool(self.log_memory)

    @property
    def penalty(self) -> float:
        return ORDER_PENALTY * bool(self.c2) + CYCLE_PENALTY * self.has_cycle

    def with_cycle(self, period: float, memory: float) -> Noise:
        return self._replace(log_period=math.log(period), log_memory=math.log(memory))

    def without_cycle(self) -> Noise:
        return self._replace(log_period=0.0, log_memory=0.0)

    def stretched(self, factor: float) -> Noise:
        """For measurements `factor` times closer together. A fit soon finds the filter again."""
        if not self.has_cycle:
            return self
        memory = max(factor * math.exp(self.log_memory), SHORTEST_MEMORY)
        return self.with_cycle(factor * math.exp(self.log_period), memory)

    def free_parameters(self) -> list[int]:
        free = [F1, F2, C1, C2] if self.c2 else [F1, C1]
        return [*free, LOG_PERIOD, LOG_MEMORY] if self.has_cycle else free

    def prior(self, measurements: int) -> Floats:
        """The fields of `Prior`."""
        return _prior(measurements, is_of_second_order=bool(self.c2))

    def whiten(self, x: Floats) -> None:
        """In place."""
        whiten(x, np.array(self, float))


WHITE_NOISE = Noise()
PLAIN_NOISE = Noise(f1=-0.9)
INFLOW_NOISE = Noise(f1=-1.97, f2=0.97, c1=-1.7, c2=0.73)  # A wandering load that is integrated.


@lru_cache(maxsize=8)  # A review fits many models to the same record.
def _prior(measurements: int, is_of_second_order: bool) -> Floats:
    # With a memory as long as the record, a filter of first order fits it by chance.
    c1 = 2 if is_of_second_order else max(1 - 10 / measurements, 0.5)
    length = math.log(measurements + SHORTEST_MEMORY)
    prior = Prior(
        mean=np.array([0, 0, 0, 0, length, length]),
        precision=np.array([0.1, 10, 0.1, 10, 0.01, 0.01]),
        lowest=np.array([-2, -1, -c1, -1, math.log(SHORTEST_PERIOD), math.log(SHORTEST_MEMORY)]),
        highest=np.array([2, 1, c1, 1, length + 2, length]),
    )
    return np.array(prior)


@inline
def has_stable_inverse(noise: Floats) -> bool:
    return abs(noise[C2]) <= 0.99 and abs(noise[C1]) <= 0.9995 * (1 + noise[C2])


@kernel
def whiten(x: Floats, noise: Floats) -> None:
    """Through the filter's inverse, in place."""
    divide(x, noise[F1], noise[F2], noise[C1], noise[C2])
    if noise[LOG_MEMORY] != 0:
        swing, radius = notch_of(noise)
        divide(x, -swing, 1.0, -swing * radius, radius**2)


class Notch(NamedTuple):
    """Takes a cycle out: (1 - swing/q + 1/q^2) / (1 - swing radius/q + radius^2/q^2)."""

    swing: float
    radius: float


@inline
def notch_of(noise: Floats) -> Notch:
    turn = 2 * math.pi * math.exp(-noise[LOG_PERIOD])
    return Notch(2 * math.cos(turn), math.exp(-math.exp(-noise[LOG_MEMORY])))


@kernel
def divide(x: Floats, f1: float, f2: float, c1: float, c2: float) -> None:
    """Through F(q) / C(q), in place."""
    taps = Taps(1.0, f1, f2, c1, c2)
    x1 = x2 = e1 = e2 = 0.0
    for t in range(len(x)):
        e = over_a(taps, times_b(taps, x[t], x1, x2), e1, e2)
        x1, x2, e1, e2, x[t] = x[t], x1, e, e1, e
