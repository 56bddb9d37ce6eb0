"""Decides whether the data support a channel's gain, and its dynamics."""

import math
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats
from .analysis import CALLED_FOR
from .case import CLEAR, FEWEST_MEASUREMENTS, SCATTER, Case
from .changes import CLEAR_SHIFT, Mark
from .controller_effects import (
    is_controller_logged_early,
    sampled_too_slowly,
    setpoint_confirms,
    starts_with_a_jump,
    under_feedback,
)
from .doubts import MISLEADING
from .endings import runs_away, seen_in_full
from .feedback import Feedback, feedback, has_few_moves, high_passed, regulating_share
from .figures import Figures, figures, telling_levels
from .fitting import fit
from .instruments import by_the_setpoint
from .oscillation import RAGGED, REGULAR, oscillation, repetition
from .preparation import is_stepping
from .reasons import MOSTLY_REGULATING, SYMPTOMS, underlying, why_left_out, why_vague
from .rivals import OUT_OF_THE_RUNNING, Rival, Rivals
from .search import search_channel
from .selection import RESPONDS

# The largest standard errors that are trusted, as shares. Three of the step's stay under 20 %.
GAIN_ERROR, STEP_ERROR, TIMING_ERROR = 0.08, 0.065, 0.2
# Shares of an input's movement that feedback does not explain.
OUTSIDE_SHARE, MUCH_OUTSIDE, MOSTLY_OUTSIDE = 0.2, 0.3, 0.6
ENTANGLED = 5.0  # How much the other inputs may inflate a gain's variance before they are named.
ALIKE = 1.5  # The same, below which inputs are independent, whatever the fit makes of them.
NEAR = 3  # Time scales. A test that waits so long between two inputs' steps tells them apart.
LEFT_OVER = 0.1  # Of the gain, in a response that the model has missed.


class Verdict(NamedTuple):
    doubt: str | None
    gain_trusted: bool
    figures: Figures | None
    responds: bool  # The output follows the input, and not the other way round.
    excitation: Floats  # By sample, the movement that tells about this channel.
    period: float = 0.0  # Of an oscillation.
    in_loop: bool = False  # A controller moves the input in answer to the output.


