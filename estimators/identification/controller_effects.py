"""The ways in which a controller passes for the plant, or makes it seem other than it is."""

import numpy as np

from ..core.compiling import Floats
from .case import FEWEST_MEASUREMENTS, Case
from .feedback import Feedback
from .preparation import Signals
from .structures import Structure

SUDDEN = 0.87  # Of the gain within two samples, as with a lag of one.


def under_feedback(case: Case, i: int, loop: Feedback) -> bool:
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


def starts_with_a_jump(channel: Structure) -> bool:
    """As the inverse of a controller does. What follows is barely fixed by the data, so a slow
    tail of any size must not hide the jump."""
    start = np.abs(channel.step_response(1, int(channel.delay) + 6))
    return bool((start[2:] - start[:-2]).max() > SUDDEN * start.max())


def is_controller_logged_early(signals: Signals, i: int, delay: int) -> bool:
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


def sampled_too_slowly(case: Case, i: int, loop: Feedback) -> bool:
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


def setpoint_confirms(case: Case, i: int) -> bool | None:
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
