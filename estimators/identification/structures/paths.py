"""The two kinds of path from an input to an output, each with a dead time and perhaps a zero:

    settling      gain (1 + zero lag s) exp(-delay s) / (1 + lag s + shape lag^2 s^2)
    integrating   gain (1 + zero lag s) exp(-delay s) / (s (1 + lag s))

`lag` is the sum of the time constants. Above a `shape` of 1/4 the response overshoots, and no
parameter is singular on the way there. Times are in samples.
"""

import cmath
import math
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ...core.compiling import Floats, kernel, subroutine
from ..response import Rational
from .layout import PATH_WIDTH, Prior, Setting
from .sections import Taps

GAIN, DELAY, LOG_LAG, LOG_SHAPE, ZERO, CODE = range(PATH_WIDTH)
SETTLING, INTEGRATING = 0, 1  # Saved state holds these codes.

# By parameter. The bounds of the dead time and the lag depend on the record.
PRIOR = np.array(
    Prior(
        mean=np.array([0, 0, 0, math.log(0.17), 0, 0]),  # A plant is seldom resonant.
        precision=np.array([1e-4, 0, 0, 1, 2, 0]),
        lowest=np.array([-1e6, 0, math.log(0.05), math.log(1e-3), -10, SETTLING]),
        highest=np.array([1e6, 0, 0, math.log(400), 10, INTEGRATING]),
    )
)
ZERO_PENALTY = 7.0  # A zero must earn its place, twice over if it could mimic a drift.
SETTLING_PENALTY = 12.0  # A level is taken to integrate unless the data show otherwise.
NEGLIGIBLE = 0.02  # A second lag shorter than this share of the first joins the dead time.


class Path(ABC):
    """It never changes."""

    integrating: ClassVar[bool] = False  # Then `gain` is the slope of its ramp.

    def __init__(self, packed: Floats) -> None:
        self.packed = packed
        self.gain: float = packed[GAIN]
        self.delay: float = packed[DELAY]
        self.lag = math.exp(packed[LOG_LAG])
        self.zero: float = packed[ZERO]  # Exactly 0 if it has none.

    @property
    def rise(self) -> float:
        """About how long its response takes, after the dead time."""
        return self.lag

    @property
    def time_scale(self) -> float:
        return self.delay + self.rise

    @property
    def size(self) -> float:
        """Its gain, or how far its ramp gets within its time scale."""
        return self.gain * (self.time_scale if self.integrating else 1)

    @property
    def detail(self) -> float:
        """The time that a record must resolve. A zero can make that far less than the lag."""
        return self.delay + self.rise * min(abs(self.zero) or 1, 1)

    @property
    @abstractmethod
    def settling_time(self) -> float:
        """Until a step response has settled, or is straight."""

    @abstractmethod
    def rational(self, period: float) -> Rational:
        """In seconds, with `period` of them to a sample."""

    def section(self) -> Taps:
        """Exact for an input that is held between samples. It follows `int(delay)` samples."""
        return sampled(self.packed, int(self.delay))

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

    def stretched(self, factor: float) -> Self:
        """The same path, on samples `factor` times shorter. Each is the mean of its own span."""
        return self.changed(
            {
                GAIN: self.gain / factor if self.integrating else self.gain,
                DELAY: max((self.delay - 0.5) * factor + 0.5, 0),
                LOG_LAG: self.packed[LOG_LAG] + math.log(factor),
            }
        )

    def scaled(self, factor: float) -> Self:
        return self.changed({GAIN: self.gain * factor})

    def with_other_zero(self) -> Self:
        """An inverse response passes for dead time, and the other way round."""
        if self.zero:
            return self.changed({DELAY: self.delay - 1.5 * min(self.zero, 0) * self.lag, ZERO: 0})
        borrowed = min(0.35 * self.lag, self.delay)
        return self.changed(
            {
                DELAY: self.delay - borrowed,
                ZERO: -0.02 - 0.6 * borrowed / self.lag,
                LOG_SHAPE: math.log(0.2),
            }
        )

    def changed(self, values: dict[int, float]) -> Self:
        packed = self.packed.copy()
        for index, value in values.items():
            packed[index] = value
        return type(self)(packed)

    def _numerator(self, gain: float, period: float) -> list[float]:
        lead = [self.zero * (self.lag * period)] if self.zero else []
        return [float(gain * coefficient) for coefficient in (*lead, 1)]