def judge(case: Case, i: int, shift: Mark) -> Verdict:
    """`shift` is where this channel most seems to have changed."""
    signals, channel = case.signals, case.model.channels[i]
    u = signals.data.inputs.moved[i]
    if not channel.gain:
        return Verdict(why_left_out(signals, i), False, None, False, high_passed(u, 30))
    in_fit, in_data, hidden = _entanglement(case, i)
    responds = _responds(case, i)
    scale = min(channel.time_scale, len(u) / 20) if responds else 30
    overlaps = case.feedthrough or signals.data.shortest_delay  # With the controller's answer.
    loop = feedback(signals, i, case.analysis.errors, scale, lead=0 if overlaps else 1)
    # Feedback's own moves make a fit seem surer than the few of the set point allow.
    scarcity = max(OUTSIDE_SHARE / (loop.outside_share + 1e-9), 1) if loop.from_setpoint else 1
    point = telling_levels(case.analysis, i)
    found = figures(case.analysis, i, point, _rivals(case, i, loop), inflation=hidden * scarcity)
    gain_error = found.errors.gain / abs(found.values.gain)

    cycle = oscillation(signals, i)

    def verdict(doubt: str | None, gain_trusted: bool = False) -> Verdict:
        if doubt and doubt in SYMPTOMS and not gain_trusted:
            doubt = underlying(case, i, doubt, loop, cycle)
        causal = responds and doubt not in MISLEADING
        period = cycle.period if doubt == "oscillating" else 0.0
        return Verdict(doubt, gain_trusted, found, causal, loop.outside, period, bool(loop.action))

    is_self_driven = loop.action and loop.outside_share < MOSTLY_OUTSIDE
    dominant = RAGGED if is_self_driven else REGULAR
    if cycle.share_of_all > dominant:  # Nothing else tests the plant.
        return verdict("oscillating")
    if case.feedthrough and under_feedback(case, i, loop):
        return verdict("feedthrough_in_loop")
    if loop.action and loop.outside_share < OUTSIDE_SHARE and not loop.from_setpoint:
        return verdict("feedback_only")
    if not loop.action and regulating_share(signals) > MOSTLY_REGULATING:
        return verdict("feedback_only")
    enough = len(signals.data.output) >= FEWEST_MEASUREMENTS
    gain_sound = enough and gain_error < GAIN_ERROR
    # Idle inputs get arbitrary shapes, mostly ramps, which are alike though their moves are not.
    shaped = responds and not channel.integrating and channel.time_scale < len(u) / 4
    if max(in_data, in_fit * (shaped and in_data > ALIKE)) > ENTANGLED and not gain_sound:
        return verdict("inputs_together")
    too_slow = responds and sampled_too_slowly(case, i, loop)
    sudden = too_slow or (responds and starts_with_a_jump(channel))
    if sudden and is_controller_logged_early(signals, i, int(channel.delay)):
        return verdict("feedback_only")
    if too_slow:
        if not loop.action:
            return verdict("too_slow", gain_sound)
        confirmed = setpoint_confirms(case, i)
        if confirmed is None and loop.outside_share < MUCH_OUTSIDE:
            return verdict("feedback_only")
        return verdict("too_slow", gain_sound and bool(confirmed))
    # No controller pushes the way of its own error, so such a fit is the controller's inverse.
    # One of several inputs may serve another output. The inverse itself has no dead time.
    is_prompt = len(case.model.channels) == 1 and channel.delay < signals.data.shortest_delay + 2
    is_suspect = (is_prompt and not is_stepping(u)) or loop.outside_share < MOSTLY_OUTSIDE
    if responds and loop.action * channel.gain > 0 and is_suspect:
        return verdict("feedback_only")
    if responds and loop.action and runs_away(case, i):
        return verdict("unstable")
    if not gain_sound:
        return verdict(why_vague(case, i, responds, enough, found.scatter))
    if has_few_moves(u) and _could_be_of_an_idle_input(case, i):
        return verdict("inputs_together")
    if found.scatter > SCATTER or _left_over(case, i):
        return verdict("poor_fit")
    # Data that barely support a model would barely show its change.
    bar = CALLED_FOR if found.step_error > 0.75 * STEP_ERROR else CLEAR_SHIFT
    if shift.strength > bar and shift.departure > STEP_ERROR:
        return verdict("changing")
    # Under a periodic input, a response half a period earlier with the other sign fits as well.
    if 0 < repetition(u) < 4 * channel.delay or not seen_in_full(case, i):
        return verdict("little_movement")
    _, *time_errors = found.errors
    # Beside a resonance, a ramp's line can leave zero at once.
    timing = max(abs(found.values.response_time), channel.settling_time / 10, 1)
    if found.step_error > STEP_ERROR or np.max(time_errors) > TIMING_ERROR * timing:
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


def _could_be_of_an_idle_input(case: Case, i: int) -> bool:
    """One that moved at about the same time would explain the response, with another dead time."""
    data, channel = case.signals.data, case.model.channels[i]
    for other, idle in enumerate(case.model.channels):
        has_moved = data.inputs.moved[other].any()
        if other == i or not has_moved or case.analysis.evidence(other) > RESPONDS**2:
            continue
        own = fit(data, case.model.with_channel(other, idle.left_out()))
        neither = own.with_channel(i, channel.left_out())
        swapped = fit(data, search_channel(data, neither, other, Rivals()))
        is_near = swapped.channels[other].delay < NEAR * channel.time_scale
        if is_near and swapped.deviance < own.deviance + OUT_OF_THE_RUNNING:
            return True
    return False


def _left_over(case: Case, i: int) -> bool:
    """Whether the errors still hold a response to the input."""
    channel = case.model.channels[i]
    size = abs(channel.gain) * (10 * channel.time_scale if channel.integrating else 1)
    for match in case.analysis.matches(i):
        within = max(50 * channel.time_scale - match.delay, 0)
        seen = abs(match.gain) * -math.expm1(-within / match.lag)
        if match.strength > CLEAR and seen > LEFT_OVER * size:
            return True
    return False


def _rivals(case: Case, i: int, loop: Feedback) -> list[Rival]:
    """With what the set point alone says, if the input is the loop's own."""
    setpoint = case.signals.setpoint
    if not loop.action or setpoint is None or not np.ptp(setpoint) or len(case.model.channels) > 1:
        return case.rivals[i]
    other = by_the_setpoint(case.analysis, setpoint)
    return [*case.rivals[i], other] if other else case.rivals[i]
