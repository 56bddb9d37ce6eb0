"""Whether the record shows how a response ends: it settles, ramps on, or runs away."""

from itertools import pairwise

import numpy as np

from .analysis import AMPLE, CALLED_FOR, Analysis
from .case import Case
from .fitting import fit, whitened
from .noise import INFLOW_NOISE
from .structures import WIDTH, Integrating, Settling, Structure
from .structures.paths import ramp

RULED_OUT = 18.0  # Deviance, of one rival that no search has picked: over four standard errors.
LONG_LAG = 40  # Samples, before a ramp. Closed loops around a level settle in less.


def seen_in_full(case: Case, i: int) -> bool:
    """A gain must have been reached. A ramp must have run long enough to rule out a slow lag."""
    data, channel = case.signals.data, case.model.channels[i]
    longest = max(b - a for a, b in pairwise([0, *case.signals.breaks.tolist(), data.samples]))
    if channel.integrating:
        return longest > 5 * _ramp_like_lag(channel) and _is_no_slow_lag(case, i)
    slowest, *rest = channel.paths_by_length
    if longest < channel.delay + 2.5 * slowest.lag:
        return False
    if longest > AMPLE * slowest.lag:
        return True
    assert isinstance(slowest, Settling)
    ramping = channel.with_paths(slowest.as_integrating(), *rest)
    return fit(data, case.model.with_channel(i, ramping), 6).deviance > case.model.deviance + 50


def _ramp_like_lag(channel: Structure) -> float:
    """A loop around a longer one is tuned as for an integrator."""
    return max(10 * channel.time_scale, 100)


def _is_no_slow_lag(case: Case, i: int) -> bool:
    channel = case.model.channels[i]
    first, *others = channel.paths
    assert isinstance(first, Integrating)
    settling = channel.with_paths(first.as_settling(_ramp_like_lag(channel)), *others)
    start = case.model.with_channel(i, settling)
    rival = fit(case.signals.data, start, 6, held=WIDTH * i + Structure.lag_index)
    return rival.deviance - rival.penalty > case.model.deviance - case.model.penalty + RULED_OUT


def runs_away(case: Case, i: int) -> bool:
    """An unstable plant looks like an integrator, or a slow lag, that feeds on its own level."""
    data, channel, analysis = case.signals.data, case.model.channels[i], case.analysis
    slowest, *_ = channel.paths_by_length
    if not slowest.integrating and slowest.lag < data.samples / AMPLE:
        return False
    if not slowest.integrating or slowest.lag > LONG_LAG:  # Such a lag can mimic that growth.
        rise = np.diff(channel.step_response(1, int(channel.delay) + 20))[-1]
        plain = channel.with_paths(ramp(rise, channel.delay, lag=2))
        start = case.model.with_channel(i, plain).with_noise(INFLOW_NOISE)
        analysis = Analysis(data, fit(data, start))
    y = case.signals.output
    known = np.flatnonzero(y == y)
    y = np.interp(np.arange(len(y)), known, y[known])
    for span in np.split(y, data.places[data.segments[1:-1]]):
        span -= span.mean()
    fed = whitened(data, np.r_[0, y.cumsum()][data.places], analysis.model)
    strength, leak = analysis.score_test(fed)
    return leak < 0 and strength > CALLED_FOR * analysis.dispersion(fed)