class Settling(Path):
    @property
    def shape(self) -> float:
        return math.exp(self.packed[LOG_SHAPE])

    @property
    def settling_time(self) -> float:
        return self.delay + 2 + 8 * max(1, 2 * self.shape) * self.lag

    @property
    def rise(self) -> float:
        """A resonance takes longer than its lag."""
        return self.lag * max(math.sqrt(self.shape), 1)

    def rational(self, period: float) -> Rational:
        lag = self.lag * period
        delay = float(max(self.delay, 0) * period)
        numerator = self._numerator(self.gain, period)
        if self.shape < NEGLIGIBLE and not self.zero:
            return Rational(numerator, [(1 - self.shape) * lag, 1.0], delay + self.shape * lag)
        return Rational(numerator, [self.shape * lag**2, lag, 1.0], delay)

    def as_integrating(self) -> Integrating:
        quick = min(max(self.shape, 0.002) * self.lag, self.lag / 2)
        slope, zero = self.gain / self.lag, self.zero * self.lag / quick
        return Integrating(_packed(INTEGRATING, slope, self.delay, quick, zero=zero))


class Integrating(Path):
    integrating = True

    @property
    def settling_time(self) -> float:
        return self.delay + 2 + 8 * self.lag

    @property
    def ramp_start(self) -> float:
        """Where the ramp's line leaves zero."""
        return self.delay + self.lag * (1 - self.zero)

    def rational(self, period: float) -> Rational:
        delay = float(max(self.delay, 0) * period)
        numerator = self._numerator(self.gain / period, period)
        return Rational(numerator, [self.lag * period, 1.0, 0.0], delay)

    def with_other_zero(self) -> Self:
        """A fit without a zero has taken the whole swell for dead time."""
        if self.zero:
            return super().with_other_zero()
        lag = (self.lag + 0.8 * self.delay) / 3  # So the ramp starts where it did.
        return self.changed({DELAY: 0.2 * self.delay, LOG_LAG: math.log(lag), ZERO: -2})

    def as_settling(self, lag: float) -> Settling:
        """With a leak, so that it settles with this lag."""
        shape, zero = self.lag / lag, self.zero * self.lag / lag
        return Settling(_packed(SETTLING, self.gain * lag, self.delay, lag, shape, zero))


def unpack_path(packed: Floats) -> Path:
    return Integrating(packed) if packed[CODE] == INTEGRATING else Settling(packed)


def first_order(gain: float, delay: float, lag: float) -> Settling:
    """Nearly so: a small second lag gives a fit something to start from."""
    return Settling(_packed(SETTLING, gain, delay, lag))


def ramp(slope: float, delay: float, lag: float) -> Integrating:
    return Integrating(_packed(INTEGRATING, slope, delay, lag))


def resonance(gain: float, delay: float, period: float, damping: float) -> Settling:
    lag = damping * period / math.pi
    return Settling(_packed(SETTLING, gain, delay, lag, shape=1 / (2 * damping) ** 2))


