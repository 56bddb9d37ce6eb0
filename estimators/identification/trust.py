"""Decides whether the data support a channel's gain, and its dynamics."""

import math
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats
from .analysis import CALLED_FOR, Analysis
from .changes import CLEAR_SHIFT, Mark
from .doubts import MISLEADING
from .feedback import Feedback, feedback, high_passed, oscillation, repetition
from .figures import Figures, figures, usual_levels
from .fitting import Fit, fit, whitened
from .noise import INFLOW_NOISE
from .preparation import Signals
from .rivals import Rivals
from .selection import RESPONDS
from .structures import WIDTH, Integrating, Settling, Structure
from .structures.paths import ramp

# The largest standard errors that are trusted, as shares. Three of the step's stay under 20 %.
GAIN_ERROR, STEP_ERROR, TIMING_ERROR = 0.08, 0.065, 0.2
# Shares of an input's movement that feedback does not explain.
OUTSIDE_SHARE, MUCH_OUTSIDE, MOSTLY_OUTSIDE = 0.2, 0.3, 0.6
ENTANGLED = 5.0  # How much the other inputs may inflate a gain's variance before they are named.
ALIKE = 1.5  # The same, below which inputs are independent, whatever the fit makes of them.
SCATTER = 0.2  # Of the gain, from one part of the record to another.
LEFT_OVER = 0.1  # Of the gain, in a response that the model has missed.
SUDDEN = 0.87  # Of the gain within two samples, as with a lag of one.
FEWEST_MEASUREMENTS = 50
CLEAR = 30.0  # Chi-squared, for something that the model has missed.
AMPLE = 15  # Lags. A record this long shows a response's end many times over.
STAGES = 10  # Parts of a record, whose means show the output's course.
ONE_WAY = 0.85  # Of the output's travel over those. A wandering load nets about a third.


class Verdict(NamedTuple):
    doubt: str | None
    gain_trusted: bool
    figures: Figures | None
    responds: bool  # The output follows the input, and not the other way round.
    excitation: Floats  # By sample, the movement that tells about this channel.
    period: float = 0.0  # Of an oscillation.


class Case(NamedTuple):
    """All that a verdict rests on."""

    signals: Signals
    model: Fit
    analysis: Analysis
    feedthrough: bool
    rivals: Rivals
    upsets: int


