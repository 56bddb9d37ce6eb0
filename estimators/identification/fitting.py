"""Fits the model by Levenberg-Marquardt, under mild priors."""

import math
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats, Integers, kernel, subroutine
from ..core.vectors import copy, dot
from .innovations import AT_REST, DERIVATIVES, ERROR, NOISE, Data, innovate
from .process import DELAY, GAIN, INTEGRATING, LOG_LAG, LOG_SHAPE, SIZE, ZERO, time_scale

MEAN, PRECISION, LOWEST, HIGHEST = range(4)
# For signals of unit spread. A plant is seldom resonant, and noise is seldom of second order.
CHANNEL_PRIOR = np.array(
    [
        [0, 0, 0, math.log(0.17), 0, 0],
        [1e-4, 0, 0, 1, 2, 0],
        [-1e6, 0, math.log(0.05), math.log(1e-3), -10, 0],
        [1e6, 0, 0, math.log(25), 10, 1],
    ]
)
NOISE_PRIOR = np.array([[0, 0, 0, 0], [0.1, 10, 0.1, 10], [-2, -1, -2, -1], [2, 1, 2, 1]])
# A zero must earn its place, twice over if it could mimic a drift. A level is taken to integrate
# unless the data show otherwise.
ZERO_PENALTY, SETTLING_PENALTY, NOISE_PENALTY = 7.0, 12.0, 10.0
ENDLESS = 1e9


class Fit(NamedTuple):
    values: Floats
    deviance: float  # -2 log posterior, with the penalties.

    @property
    def channels(self) -> Floats:
        return self.values[:-NOISE].reshape(-1, SIZE)

    @property
    def noise(self) -> Floats:
        return self.values[-NOISE:]


class Analysis(NamedTuple):
    """A fit from close up. Arrays are by parameter and measurement."""

    errors: Floats
    derivatives: Floats
    variance: float
    information: Floats
    covariance: Floats  # Zero for a parameter that was not free.
    samples: int  # That the measurements span.


def fit(
    data: Data,
    start: Floats,
    shortest_delay: float,
    rounds: int,
    fixed: int = -1,
    at_rest: bool = False,
) -> Fit:
    """A channel with a gain of exactly 0 is left out, as is such a zero or c2 (with f2)."""
    prior, free = _prior(data, start, shortest_delay), _free(start)
    values, free = np.clip(start, prior[LOWEST], prior[HIGHEST]), free[free != fixed]
    table = np.empty((DERIVATIVES + len(values), len(data.output)))
    system = np.empty((2, len(free) + 1, len(free) + 1))
    work = table, system, np.empty_like(values)
    deviance = _minimise(
        data, values, AT_REST if at_rest else transient_lag(values), prior, free, rounds, *work
    )
    deviance += NOISE_PENALTY * (values[-1] != 0)
    for channel in Fit(values, 0).channels.tolist():
        deviance += (
            ZERO_PENALTY * ((channel[ZERO] != 0) + (channel[ZERO] > 0))
            - SETTLING_PENALTY * channel[INTEGRATING]
        )
    return Fit(values, deviance if math.isfinite(deviance) else math.inf)


def analyse(data: Data, values: Floats) -> Analysis:
    free, count = _free(values), len(data.output)
    table = np.zeros((DERIVATIVES + len(values), count))
    squares = innovate(data, values, transient_lag(values), free, table)
    variance = squares / max(count - len(free) - 2 * len(data.segments), 1) + 1e-12
    derivatives, among_free = table[DERIVATIVES:], np.ix_(free, free)
    information = derivatives @ derivatives.T / variance
    precision = _prior(data, values, 0)[PRECISION] + 1e-9
    precision[LOG_LAG:-NOISE:SIZE] += 0.5  # The error of an unseen lag must not swamp the rest.
    information += np.diag(precision)
    information *= 1 + 1e-9 * np.eye(len(values))
    covariance = np.zeros_like(information)
    covariance[among_free] = np.linalg.inv(information[among_free])
    return Analysis(
        table[ERROR],
        derivatives,
        variance,
        information,
        covariance,
        int(data.places[-1] - data.places[0]) + 1,
    )


def transient_lag(values: Floats) -> float:
    """That of the strongest channel."""
    channels = Fit(values, 0).channels
    reach = np.abs(channels[:, GAIN]) * np.where(channels[:, INTEGRATING], 1e3, 1)
    strongest = channels[reach.argmax()]
    return ENDLESS if strongest[INTEGRATING] else math.exp(strongest[LOG_LAG])


