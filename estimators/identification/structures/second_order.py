"""The two structures of second order, each with a dead time and perhaps a zero:

    settling      gain (1 + zero lag s) exp(-delay s) / (1 + lag s + shape lag^2 s^2)
    integrating   gain (1 + zero lag s) exp(-delay s) / (s (1 + lag s))

`lag` is the sum of the time constants. Above a `shape` of 1/4 the response overshoots, and no
parameter is singular on the way there.
"""

import cmath
import math
from typing import Self

import numpy as np

from ...core.compiling import Floats, kernel, subroutine
from ..response import KeyFigures, Rational, first_order_fit
from .sections import Taps
from .structure import (
    CODE,
    DELAY,
    GAIN,
    WIDTH,
    Ending,
    Prior,
    Proposal,
    Setting,
    Structure,
    Watched,
)

LOG_LAG, LOG_SHAPE, ZERO = range(DELAY + 1, DELAY + 4)
SETTLING, INTEGRATING = 0, 1  # Their codes.

# Mean, precision, lowest and highest, where they do not depend on the record.
PRIORS = {
    GAIN: (0, 1e-4, -1e6, 1e6),
    LOG_SHAPE: (math.log(0.17), 1, math.log(1e-3), math.log(25)),  # A plant is seldom resonant.
    ZERO: (0, 2, -10, 10),
    CODE: (0, 0, SETTLING, INTEGRATING),
}
SHORTEST_LAG = 0.05  # Samples.
ZERO_PENALTY = 7.0  # A zero must earn its place, twice over if it could mimic a drift.
SETTLING_PENALTY = 12.0  # A level is taken to integrate unless the data show otherwise.
CLEAR_TAIL = 20.0  # Chi-squared. A wandering load often resembles a slow tail.
LIKE_A_RAMP = 50  # Samples. A longer lag may be an integrator's.
NEGLIGIBLE = 0.02  # A second lag shorter than this share of the first joins the dead time.


class SecondOrder(Structure):
    """What the two share."""

    @property
    def lag(self) -> float:
        return math.exp(self.packed[LOG_LAG])

    @property
    def zero(self) -> float:
        """Exactly 0 if it has none."""
        return self.packed[ZERO]

    def sections(self) -> list[Taps]:
        return [sampled(self.packed, int(self.delay))]

    def step_response(self, spacing: float, points: int) -> Floats:
        response = np.empty(points)
        _fill_response(self.packed, float(spacing), response)
        return response

    def free_parameters(self) -> list[int]:
        free = [GAIN, DELAY, LOG_LAG]
        if not self.integrating:
            free.append(LOG_SHAPE)
        if self.zero:
            free.append(ZERO)
        return free

    @property
    def penalty(self) -> float:
        for_zero = ZERO_PENALTY * (bool(self.zero) + bool(self.zero > 0))
        return for_zero - SETTLING_PENALTY * self.integrating

    def prior(self, setting: Setting) -> Prior:
        table = np.zeros((WIDTH, len(Prior._fields)))
        for parameter, row in PRIORS.items():
            table[parameter] = row
        prior = Prior(*table.T)
        prior.lowest[DELAY] = setting.shortest_delay
        prior.highest[DELAY] = setting.samples / 2
        prior.lowest[LOG_LAG] = math.log(SHORTEST_LAG)
        prior.highest[LOG_LAG] = math.log(10 * setting.samples)
        if setting.spacing > 2:  # Rare measurements seldom catch a response under way.
            prior.mean[LOG_LAG] = math.log(setting.spacing / 2)
            prior.precision[LOG_LAG] = 0.7
            prior.precision[DELAY] = 1 / (3 * setting.spacing) ** 2
        return prior

    def steadying(self) -> Floats:
        precision = np.zeros(WIDTH)
        precision[LOG_LAG] = 0.5
        return precision

    def watched_parameters(self) -> list[Watched]:
        return [
            Watched(GAIN, abs(self.gain), is_gain=True),
            Watched(DELAY, self.time_scale),
            Watched(LOG_LAG, 1.0),
        ]

    def stretched(self, factor: float) -> Self:
        return self._with(
            {
                GAIN: self.gain / factor if self.integrating else self.gain,
                DELAY: max((self.delay - 0.5) * factor + 0.5, 0),
                LOG_LAG: self.packed[LOG_LAG] + math.log(factor),
            }
        )

    def with_other_zero(self) -> Self:
        """An inverse response passes for dead time, and the other way round."""
        if self.zero:
            return self._with({DELAY: self.delay - 1.5 * min(self.zero, 0) * self.lag, ZERO: 0})
        borrowed = min(0.35 * self.lag, self.delay)
        return self._with(
            {
                DELAY: self.delay - borrowed,
                ZERO: -0.02 - 0.6 * borrowed / self.lag,
                LOG_SHAPE: math.log(0.2),
            }
        )

    def _numerator(self, gain: float, period: float) -> list[float]:
        lead = [self.zero * (self.lag * period)] if self.zero else []
        return [float(gain * coefficient) for coefficient in (*lead, 1)]