def judge(case: Case, i: int, shift: Mark) -> Verdict:
    """`shift` is where this channel most seems to have changed."""
    signals, channel = case.signals, case.model.channels[i]
    u = signals.data.inputs.moved[i]
    if not channel.gain:
        return Verdict(_why_left_out(signals, i), False, None, False, high_passed(u, 30))
    in_fit, in_data, hidden = _entanglement(case, i)
    responds = _responds(case, i)
    scale = min(channel.time_scale, len(u) / 20) if responds else 30
    overlaps = case.feedthrough or signals.data.shortest_delay  # With the controller's answer.
    loop = feedback(signals, i, case.analysis.errors, scale, lead=0 if overlaps else 1)
    # Feedback's own moves make a fit seem surer than the few of the set point allow.
    scarcity = max(OUTSIDE_SHARE / (loop.outside_share + 1e-9), 1) if loop.from_setpoint else 1
    point = usual_levels(case.analysis)
    found = figures(case.analysis, i, point, case.rivals[i], inflation=hidden * scarcity)
    gain_error = found.errors.gain / abs(found.values.gain)

    def verdict(doubt: str | None, gain_trusted: bool = False, period: float = 0.0) -> Verdict:
        if doubt == "little_movement" and _hides_in_the_deadband(case, i):
            doubt = "compressed"
        causal = responds and doubt not in MISLEADING
        return Verdict(doubt, gain_trusted, found, causal, loop.outside, period)

    if period := oscillation(signals, i, bool(loop.action) and loop.outside_share < MOSTLY_OUTSIDE):
        return verdict("oscillating", period=period)
    if case.feedthrough and _under_feedback(case, i, loop):
        return verdict("feedthrough_in_loop")
    if loop.action and loop.outside_share < OUTSIDE_SHARE and not loop.from_setpoint:
        return verdict("feedback_only")
    enough = len(signals.data.output) >= FEWEST_MEASUREMENTS
    gain_sound = enough and gain_error < GAIN_ERROR
    # Idle inputs get arbitrary shapes, mostly ramps, which are alike though their moves are not.
    shaped = responds and not channel.integrating and channel.time_scale < len(u) / 4
    if max(in_data, in_fit * (shaped and in_data > ALIKE)) > ENTANGLED and not gain_sound:
        return verdict("inputs_together")
    too_slow = responds and _sampled_too_slowly(case, i, loop)
    sudden = too_slow or (responds and _starts_with_a_jump(channel))
    if sudden and _is_controller_logged_early(signals, i, int(channel.delay)):
        return verdict("feedback_only")
    if too_slow:
        if not loop.action:
            return verdict("too_slow", gain_sound)
        confirmed = _setpoint_confirms(case, i)
        if confirmed is None and loop.outside_share < MUCH_OUTSIDE:
            return verdict("feedback_only")
        return verdict("too_slow", gain_sound and bool(confirmed))
    # No controller pushes the way of its own error, so such a fit is the controller's inverse.
    # One of several inputs may serve another output. The inverse itself has no dead time.
    is_prompt = len(case.model.channels) == 1 and channel.delay < signals.data.shortest_delay + 2
    is_suspect = is_prompt or loop.outside_share < MOSTLY_OUTSIDE
    if responds and loop.action * channel.gain > 0 and is_suspect:
        return verdict("feedback_only")
    if responds and loop.action and _runs_away(case, i):
        return verdict("unstable")
    if not gain_sound:
        return verdict(_why_vague(case, i, responds, enough, found.scatter))
    if found.scatter > SCATTER or _left_over(case, i):
        return verdict("poor_fit")
    # Data that barely support a model would barely show its change.
    is_clear = shift.strength > (
        CALLED_FOR if found.step_error > 0.75 * STEP_ERROR else CLEAR_SHIFT
    )
    if is_clear and shift.departure > STEP_ERROR:
        return verdict("changing")
    # Under a periodic input, a response half a period earlier with the other sign fits as well.
    if 0 < repetition(u) < 4 * channel.delay or not _seen_in_full(case, i):
        return verdict("little_movement")
    _, *time_errors = found.errors
    timing_error = np.max(time_errors) / max(found.values.response_time, 1)
    if found.step_error > STEP_ERROR or timing_error > TIMING_ERROR:
        return verdict("little_movement", True)
    return verdict(None, True)


def _responds(case: Case, i: int) -> bool:
    """A slow response can be plain to see long before its final value is."""
    data, model = case.signals.data, case.model
    evidence = case.analysis.evidence(i)
    # With few and rare measurements the noise is overstated, and any model beats none.
    if data.spacing > 2 and len(data.output) < FEWEST_MEASUREMENTS:
        return evidence > 8
    if not RESPONDS**2 < evidence < (2 * RESPONDS) ** 2:
        return evidence > RESPONDS**2
    # A wandering output resembles some slow response to any input. So the noise gets a new fit.
    without = fit(data, model.with_channel(i, model.channels[i].left_out()))
    return without.deviance - without.penalty > model.deviance - model.penalty + RESPONDS**2


def _hides_in_the_deadband(case: Case, i: int) -> bool:
    """The responses are too small for a historian to have stored much of them."""
    data, channel = case.signals.data, case.model.channels[i]
    if not case.signals.deadband:
        return False
    response = channel.simulate(data.inputs, i, np.arange(data.samples))
    return bool(high_passed(response, channel.time_scale).std() < case.signals.deadband)


def _why_left_out(signals: Signals, i: int) -> str:
    if signals.at_limit[i].mean() > 0.5:
        return "saturated"
    if not signals.data.inputs.moved[i].any():
        return "step_not_logged" if _begins_at_a_step(signals) else "input_still"
    return "no_response" if len(signals.data.output) > FEWEST_MEASUREMENTS else "warming_up"


