"""Fits the model by Levenberg-Marquardt, under mild priors."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats, Integers, kernel, subroutine
from ..core.vectors import copy, dot
from .innovations import AT_REST, DERIVATIVES, ERROR, NOISE, Data, Noise, innovate
from .structures import WIDTH, Prior, Setting, Structure, unpack_all

MEAN, PRECISION, LOWEST, HIGHEST = range(4)  # The fields of `Prior`, as the rows of a table.
NOISE_PENALTY = 10.0  # Noise is seldom of second order.
ENDLESS = 1e9  # As a lag, it makes a ramp.


class Fit(NamedTuple):
    values: Floats  # See `parameters`.
    deviance: float = 0.0  # -2 log posterior, with the penalties.

    @property
    def channels(self) -> list[Structure]:
        return unpack_all(self.values[:-NOISE])

    @property
    def noise(self) -> Noise:
        return Noise(*self.values[-NOISE:].tolist())

    @property
    def transient_lag(self) -> float:
        """That of the strongest channel."""
        strongest = max(self.channels, key=lambda c: abs(c.gain) * (1e3 if c.integrating else 1))
        return ENDLESS if strongest.integrating else strongest.lag

    @property
    def slowest(self) -> float:
        return max((c.time_scale for c in self.channels if c.gain), default=1.0)

    def with_channel(self, i: int, channel: Structure) -> Floats:
        values = self.values.copy()
        values[block_of(i)] = channel.packed
        return values


def parameters(channels: Iterable[Structure], noise: Noise) -> Floats:
    """A whole model as the one array that a fit moves."""
    return np.concatenate([*(channel.packed for channel in channels), noise])


def index_of(i: int, parameter: int = Structure.gain_index) -> int:
    """Where a parameter of channel `i` is in that array: by default its gain."""
    return WIDTH * i + parameter


def block_of(i: int) -> slice:
    return slice(WIDTH * i, WIDTH * (i + 1))


class Analysis(NamedTuple):
    """A fit from close up. Arrays are by parameter and measurement."""

    errors: Floats
    derivatives: Floats
    variance: float
    information: Floats
    covariance: Floats  # Zero for a parameter that was not free.
    samples: int  # That the measurements span.


def setting_of(data: Data, shortest_delay: float) -> Setting:
    return Setting(data.inputs.shape[1], data.spacing, shortest_delay)


def fit(
    data: Data,
    start: Floats,
    shortest_delay: float,
    rounds: int,
    held: int | None = None,
    at_rest: bool = False,
) -> Fit:
    """Each channel keeps its structure, and the noise its order. `held` is an index not to move."""
    prior = _prior(data, Fit(start), shortest_delay)
    free = _free(Fit(start), held)
    model = Fit(np.clip(start, prior[LOWEST], prior[HIGHEST]))
    lag = AT_REST if at_rest else model.transient_lag
    table = np.empty((DERIVATIVES + len(start), len(data.output)))
    systems = np.empty((2, len(free) + 1, len(free) + 1))
    trial = np.empty_like(start)
    deviance = _minimise(data, model.values, lag, prior, free, rounds, table, systems, trial)
    deviance += NOISE_PENALTY * (model.noise.c2 != 0)
    for channel in model.channels:
        deviance += channel.penalty
    return Fit(model.values, deviance if math.isfinite(deviance) else math.inf)


def analyse(data: Data, model: Fit) -> Analysis:
    free, count = _free(model), len(data.output)
    table = np.zeros((DERIVATIVES + len(model.values), count))
    squares = innovate(data, model.values, model.transient_lag, free, table)
    variance = squares / max(count - len(free) - 2 * len(data.segments), 1) + 1e-12
    precision = _prior(data, model, 0)[PRECISION] + 1e-9
    for i, channel in enumerate(model.channels):
        precision[block_of(i)] += channel.steadying()
    derivatives = table[DERIVATIVES:]
    information = derivatives @ derivatives.T / variance
    information += np.diag(precision)
    information *= 1 + 1e-9 * np.eye(len(model.values))
    covariance = np.zeros_like(information)
    among_free = np.ix_(free, free)
    covariance[among_free] = np.linalg.inv(information[among_free])
    samples = int(data.places[-1] - data.places[0]) + 1
    return Analysis(table[ERROR], derivatives, variance, information, covariance, samples)


def _free(model: Fit, held: int | None = None) -> Integers:
    free = []
    for i, channel in enumerate(model.channels):
        if channel.gain:
            free += [index_of(i, parameter) for parameter in channel.free_parameters()]
    f1, f2, c1, c2 = range(len(model.values) - NOISE, len(model.values))
    free += [f1, f2, c1, c2] if model.noise.c2 else [f1, c1]
    return np.array([index for index in free if index != held], np.int64)


def _prior(data: Data, model: Fit, shortest_delay: float) -> Floats:
    setting = setting_of(data, shortest_delay)
    priors = [channel.prior(setting) for channel in model.channels]
    return np.concatenate([*priors, _noise_prior(model.noise, len(data.output))], axis=1)


def _noise_prior(noise: Noise, measurements: int) -> Prior:
    # With a memory as long as the record, a filter of first order fits it by chance.
    memory = 2 if noise.c2 else max(1 - 10 / measurements, 0.5)
    highest = np.array(Noise(f1=2, f2=1, c1=memory, c2=1), float)
    precision = np.array(Noise(f1=0.1, f2=10, c1=0.1, c2=10))
    return Prior(np.zeros(NOISE), precision, -highest, highest)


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
    count, size = len(data.output), len(free)
    system, solved = systems[0], systems[1]
    damping = 1e-5
    best = math.inf
    for _ in range(rounds):
        squares = innovate(data, values, lag, free, table)
        best = _deviance(squares, count, values, prior, free)
        weight = 1 / (squares / count + 1e-12)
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
                j, step = free[a], solved[a, size]
                promised += step * system[a, size]
                trial[j] = min(max(values[j] + step, prior[LOWEST, j]), prior[HIGHEST, j])
            if not promised > 0.05 or damping > 1e4:
                return best
            squares = innovate(data, trial, lag, free[:0], table)
            deviance = _deviance(squares, count, trial, prior, free)
            damping = damping / 8 if deviance < best else max(20 * damping, 1e-3)
        copy(trial, values)
        if best - deviance < 0.1 + 5e-5 * count:
            return deviance
        best = deviance
    return best
