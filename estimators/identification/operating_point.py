"""Moves a channel's figures along the curves, from where they were found to where the plant is."""

import math
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats
from .doubts import CODES
from .figures import Figures, curve_levels
from .knowledge import Knowledge
from .structures import Structure, has_curve, unpack_all
from .trust import GAIN_ERROR, STEP_ERROR

# An input also acts through each gain that depends on it. That part of its effect comes from a
# curve's slope, and with another channel's dynamics, so it is taken to be known only this well.
INDIRECT_ERROR = 0.25


class Present(NamedTuple):
    """A channel where the plant is now."""

    model: Structure  # It has no curve.
    figures: Figures
    code: str | None
    gain_trusted: bool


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
    gain = found.values.gain + indirect
    error = math.hypot(found.errors.gain, INDIRECT_ERROR * indirect)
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
    levels = curve_levels(model)
    # Beyond its range the curve is taken to be flat, though it may as well go on as it ends.
    gains = model.gain * model.curve.factors(levels)
    last_rise = gains[1] - gains[0] if level < levels[0] else gains[-1] - gains[-2]
    slope = max(abs(last_rise), np.ptp(gains) / len(gains)) / (levels[1] - levels[0])
    beyond = max(levels[0] - level, level - levels[-1], 0)
    error = math.hypot(np.interp(level, levels, known.curve_errors[unit, i]), slope * beyond)
    return Figures(
        found.values._replace(gain=model.at(level).gain), found.errors._replace(gain=error)
    )


def indirect_gain(known: Knowledge, unit: int, i: int, levels: Floats) -> float:
    """What a move of input `i` does by changing the gains of other inputs."""
    total = 0.0
    for other, model in enumerate(unpack_all(known.reported[unit])):
        curve = model.curve
        if other != i and curve.reach and curve.source(other) == i:
            total += model.gain * curve.slope(levels[i]) * (levels[other] - curve.pivot)
    return total