def _begins_at_a_step(signals: Signals) -> bool:
    """No input has moved, yet the output goes one way from the start, and ever more slowly."""
    y = signals.output[np.isfinite(signals.output)]
    if signals.data.inputs.moved.any() or len(y) < 2 * STAGES:
        return False
    changes = np.diff([y[0], *(stage.mean() for stage in np.array_split(y, STAGES))])
    noise = np.abs(np.diff(y, 2)).mean() / 2  # About its standard deviation.
    early, late = (abs(half.sum()) for half in np.array_split(changes, 2))
    one_way = abs(changes.sum()) > ONE_WAY * np.abs(changes).sum()
    return bool(one_way and early > max(1.5 * late, 2 * RESPONDS * noise))


def _entanglement(case: Case, i: int) -> tuple[float, float, float]:
    """How much the other inputs inflate the gain's variance: in the fit, in the data, and missed.

    Of two inputs that move alike, a fit may credit one and give the other an absurd shape.
    """
    if len(inputs := case.signals.data.inputs.moved) == 1:
        return 1.0, 1.0, 1.0
    growths = np.array([case.analysis.growth(other) for other in range(len(inputs))])
    moves = np.diff(inputs)
    factors = []
    for table in (growths @ case.analysis.information @ growths.T, moves @ moves.T, np.cov(inputs)):
        table = table + np.diag(1e-9 * table.diagonal() + 1e-12)
        factors.append(float(np.linalg.inv(table)[i, i] * table[i, i]))
    in_fit, in_moves, in_levels = factors
    in_data = max(in_moves, in_levels / 4)
    return in_fit, in_data, max(in_data / in_fit, 1) if in_data > ENTANGLED else 1.0


