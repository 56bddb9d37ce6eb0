"""A step response, and the figures that an engineer reads from it. Times are in rows."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core import skips
from ..core.compiling import Flags, Floats, Integers, kernel, subroutine

SETTLED = 0.002  # Of the response's largest value.
MOST_POINTS = 200
STARVED = 20  # Rows skipped for one reason, to each that is used.
NO_DATA = "no_data"
PADE = np.array([1 / 120, 1 / 10, 1 / 2, 1])  # Of third order, with the highest power first.


class KeyFigures(NamedTuple):
    """Those of the delayed lag, or the delayed ramp, that is nearest to a step response."""

    gain: float  # Of a ramp, the slope.
    dead_time: float
    time_constant: float  # Of a ramp, 0.
    response_time: float  # The sum of those two, which the data fix better than either.


@dataclass(frozen=True)
class Rational:
    """num(s) / den(s) times exp(-delay s), with the highest power first."""

    num: list[float]
    den: list[float]
    delay: float


@dataclass(frozen=True)
class TransferFunction:
    """`num` and `den` include the dead time, by Pade's approximation. `exact` keeps it apart."""

    num: list[float]
    den: list[float]
    exact: Rational


def with_pade(exact: Rational) -> TransferFunction:
    num, den = _delayed(exact, exact.delay)
    return TransferFunction(num.tolist(), den.tolist(), exact)


def summed(paths: list[Rational]) -> Rational:
    """Side by side. What a path's dead time has beyond the shortest becomes a Pade term."""
    first, *others = sorted(paths, key=lambda path: path.delay)
    num, den = np.array(first.num), np.array(first.den)
    for other in others:
        own_num, own_den = _delayed(other, other.delay - first.delay)
        num = np.polyadd(np.convolve(num, own_den), np.convolve(own_num, den))
        den = np.convolve(den, own_den)
    return Rational(num.tolist(), den.tolist(), first.delay)


def _delayed(path: Rational, delay: float) -> tuple[Floats, Floats]:
    powers = np.arange(len(PADE) if delay else 1)[::-1]
    terms = PADE[-len(powers) :]
    num = np.convolve(path.num, terms * (-delay) ** powers)
    return num, np.convolve(path.den, terms * delay**powers)


@dataclass(frozen=True)
class GainCurve:
    """The gain, or an integrator's slope, with its 95 % interval, at levels of the signal `by`."""

    by: str | int  # The library gives the input's number.
    at: list[float]
    gain: list[float]
    low: list[float]
    high: list[float]


@dataclass
class Channel:
    """One input's effect on one output. An unknown figure is None."""

    trusted: bool = False
    gain_trusted: bool = False
    code: str | None = None
    reason: str | None = None
    gain: float | None = None
    gain_low: float | None = None
    gain_high: float | None = None
    dead_time: float | None = None
    dead_time_low: float | None = None
    dead_time_high: float | None = None
    time_constant: float | None = None
    time_constant_low: float | None = None
    time_constant_high: float | None = None
    integrating: bool = False
    slope: float | None = None
    slope_low: float | None = None
    slope_high: float | None = None
    oscillation_period: float | None = None
    curve: GainCurve | None = None
    transfer_function: TransferFunction | None = None
    step_period: float | None = None
    step_response: list[float] | None = None

    def without_dynamics(self) -> Channel:
        """Where nothing responds, nothing has a time. An interval says how small the effect is."""
        return Channel(
            code=self.code,
            reason=self.reason,
            gain=self.gain,
            gain_low=self.gain_low,
            gain_high=self.gain_high,
            integrating=self.integrating,
            slope=self.slope,
            slope_low=self.slope_low,
            slope_high=self.slope_high,
        )


def is_starved(skipped: Integers) -> Flags:
    """Whether nearly no row could be used. The counts have their last axis by reason."""
    usable = skipped[..., [skips.LEARNT, skips.IDLE]].sum(axis=-1)
    return skipped.max(axis=-1) > STARVED * np.maximum(usable, 1)