def slowest(values: Floats) -> float:
    return max((time_scale(c) for c in Fit(values, 0).channels if c[GAIN]), default=1.0)


def _free(values: Floats) -> Integers:
    free = []
    for i, channel in enumerate(Fit(values, 0).channels.tolist()):
        shape = [] if channel[INTEGRATING] else [LOG_SHAPE]
        own = [GAIN, DELAY, LOG_LAG, *shape, *[ZERO] * (channel[ZERO] != 0)]
        free += [SIZE * i + j for j in own if channel[GAIN]]
    return np.array(
        [*free, *range(len(values) - NOISE, len(values), 1 if values[-1] else 2)], np.int64
    )


def _prior(data: Data, values: Floats, shortest_delay: float) -> Floats:
    channel, samples = CHANNEL_PRIOR.copy(), data.inputs.shape[1]
    channel[LOWEST:, DELAY] = shortest_delay, samples / 2
    channel[HIGHEST, LOG_LAG] = math.log(10 * samples)
    if (spacing := data.spacing) > 2:  # Rare measurements seldom catch a response under way.
        channel[:LOWEST, LOG_LAG] = math.log(spacing / 2), 0.7
        channel[PRECISION, DELAY] = 1 / (3 * spacing) ** 2
    noise = NOISE_PRIOR.copy()
    if not values[-1]:  # With a memory as long as the record, the noise filter fits it by chance.
        memory = max(1 - 10 / len(data.output), 0.5)
        noise[LOWEST:, 2] = -memory, memory
    return np.concatenate([*[channel] * (len(values) // SIZE), noise], axis=1)


@subroutine
def _deviance(squares: float, count: int, values: Floats, prior: Floats, free: Integers) -> float:
    c1, c2 = values[-2], values[-1]
    if abs(c2) > 0.99 or abs(c1) > 0.9995 * (1 + c2):  # The noise filter must be stable.
        return math.inf
    total = count * math.log(squares / count + 1e-12)
    for j in free:
        total += prior[PRECISION, j] * (values[j] - prior[MEAN, j]) ** 2
    return total


@subroutine
def _solve(system: Floats, damping: float, work: Floats) -> None:
    """The last column of `system` is the right side. That of `work` becomes the solution."""
    size = len(system) - 1
    for a in range(size):
        copy(system[a], work[a])
        work[a, a] = system[a, a] * (1 + damping) + 1e-9
    for pivot in range(size):
        for a in range(pivot + 1, size):
            factor = work[pivot, a] / work[pivot, pivot]
            for b in range(a, size + 1):
                work[a, b] -= factor * work[pivot, b]
    for a in range(size - 1, -1, -1):
        for b in range(a + 1, size):
            work[a, size] -= work[a, b] * work[b, size]
        work[a, size] /= work[a, a]


@kernel
def _minimise(
    data: Data,
    values: Floats,
    lag: float,
    prior: Floats,
    free: Integers,
    rounds: int,
    table: Floats,
    systems: Floats,
    trial: Floats,
) -> float:
    count, size, damping = len(data.output), len(free), 1e-5
    system, solved, best = systems[0], systems[1], math.inf
    for _ in range(rounds):
        squares = innovate(data, values, lag, free, table)
        best, weight = _deviance(squares, count, values, prior, free), 1 / (squares / count + 1e-12)
        for a in range(size):
            j, row = free[a], table[DERIVATIVES + free[a]]
            for b in range(a, size):
                system[a, b] = weight * dot(row, table[DERIVATIVES + free[b]])
            pull = prior[PRECISION, j] * (prior[MEAN, j] - values[j])
            pull -= weight * dot(row, table[ERROR])
            pinned = values[j] == prior[HIGHEST if pull > 0 else LOWEST, j]
            system[a, a] += 1e30 if pinned else prior[PRECISION, j]
            system[a, size] = pull
        deviance = math.inf
        while not deviance < best:
            _solve(system, damping, solved)
            copy(values, trial)
            promised = 0.0
            for a in range(size):
                j, promised = free[a], promised + solved[a, size] * system[a, size]
                trial[j] = min(
                    max(values[j] + solved[a, size], prior[LOWEST, j]), prior[HIGHEST, j]
                )
            if not promised > 0.05 or damping > 1e4:
                return best
            deviance = _deviance(
                innovate(data, trial, lag, free[:0], table), count, trial, prior, free
            )
            damping = damping / 8 if deviance < best else max(20 * damping, 1e-3)
        copy(trial, values)
        if best - deviance < 0.1 + 5e-5 * count:
            return deviance
        best = deviance
    return best
