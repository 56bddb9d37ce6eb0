"""A step response, and the figures that an engineer reads from it. Times are in rows."""

import math
from dataclasses import dataclass

import numpy as np

from .compiled import Floats, allocating_kernel, subroutine

SETTLED = 0.002  # Of the response's largest value.
MOST_POINTS = 200


@dataclass(frozen=True)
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
    time_constant: float | None = None
    integrating: bool = False
    slope: float | None = None
    step_period: float | None = None
    step_response: list[float] | None = None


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
    first, fade = min(int(dead_time) + 1, len(shape)), math.exp(-1 / lag)
    for t in range(first):
        cost += shape[t] ** 2
    left = math.exp((dead_time - first) / lag)
    for t in range(first, len(shape)):
        error, by_dead, by_lag = shape[t] - 1 + left, -left / lag, -left * (t - dead_time) / lag
        cost += error**2
        dd, dl, ll = dd + by_dead**2, dl + by_dead * by_lag, ll + by_lag**2
        de, le = de + by_dead * error, le + by_lag * error
        left *= fade
    determinant = dd * ll * (1 + 1e-9) - dl**2 + 1e-300
    toward_dead = (ll * de - dl * le) / determinant
    if dead_time == 0 and toward_dead < 0:
        return cost, 0.0, le / (ll + 1e-300)
    return cost, toward_dead, (dd * le - dl * de) / determinant


@allocating_kernel
def first_order_fit(shape: Floats) -> tuple[float, float]:
    """The dead time and lag of 1 - exp(-(t - dead time) / lag) nearest a response ending at 1."""
    early = late = 0  # The classic two-point estimate, at 28 % and 63 %, is the start.
    while late < len(shape) - 1 and shape[late] < 0.632:
        late += 1
        early = late if shape[late - 1] < 0.283 else early
    lag = max(1.5 * (late - early), 0.5)
    dead_time = max(late - 0.5 - lag, 0.0)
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
        dead_time, lag, length = trial_dead, trial_lag, 1.0
        cost, toward_dead, toward_lag = trial
        if close:
            break
    return dead_time, lag
