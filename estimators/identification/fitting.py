"""Fits the model by Levenberg-Marquardt, under mild priors."""

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from ..core.compiling import Floats, Integers, kernel, subroutine
from ..core.vectors import copy, dot
from .innovations import AT_REST, DERIVATIVES, ERROR, Data, innovate
from .noise import NOISE, Noise, has_stable_inverse
from .structures import WIDTH, Setting, Structure, unpack_all

MEAN, PRECISION, LOWEST, HIGHEST = range(4)  # The fields of `Prior`, as the rows of a table.
ROUNDS = 12
ENDLESS = 1e9  # As a lag, it makes a ramp.


class Fit:
    """A whole model of one output, as the one array that a fit moves. It never changes."""

    def __init__(self, values: Floats, deviance: float = 0.0) -> None:
        self.values = values
        self.deviance = deviance  # -2 log posterior, with the penalties.

    @classmethod
    def of(cls, channels: Iterable[Structure], noise: Noise) -> Fit:
        return cls(np.concatenate([*[channel.packed for channel in channels], noise]))

    @cached_property
    def channels(self) -> list[Structure]:
        return unpack_all(self.values[:-NOISE])

    @cached_property
    def noise(self) -> Noise:
        return Noise(*self.values[-NOISE:].tolist())

    @cached_property
    def free(self) -> Integers:
        """The indices of the values that a fit moves."""
        free = [
            WIDTH * i + parameter
            for i, channel in enumerate(self.channels)
            if channel.gain
            for parameter in channel.free_parameters()
        ]
        first_of_noise = len(self.values) - NOISE
        return np.array(free + [first_of_noise + own for own in self.noise.free_parameters()])

    @cached_property
    def penalty(self) -> float:
        return self.noise.penalty + sum([channel.penalty for channel in self.channels])

    @cached_property
    def transient_lag(self) -> float:
        """That of the strongest channel."""
        strongest = max(self.channels, key=lambda c: abs(c.gain) * (1e3 if c.integrating else 1))
        return ENDLESS if strongest.integrating else strongest.lag

    @property
    def slowest(self) -> float:
        return max((c.time_scale for c in self.channels if c.gain), default=1.0)

    def is_plausible(self, data: Data) -> bool:
        pairs = zip(self.channels, data.driving.tolist(), strict=True)
        return all(_is_plausible(channel, data, i) for channel, i in pairs)

    def with_channel(self, i: int, channel: Structure) -> Fit:
        values = self.values.copy()
        values[WIDTH * i : WIDTH * (i + 1)] = channel.packed
        return Fit(values)

    def with_noise(self, noise: Noise) -> Fit:
        values = self.values.copy()
        values[-NOISE:] = noise
        return Fit(values)


def _is_plausible(channel: Structure, data: Data, i: int) -> bool:
    if channel.gain * data.gain_sign < 0:
        return False
    if channel.is_plain:
        return True
    # A historian's deadband swallows small moves just as a valve's friction does.
    friction = (channel.valve.play + channel.valve.jump) * data.inputs.scales[i]
    is_swallowed = 0 < friction * abs(channel.paths[0].size) < data.deadband
    return not is_swallowed and channel.is_plausible(data.inputs.levels[i])


def setting_of(data: Data) -> Setting:
    return Setting(data.samples, data.spacing, data.shortest_delay)


def fit(data: Data, start: Fit, rounds: int = ROUNDS, at_rest: bool = False, held: int = -1) -> Fit:
    """Each channel keeps its structure, and the noise its order. `held` is an index not to move."""
    prior, free = prior_of(data, start), start.free[start.free != held]
    values = start.values.copy()
    lag = AT_REST if at_rest else start.transient_lag
    table = np.empty((DERIVATIVES + len(free), len(data.output)))
    systems = np.empty((2, len(free) + 1, len(free) + 1))
    trial = np.empty_like(values)
    deviance = _minimise(data, values, lag, prior, free, rounds, table, systems, trial)
    found = Fit(values, math.inf)
    if math.isfinite(deviance):
        found.deviance = deviance + found.penalty
    return found


def prior_of(data: Data, model: Fit) -> Floats:
    """The fields of `Prior`, by value."""
    setting = setting_of(data)
    channels = [channel.prior(setting) for channel in model.channels]
    return np.concatenate([*channels, model.noise.prior(len(data.output))], axis=1)


def whitened(data: Data, signal: Floats, model: Fit) -> Floats:
    """What `signal`, by measurement, would add to the errors of `model`."""
    table = np.empty((DERIVATIVES, len(signal)))
    bare = data._replace(output=signal, driving=data.driving[:0])
    innovate(bare, model.values[-NOISE:], AT_REST, model.free[:0], table)
    return table[ERROR]


@subroutine
def _deviance(squares: float, count: int, values: Floats, prior: Floats, free: Integers) -> float:
    if not has_stable_inverse(values[-NOISE:]):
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
    for j in free:
        values[j] = min(max(values[j], prior[LOWEST, j]), prior[HIGHEST, j])
    damping = 1e-5
    best = math.inf
    for _ in range(rounds):
        squares = innovate(data, values, lag, free, table)
        best = _deviance(squares, count, values, prior, free)
        weight = 1 / (squares / count + 1e-12)
        for a in range(size):
            j, row = free[a], table[DERIVATIVES + a]
            for b in range(a, size):
                system[a, b] = weight * dot(row, table[DERIVATIVES + b])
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