def path_prior(setting: Setting, integrating: bool) -> Floats:
    """The fields of `Prior`, for signals of unit spread."""
    table = PRIOR.copy()
    prior = Prior(*table)
    prior.lowest[DELAY] = setting.shortest_delay
    prior.highest[DELAY] = setting.samples / 2
    prior.highest[LOG_LAG] = math.log(10 * setting.samples)
    if integrating:  # A drum's swell is often several times its lag.
        prior.precision[ZERO] = 0.2
        prior.lowest[ZERO], prior.highest[ZERO] = -6, 3  # Beyond, it is a lag beside a drift.
        prior.highest[LOG_LAG] = math.log(setting.samples / 16)  # Or it would integrate twice.
    if setting.spacing > 2:  # Rare measurements seldom catch a response under way.
        prior.mean[LOG_LAG] = math.log(setting.spacing / 2)
        prior.precision[LOG_LAG] = 0.7
        prior.precision[DELAY] = 1 / (3 * setting.spacing) ** 2
    return table


def _packed(
    code: int, gain: float, delay: float, lag: float, shape: float = 0.08, zero: float = 0.0
) -> Floats:
    return np.array([gain, delay, math.log(lag), math.log(shape), zero, code], float)


class _Modes(NamedTuple):
    """The two parts of what a settling path's step response still lacks, as shares of its gain."""

    slow: complex
    quick: complex
    slow_fade: complex  # The factor on each from one point to the next.
    quick_fade: complex


@subroutine
def _modes(packed: Floats, t: float, spacing: float) -> _Modes:
    """`t` after the delay has passed."""
    shape, lag = math.exp(packed[LOG_SHAPE]), math.exp(packed[LOG_LAG])
    root = cmath.sqrt(complex(1 - 4 * shape if abs(1 - 4 * shape) > 1e-7 else 1e-7))
    rate = 1 / (2 * shape * lag)
    p, q = (root - 1) * rate, (-root - 1) * rate
    lead = packed[ZERO] * lag
    over_gap = (q - p).conjugate() * (1 / abs(q - p) ** 2)
    return _Modes(
        (1 + lead * p) * q * over_gap * cmath.exp(p * t),
        -(1 + lead * q) * p * over_gap * cmath.exp(q * t),
        cmath.exp(p * spacing),
        cmath.exp(q * spacing),
    )


@subroutine
def _ramp(packed: Floats, t: float) -> float:
    """An integrating path's step response, `t` after the delay has passed."""
    lag = math.exp(packed[LOG_LAG])
    return packed[GAIN] * (t + lag * (1 - packed[ZERO]) * math.expm1(-t / lag))


@kernel
def sampled(packed: Floats, whole_delay: int) -> Taps:
    """Its numerator takes up what the delay has beyond `whole_delay`."""
    t = 1 - (packed[DELAY] - whole_delay)
    if packed[CODE] == INTEGRATING:
        a2 = math.exp(-math.exp(-packed[LOG_LAG]))
        a1 = -1 - a2
        total = 1 - a2
        first, second = _ramp(packed, t), _ramp(packed, t + 1)
    else:
        slow, quick, slow_fade, quick_fade = _modes(packed, t, 1.0)
        a1 = -(slow_fade + quick_fade).real
        a2 = (slow_fade * quick_fade).real
        total = 1 + a1 + a2
        first = packed[GAIN] * (1 - (slow + quick).real)
        second = packed[GAIN] * (1 - (slow * slow_fade + quick * quick_fade).real)
    b1 = second + (a1 - 1) * first
    return Taps(first, b1, packed[GAIN] * total - first - b1, a1, a2)


@subroutine
def add_step_response(packed: Floats, spacing: float, response: Floats) -> None:
    begins = max(math.floor(packed[DELAY] / spacing) + 1, 0)  # The first point after the delay.
    if packed[CODE] == INTEGRATING:
        for k in range(begins, len(response)):
            response[k] += _ramp(packed, k * spacing - packed[DELAY])
        return
    slow, quick, slow_fade, quick_fade = _modes(packed, begins * spacing - packed[DELAY], spacing)
    for k in range(begins, len(response)):
        response[k] += packed[GAIN] * (1 - (slow + quick).real)
        slow *= slow_fade
        quick *= quick_fade