class Settling(SecondOrder):
    code = SETTLING

    @property
    def shape(self) -> float:
        return math.exp(self.packed[LOG_SHAPE])

    @property
    def settling_time(self) -> float:
        return self.delay + 2 + 8 * max(1, 2 * self.shape) * self.lag

    @property
    def outruns_sampling(self) -> bool:
        return self.packed[LOG_LAG] + max(self.packed[LOG_SHAPE] / 2, 0) < 0

    def other_ending(self) -> Ending:
        return Ending(self.as_integrating(), self.lag)

    def key_figures(self, response: Floats, spacing: float) -> KeyFigures:
        dead_time, lag = first_order_fit(response / self.gain)
        times = spacing * np.array([dead_time, lag, dead_time + lag])
        return KeyFigures(self.gain, *times)

    def rational(self, period: float) -> Rational:
        lag = self.lag * period
        delay = float(max(self.delay, 0) * period)
        numerator = self._numerator(self.gain, period)
        if self.shape < NEGLIGIBLE and not self.zero:
            return Rational(numerator, [(1 - self.shape) * lag, 1.0], delay + self.shape * lag)
        return Rational(numerator, [self.shape * lag**2, lag, 1.0], delay)

    def as_integrating(self) -> Integrating:
        quick = min(max(self.shape, 0.002) * self.lag, self.lag / 2)
        return Integrating(_packed(INTEGRATING, self.gain / self.lag, self.delay, quick))

    def with_slow_tail(self) -> Settling:
        """Half as much gain again, which comes forty times as slowly."""
        gain, lag = 1.5 * self.gain, 40 * self.lag
        return Settling(_packed(SETTLING, gain, self.delay, lag, shape=1 / 40, zero=1 / 1.5))


class Integrating(SecondOrder):
    code = INTEGRATING
    integrating = True

    @property
    def settling_time(self) -> float:
        return self.delay + 2 + 8 * self.lag

    @property
    def outruns_sampling(self) -> bool:
        return False

    def other_ending(self) -> Ending:
        lag = max(20 * self.time_scale, 200)
        return Ending(self.as_settling(lag), lag, held=LOG_LAG)

    def key_figures(self, response: Floats, spacing: float) -> KeyFigures:
        start = self.delay + self.lag * (1 - self.zero)  # Where the ramp's line leaves zero.
        return KeyFigures(self.gain, start, 0.0, start)

    def rational(self, period: float) -> Rational:
        delay = float(max(self.delay, 0) * period)
        numerator = self._numerator(self.gain / period, period)
        return Rational(numerator, [self.lag * period, 1.0, 0.0], delay)

    def as_settling(self, lag: float) -> Settling:
        """With a leak, so that it settles with this lag."""
        shape, zero = self.lag / lag, self.zero * self.lag / lag
        return Settling(_packed(SETTLING, self.gain * lag, self.delay, lag, shape, zero))


def first_order(gain: float, delay: float, lag: float) -> Structure:
    """Nearly so: a small second lag gives a fit something to start from."""
    return Settling(_packed(SETTLING, gain, delay, lag))


def _packed(
    code: int, gain: float, delay: float, lag: float, shape: float = 0.08, zero: float = 0.0
) -> Floats:
    packed = np.zeros(WIDTH)
    packed[GAIN] = gain
    packed[DELAY] = delay
    packed[LOG_LAG] = math.log(lag)
    packed[LOG_SHAPE] = math.log(shape)
    packed[ZERO] = zero
    packed[CODE] = code
    return packed


def propose_other_zero(best: Structure, setting: Setting, drifting: bool) -> Proposal | None:
    return Proposal(best.with_other_zero()) if isinstance(best, SecondOrder) else None


def propose_slow_tail(best: Structure, setting: Setting, drifting: bool) -> Proposal | None:
    """The drift may be the plant's own."""
    if drifting and isinstance(best, Settling) and not best.zero:
        return Proposal(best.with_slow_tail(), CLEAR_TAIL)
    return None


def propose_other_ending(best: Structure, setting: Setting, drifting: bool) -> Proposal | None:
    if isinstance(best, Integrating):
        return Proposal(best.as_settling(setting.samples / 4))
    if isinstance(best, Settling) and best.lag > LIKE_A_RAMP:
        return Proposal(best.as_integrating())
    return None


@subroutine
def _poles(packed: Floats) -> tuple[complex, complex]:
    shape = math.exp(packed[LOG_SHAPE])
    root = cmath.sqrt(complex(1 - 4 * shape if abs(1 - 4 * shape) > 1e-7 else 1e-7))
    scale = 2 * shape * math.exp(packed[LOG_LAG])
    return (root - 1) / scale, (-root - 1) / scale


@subroutine
def _rise(packed: Floats, t: float) -> float:
    """The step response, `t` after the delay has passed."""
    lag = math.exp(packed[LOG_LAG])
    if packed[CODE] == INTEGRATING:
        return packed[GAIN] * (t + lag * (1 - packed[ZERO]) * math.expm1(-t / lag))
    p, q = _poles(packed)
    lead = packed[ZERO] * lag
    left = (1 + lead * p) * q * cmath.exp(p * t) - (1 + lead * q) * p * cmath.exp(q * t)
    return packed[GAIN] * (1 - (left * (q - p).conjugate()).real / abs(q - p) ** 2)


@kernel
def sampled(packed: Floats, whole_delay: int) -> Taps:
    """The one section. Its numerator takes up what the delay has beyond `whole_delay`."""
    if packed[CODE] == INTEGRATING:
        a2 = math.exp(-math.exp(-packed[LOG_LAG]))
        a1 = -1 - a2
        total = 1 - a2
    else:
        p, q = _poles(packed)
        a1 = -(cmath.exp(p) + cmath.exp(q)).real
        a2 = math.exp((p + q).real)
        total = 1 + a1 + a2
    first = 1 - (packed[DELAY] - whole_delay)
    b0 = _rise(packed, first)
    b1 = _rise(packed, first + 1) + (a1 - 1) * b0
    return Taps(b0, b1, packed[GAIN] * total - b0 - b1, a1, a2)


@kernel
def _fill_response(packed: Floats, spacing: float, response: Floats) -> None:
    for k in range(len(response)):
        t = k * spacing - packed[DELAY]
        response[k] = _rise(packed, t) if t > 0 else 0.0