def _why_vague(case: Case, i: int, responds: bool, enough: bool, scatter: float) -> str:
    u = case.signals.data.inputs.moved[i]
    if not enough:
        return "warming_up"
    if case.signals.at_limit[i].mean() > 0.5:
        return "saturated"
    if responds:
        return "poor_fit" if scatter > SCATTER or case.upsets > 4 else "little_movement"
    swings = np.abs(np.diff(u[:: max(len(u) // 200, 1)])).sum() / np.ptp(u)
    return "no_response" if swings > 4 and len(u) > 300 else "little_movement"


def _under_feedback(case: Case, i: int, loop: Feedback) -> bool:
    """With feedthrough, the fit may have swallowed the controller and left no trace of it."""
    signals, channel = case.signals, case.model.channels[i]
    if signals.setpoint is not None and signals.manual.mean() < 0.5:
        return True
    pushes_back = loop.action * channel.gain < 0
    return pushes_back or _follows_a_control_law(signals.data.inputs.moved[i], signals.output)


def _follows_a_control_law(u: Floats, y: Floats) -> bool:
    """Under integral action the input's moves follow the output's level. In open loop, the output's
    level follows the input's, so that the sum of the output's deviations explains nothing more."""
    known = y == y
    rest = np.stack([np.ones(known.sum()), y[known], np.r_[0, np.diff(y[known])]])
    summed = np.stack([np.arange(known.sum()) / len(y), y[known].cumsum() / len(y)])

    def misfit(columns: Floats) -> float:
        weights = np.linalg.lstsq(columns @ columns.T, columns @ u[known])[0]
        return float(np.sum((u[known] - weights @ columns) ** 2))

    return misfit(np.vstack([rest, summed])) < 0.3 * misfit(rest)


def _starts_with_a_jump(channel: Structure) -> bool:
    """As the inverse of a controller does. What follows is barely fixed by the data, so a slow
    tail of any size must not hide the jump."""
    start = np.abs(channel.step_response(1, int(channel.delay) + 6))
    return bool((start[2:] - start[:-2]).max() > SUDDEN * start.max())


def _is_controller_logged_early(signals: Signals, i: int, delay: int) -> bool:
    """If the output is logged later than the input, the controller's answer seems to be its cause.

    Integral action gives it away: the input's moves follow the output's level, not just its moves.
    """
    moves = np.diff(signals.data.inputs.moved[i])
    y = signals.output[delay:]
    if np.count_nonzero(moves) < len(moves) / 2 or len(y) < FEWEST_MEASUREMENTS:
        return False
    near = np.lib.stride_tricks.sliding_window_view(y, 5)
    known = np.isfinite(near.sum(axis=1))
    near, moves = near[known], moves[: len(known)][known]
    rest = np.column_stack([np.ones(len(near)), np.diff(near)])

    def misfit(columns: Floats) -> float:
        return float(np.sum((moves - columns @ np.linalg.lstsq(columns, moves)[0]) ** 2))

    enough = len(near) >= FEWEST_MEASUREMENTS / 2
    return enough and misfit(np.c_[rest, near[:, 0]]) < 0.3 * misfit(rest) - 1e-9 * (moves @ moves)


def _sampled_too_slowly(case: Case, i: int, loop: Feedback) -> bool:
    """A controller that acts between samples can make a quick plant look slow. Then the input of
    the same row explains the output better than the fitted lag does."""
    channel, data = case.model.channels[i], case.signals.data
    if channel.integrating:
        return False
    # Beside the peak: a response that overshoots passes its final value early.
    peak = (channel.step_response(channel.settling_time / 200, 200) / channel.gain).max()
    response = channel.step_response(1, int(channel.delay) + 6) / channel.gain / max(peak, 1)
    if channel.outruns_sampling or (response[2:] - response[:-2]).max() > SUDDEN:
        return True
    if not loop.action or data.shortest_delay:  # Means overlap the controller's answer anyway.
        return False
    # The output has already moved with the input, before the model lets it.
    now = np.diff(data.inputs.moved[i], append=data.inputs.moved[i, -1])[data.places] * channel.gain
    return case.analysis.errors @ now > 0.15 * (now @ now)


def _setpoint_confirms(case: Case, i: int) -> bool | None:
    """The set point is an instrument that no disturbance moves. None if it tells nothing."""
    signals = case.signals
    span = 8
    if signals.setpoint is None or len(signals.output) <= 2 * span:
        return None
    series = signals.setpoint[:-1], signals.output[:-1], signals.data.inputs.moved[i, 1:]
    wanted, y, u = (np.nan_to_num(signal[span:] - signal[:-span]) for signal in series)
    if (wanted @ u) ** 2 <= 0.1 * (wanted @ wanted) * (u @ u):
        return None
    gain = (wanted @ y) / (wanted @ u)
    return bool(abs(gain / case.model.channels[i].gain - 1) < 0.08)


def _left_over(case: Case, i: int) -> bool:
    """Whether the errors still hold a response to the input, or to the set point."""
    channel, setpoint = case.model.channels[i], case.signals.setpoint
    size = abs(channel.gain) * (10 * channel.time_scale if channel.integrating else 1)
    sources = [(case.analysis.matches(i), size)]
    if setpoint is not None and np.ptp(setpoint) > 0:
        sources.append((case.analysis.matches_of(setpoint - setpoint[0]), 1.0))
    for matches, size in sources:
        for match in matches:
            within = max(50 * channel.time_scale - match.delay, 0)
            seen = abs(match.gain) * -math.expm1(-within / match.lag)
            if match.strength > CLEAR and seen > LEFT_OVER * size:
                return True
    return False


def _runs_away(case: Case, i: int) -> bool:
    """An unstable plant looks like an integrator, or a slow lag, that feeds on its own level."""
    data, channel, analysis = case.signals.data, case.model.channels[i], case.analysis
    slowest, *_ = channel.paths_by_length
    if not slowest.integrating and slowest.lag < data.samples / AMPLE:
        return False
    if not slowest.integrating or slowest.lag > data.samples / AMPLE**2:  # It may mimic that.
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
    return rival.deviance - rival.penalty > case.model.deviance - case.model.penalty + CLEAR


def _seen_in_full(case: Case, i: int) -> bool:
    """A gain must have been reached. A ramp must have run long enough to rule out a slow lag."""
    data, channel = case.signals.data, case.model.channels[i]
    longest = np.diff(case.signals.breaks, prepend=0, append=data.samples).max()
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
