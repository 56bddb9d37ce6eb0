"""Moves a channel's figures along the curves, from where they were found to where the plant is."""

import math
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats
from .doubts import CODES
from .figures import Figures
from .knowledge import Knowledge
from .structures import Structure, has_curve, unpack_all
from .trust import GAIN_ERROR, STEP_ERROR

# An input also acts through each gain that depends on it. That part of its effect comes from a
# curve's slope, and with another channel's dynamics, so it is taken to be known only this well.
INDIRECT_ERROR = 0.25
AT_THE_KNEE = 0.04  # Of half the range. Even a small step from there may end on either side.


class Present(NamedTuple):
    """A channel where the plant is now."""

    model: Structure  # It has no curve.
    figures: Figures
    code: str | None
    gain_trusted: bool


class Indirect(NamedTuple):
    gain: float
    error: float


def present(known: Knowledge, unit: int, i: int, levels: Floats) -> Present:
    """`levels` are the inputs' own, in the record's units."""
    verdict = np.asarray(known.channels)[unit, i]
    code, gain_trusted = CODES[verdict["code"]], bool(verdict["gain_trusted"])
    model = Structure(known.reported[unit, i])
    found = Figures.from_array(known.figures[unit, i])
    if not model.gain or not has_curve(known.reported[unit]).any():
        return Present(model, found, code, gain_trusted)

    level = levels[model.curve.source(i)]
    if model.curve.reach:
        found = _along_curve(known, unit, i, level)
    indirect = indirect_gain(known, unit, i, levels)
    gain = found.values.gain + indirect.gain
    error = math.hypot(found.errors.gain, indirect.error)
    if not code and error > STEP_ERROR * abs(gain):
        code = "unfamiliar"
    return Present(
        model.without_curve().scaled(gain / model.gain),
        Figures(found.values._replace(gain=gain), found.errors._replace(gain=error)),
        code,
        gain_trusted and error < GAIN_ERROR * abs(gain),
    )


def _along_curve(known: Knowledge, unit: int, i: int, level: float) -> Figures:
    """Of a channel with a curve, when the signal that it depends on is at `level`."""
    model = Structure(known.reported[unit, i])
    found = Figures.from_array(known.figures[unit, i])
    levels = model.curve.levels
    # Beyond its range the curve is taken to be flat, though it may as well go on as it ends.
    gains = model.gain * model.curve.factors(levels)
    last_rise = gains[1] - gains[0] if level < levels[0] else gains[-1] - gains[-2]
    slope = max(abs(last_rise), np.ptp(gains) / len(gains)) / (levels[1] - levels[0])
    beyond = max(levels[0] - level, level - levels[-1], 0)
    error = math.hypot(np.interp(level, levels, known.curve_errors[unit, i]), slope * beyond)
    if abs((level - model.curve.centre) / model.curve.reach - model.curve.knee) < AT_THE_KNEE:
        error = math.hypot(error, model.gain * model.curve.step / 2)
    return Figures(
        found.values._replace(gain=model.at(level).gain), found.errors._replace(gain=error)
    )


def indirect_gain(known: Knowledge, unit: int, i: int, levels: Floats) -> Indirect:
    """What a move of input `i` does by changing the gains of other inputs.

    It is little near the other inputs' recent levels, since each review puts the pivots there.
    """
    models = unpack_all(known.reported[unit])
    own = models[i]
    gain = error = 0.0
    for other, model in enumerate(models):
        curve = model.curve
        if other == i or not curve.reach or curve.source(other) != i:
            continue
        size = model.gain * curve.slope(levels[i]) * (levels[other] - curve.pivot)
        if model.integrating == own.integrating:
            gain += size
            error += INDIRECT_ERROR * abs(size)
        else:  # A ramp and a gain do not add up. They compare by the end of the step response.
            error += abs(size) * own.settling_time ** (1 if model.integrating else -1)
    return Indirect(gain, error)