def explained(channels: list[Channel], skipped: Integers) -> list[Channel]:
    """Where nearly no row could be used, that is the reason to give for a lack of figures."""
    if is_starved(skipped):
        worst = skips.REASONS[int(skipped.argmax())]
        for channel in channels:
            if channel.step_response is None:
                channel.code = NO_DATA
                channel.reason = (
                    f"Nearly every row is skipped as {worst!r}. "
                    "Check the signals' topics, fields and stamps, and the period."
                )
    return channels


def has_settled(response: Floats) -> bool:
    last_half = response[len(response) // 2 :]
    size = np.abs(response).max()
    return bool(np.isfinite(size) and np.ptp(last_half) <= SETTLED * size)


def until_settled(response: Floats) -> Floats:
    away = np.flatnonzero(np.abs(response - response[-1]) > SETTLED * np.abs(response).max())
    return response[: away[-1] + 2 if len(away) else 2]


def thinned(response: Floats) -> tuple[int, Floats]:
    """At most MOST_POINTS evenly spaced points, reaching the final value, and their spacing."""
    spacing = -(-len(response) // (MOST_POINTS - 1))
    places = np.arange(0, len(response) + spacing - 1, spacing)
    return spacing, response[np.minimum(places, len(response) - 1)]


@subroutine
def _misfit(shape: Floats, dead_time: float, lag: float) -> tuple[float, float, float]:
    """The squared error of a delayed lag, and the Gauss-Newton step in dead time and log lag."""
    cost = dd = dl = ll = de = le = 0.0
    first = min(int(dead_time) + 1, len(shape))
    fade = math.exp(-1 / lag)
    for t in range(first):
        cost += shape[t] ** 2
    left = math.exp((dead_time - first) / lag)
    for t in range(first, len(shape)):
        error = shape[t] - 1 + left
        by_dead = -left / lag
        by_lag = -left * (t - dead_time) / lag
        cost += error**2
        dd = dd + by_dead**2
        dl = dl + by_dead * by_lag
        ll = ll + by_lag**2
        de, le = de + by_dead * error, le + by_lag * error
        left *= fade
    determinant = dd * ll * (1 + 1e-9) - dl**2 + 1e-300
    toward_dead = (ll * de - dl * le) / determinant
    if dead_time == 0 and toward_dead < 0:
        return cost, 0.0, le / (ll + 1e-300)
    return cost, toward_dead, (dd * le - dl * de) / determinant


@kernel
def first_order_fit(shape: Floats) -> tuple[float, float]:
    """The dead time and lag of 1 - exp(-(t - dead time) / lag) nearest a response ending at 1."""
    early = late = 0  # The classic two-point estimate, at 28 % and 63 %, is the start.
    while late < len(shape) - 1 and shape[late] < 0.632:
        late += 1
        early = late if shape[late - 1] < 0.283 else early
    lag = max(1.5 * (late - early), 0.5)
    cost, dead_time, lag = _descend(shape, max(late - 0.5 - lag, 0.0), lag)
    if lag < 10:  # A quick response has a local best between each two samples.
        whole, total = math.floor(dead_time), dead_time + lag
        for start in (max(whole - 0.5, 0.0), whole + 1.5):
            other_cost, other_dead_time, other_lag = _descend(shape, start, max(total - start, 0.5))
            if other_cost < cost - 1e-9:
                cost, dead_time, lag = other_cost, other_dead_time, other_lag
    return dead_time, lag


@subroutine
def _descend(shape: Floats, dead_time: float, lag: float) -> tuple[float, float, float]:
    cost, toward_dead, toward_lag = _misfit(shape, dead_time, lag)
    length = 1.0
    for _ in range(40):
        trial_dead = min(max(dead_time + length * toward_dead, 0.0), float(len(shape)))
        trial_lag = max(lag * math.exp(min(max(length * toward_lag, -1.0), 1.0)), 0.05)
        trial = _misfit(shape, trial_dead, trial_lag)
        if trial[0] >= cost:
            length /= 2
            continue
        close = abs(trial_dead - dead_time) + abs(trial_lag - lag) < 1e-5 * lag
        dead_time = trial_dead
        lag = trial_lag
        length = 1.0
        cost, toward_dead, toward_lag = trial
        if close:
            break
    return cost, dead_time, lag
