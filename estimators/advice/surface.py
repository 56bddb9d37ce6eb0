"""The steady-state output as a polynomial of the inputs, from a record in which they move.

A linear model cannot have an optimum. Here each term passes through its input's dead time and lag,
and the fit is generalised least squares, because loads drift.
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..core.compiling import Flags, Floats, kernel
from ..identification.record import INPUTS, OUTPUT, Excerpt
from .searches import simplex

FEWEST = 100
NOISE_LAGS = 8
LASTING = 50  # Samples for which advice should hold, at least. Quicker loads are not chased.
SETTLED = 12  # Dead times plus lags that the record must span.
CAUTION = 2.0  # On variances, since the dynamics and the terms were chosen too.
WORTH = 12.0  # The chi-squared that each term of a higher degree must bring.
WINDOWS = (300, 100, 30, 10, 3)  # Of measurements that may tell the present load.


class Surface(NamedTuple):
    """Over inputs scaled to run from -1 to 1."""

    middle: Floats
    half: Floats
    powers: np.ndarray  # By term and input.
    weights: Floats
    covariance: Floats
    load: float
    scatter: float  # Of the output about the surface.
    visited: Floats  # By sample.
    alike: Floats  # By input: the covariance if all inputs had its dynamics.
    settled: Flags  # By input: the record is long enough to show where its effect ends.

    def terms(self, point: Floats) -> Floats:
        return np.prod(point**self.powers, axis=1)

    def at(self, point: Floats) -> float:
        return float(self.terms(point) @ self.weights) + self.load

    def evidence(self, i: int) -> float:
        """The chi-squared of an input's effect, given all the others.

        Inputs that move together differ only by the dynamics that were chosen for them, which is
        no evidence of who acts.
        """
        own = self.powers[:, i] > 0
        return min(
            float(self.weights[own] @ np.linalg.solve(one[np.ix_(own, own)], self.weights[own]))
            for one in (self.covariance, self.alike[i])
        )


@kernel
def _respond(term: Floats, fresh: Flags, delay: float, lag: float, response: Floats) -> None:
    """After a break it starts from rest."""
    whole = int(delay)
    share = -math.expm1(-1 / lag)
    first = 0
    state = 0.0
    for k in range(len(term)):
        if fresh[k]:
            first, state = k, term[k]
        newer = term[max(k - whole, first)]
        older = term[max(k - whole - 1, first)]
        response[k] = state = state + share * (newer + (delay - whole) * (older - newer) - state)


class _Record:
    def __init__(self, record: Excerpt, inputs: Floats) -> None:
        self.inputs, self.fresh = inputs, np.zeros(len(inputs), np.bool_)
        self.fresh[np.r_[0, record.breaks()]] = True
        self.measured = np.isfinite(record.samples[OUTPUT])
        self.output = record.samples[OUTPUT, self.measured].astype(np.float64)
        self.noise = np.array([1, -0.9])
        ticks = np.r_[0, np.cumsum(np.diff(record.ticks), dtype=np.float64)]
        self.age = 1 - ticks[self.measured] / ticks[-1]

    def fit(self, powers: np.ndarray, dynamics: Floats) -> tuple[Floats, Floats, float, Floats]:
        """The weights, their covariance, the deviance, and what is left of the output.

        A trend in time is fitted too, or an input that creeps would be credited with any drift.
        """
        table = np.ones((len(powers), len(self.inputs)))
        for own, response in zip(powers[1:], table[1:], strict=True):
            term = np.prod([self.inputs[:, i] for i in np.repeat(range(len(own)), own)], axis=0)
            delay, lag = np.exp(np.clip(own @ dynamics / own.sum(), -3, math.log(len(term) / 4)))
            _respond(term, self.fresh, delay, lag, response)
        table = np.vstack([table[:, self.measured], self.age, self.output])
        white = np.array([np.convolve(row, self.noise, "valid") for row in table])
        sums = white @ white.T
        normal = sums[:-1, :-1] + np.diag(1e-9 * sums.diagonal()[:-1] + 1e-12)
        weights = np.asarray(np.linalg.solve(normal, sums[:-1, -1]), np.float64)
        variance = (
            np.mean((white[-1] - weights @ white[:-1]) ** 2)
            + 1e-12 * sums[-1, -1] / white.shape[1]
            + 1e-200
        )
        covariance = CAUTION * variance * np.linalg.inv(normal)
        return (
            weights[:-1],
            covariance[:-1, :-1],
            white.shape[1] * math.log(variance),
            self.output - weights[:-1] @ table[:-2],
        )

    def model_noise(self, left: Floats) -> None:
        left = left - np.polyval(np.polyfit(self.age, left, 1), self.age)
        lags = np.lib.stride_tricks.sliding_window_view(left, NOISE_LAGS + 1)[:, ::-1]
        self.noise = np.r_[1, -np.linalg.lstsq(lags[:, 1:], lags[:, 0])[0]]


def _powers(inputs: int, degree: int) -> np.ndarray:
    one = np.eye(inputs, dtype=np.int64)
    pairs = [a + b for a, b in combinations(one, 2)] if degree > 1 else []
    return np.vstack([0 * one[0], *(n * one for n in range(1, degree + 1)), *pairs])


def _present_load(left: Floats, ahead: int) -> float:
    """The running mean that has best foretold what is left, that many measurements ahead."""
    sums = np.r_[0, np.cumsum(left)]
    counts = np.arange(1, len(left) + 1)
    means = [(sums[1:] - sums[np.maximum(counts - n, 0)]) / np.minimum(counts, n) for n in WINDOWS]
    return float(min(means, key=lambda mean: np.sum((left[ahead:] - mean[:-ahead]) ** 2))[-1])


def fit_surface(excerpt: Excerpt) -> Surface | None:
    """None while there are too few measurements."""
    raw = excerpt.samples[INPUTS:].T.astype(np.float64)
    if np.isfinite(excerpt.samples[OUTPUT]).sum() < FEWEST:
        return None
    middle = (raw.max(axis=0) + raw.min(axis=0)) / 2
    half = np.ptp(raw, axis=0) / 2
    record = _Record(excerpt, (raw - middle) / (half + 1e-300))
    count = raw.shape[1]
    quadratic = _powers(count, 2)
    starts = (np.log([[lag * share, lag]] * count) for lag in (1, 4, 16, 64) for share in (0.25, 2))
    dynamics = min(starts, key=lambda start: record.fit(quadratic, start)[2])
    for edge in (1.0, 0.3):
        record.model_noise(record.fit(quadratic, dynamics)[3])
        for i in np.flatnonzero(half).tolist():

            def deviance(own: Floats, i: int = i) -> float:
                dynamics[i] = own
                return record.fit(quadratic, dynamics)[2]

            dynamics[i] = simplex(dynamics[i], edge, tolerance=0.04).run(deviance, 40)
    record.model_noise(record.fit(quadratic, dynamics)[3])
    fits = [
        (powers, *record.fit(powers, dynamics)) for powers in (_powers(count, n) for n in (1, 2, 3))
    ]
    powers, weights, covariance, least, left = min(fits, key=lambda f: f[3] + WORTH * len(f[0]))
    shared = [record.fit(powers, np.tile(own, (count, 1))) for own in dynamics]
    # Their own misfit must not count against them.
    alike = np.array([f[1] * math.exp((least - f[2]) / (len(left) - NOISE_LAGS)) for f in shared])
    times = np.exp(dynamics).sum(axis=1)
    settled = SETTLED * times < len(raw)
    lasting = max(LASTING, 4 * np.max(times, where=settled & (half > 0), initial=0))
    ahead = math.ceil(len(left) * min(lasting / len(raw), 0.25))
    load = _present_load(left, ahead)
    scatter = float(left.std())
    return Surface(
        middle, half, powers, weights, covariance, load, scatter, record.inputs, alike, settled
    )
