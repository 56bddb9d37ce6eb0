"""Names the cause, once it is clear that the data do not support a channel."""

import numpy as np

from ..core.summaries import share_of
from .case import FEWEST_MEASUREMENTS, SCATTER, Case
from .feedback import Feedback, high_passed, holds_one_setpoint, regulating_share
from .oscillation import RAGGED, Cycle
from .preparation import Signals
from .selection import RESPONDS

MOSTLY_REGULATING = 0.5  # A probe that is worth the name leaves less than this to the law.
STAGES = 10  # Parts of a record, whose means show the output's course.
ONE_WAY = 0.85  # Of the output's travel over those. A wandering load nets about a third.
# These say only how the fit failed. Something about the loop may say why.
SYMPTOMS = ("little_movement", "no_response", "poor_fit", "too_slow", "feedback_only")


def underlying(case: Case, i: int, symptom: str, loop: Feedback, cycle: Cycle) -> str:
    """The doubt to give for a gain that is not trusted."""
    if cycle.share > RAGGED and not loop.from_setpoint:
        return "oscillating"
    if symptom == "no_response" and holds_one_setpoint(case.signals):
        return "feedback_only"  # To keep the output still is the controller's job.
    if regulating_share(case.signals) > MOSTLY_REGULATING:
        return "feedback_only"
    if symptom == "little_movement" and _hides_in_the_deadband(case, i):
        return "compressed"
    return symptom


def _hides_in_the_deadband(case: Case, i: int) -> bool:
    """The responses are too small for a historian to have stored much of them."""
    data, channel = case.signals.data, case.model.channels[i]
    if not data.deadband:
        return False
    response = channel.simulate(data.inputs, i, np.arange(data.samples))
    return bool(high_passed(response, channel.time_scale).std() < data.deadband)


def why_left_out(signals: Signals, i: int) -> str:
    if share_of(signals.at_limit[i]) > 0.5:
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


def why_vague(case: Case, i: int, responds: bool, enough: bool, scatter: float) -> str:
    u = case.signals.data.inputs.moved[i]
    if not enough:
        return "warming_up"
    if share_of(case.signals.at_limit[i]) > 0.5:
        return "saturated"
    if responds:
        return "poor_fit" if scatter > SCATTER or case.upsets > 4 else "little_movement"
    swings = np.abs(np.diff(u[:: max(len(u) // 200, 1)])).sum() / np.ptp(u)
    return "no_response" if swings > 4 and len(u) > 300 else "little_movement"
