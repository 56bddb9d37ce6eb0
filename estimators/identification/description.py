"""Turns what is known of a channel into what is reported of it."""

import math
from typing import NamedTuple

import numpy as np

from ..core.compiling import Flags, Floats, Integers
from .doubts import CODES, MISLEADING, REASONS
from .knowledge import Knowledge
from .operating_point import indirect_gain, present
from .response import MOST_POINTS, Channel, GainCurve, until_settled
from .structures import Structure, has_curve, integrates

INTERVAL = 2.1  # Standard errors that hold 95 %, given that the structure was chosen too.


class Operation(NamedTuple):
    """Where the plant is now. The arrays of levels have their last axis by input."""

    levels: Floats  # In the record's units,
    origins: Floats  # whose zero is at these values of the plant's.
    contradicted: Flags | bool = False  # By the rows since the last review.


class _Verdicts(NamedTuple):
    """By unit and input, where the plant is now."""

    sizes: Floats  # The gain, or the slope.
    gain_trusted: Flags
    codes: Integers  # Places in CODES.


def _verdicts(known: Knowledge, units: slice, operation: Operation) -> _Verdicts:
    channels = np.asarray(known.channels)[units]
    sizes = known.figures[units, :, 0, 0].copy()
    gain_trusted = channels["gain_trusted"].copy()
    codes = channels["code"].astype(np.int64)
    has_a_curve = has_curve(known.reported[units]).any(axis=1, keepdims=True)
    for place, i in np.argwhere(gain_trusted & has_a_curve).tolist():
        now = present(known, (units.start or 0) + place, i, operation.levels[place])
        sizes[place, i] = now.figures.values.gain
        gain_trusted[place, i] = now.gain_trusted
        codes[place, i] = CODES.index(now.code)
    withdrawn = gain_trusted & np.reshape(operation.contradicted, (-1, 1))
    codes[withdrawn] = CODES.index("changing")
    return _Verdicts(sizes, gain_trusted & ~withdrawn, codes)


def doubt_codes(known: Knowledge, units: slice, operation: Operation) -> Integers:
    """By unit and input, the place in CODES of the code that `describe` would give."""
    return _verdicts(known, units, operation).codes


def trusted_figures(
    known: Knowledge, units: slice, operation: Operation, feedthrough: bool
) -> Floats:
    """By unit and input: the gain, slope, dead time and time constant in rows, or NaN if not
    trusted."""
    size, gain_trusted, codes = _verdicts(known, units, operation)
    _, dead_time, time_constant, _ = np.moveaxis(known.figures[units, :, 0], -1, 0)
    ramps = integrates(known.reported[units])
    trusted = codes == CODES.index(None)
    columns = [
        np.where(gain_trusted & ~ramps, size, np.nan),
        np.where(gain_trusted & ramps, size, np.nan),
        np.where(trusted, np.maximum(dead_time - feedthrough, 0), np.nan),
        np.where(trusted & ~ramps, time_constant, np.nan),
    ]
    return np.stack(columns, axis=-1)


def describe(
    known: Knowledge, unit: int, operation: Operation, period: float, feedthrough: bool
) -> list[Channel]:
    inputs = range(known.models.shape[1])
    return [_describe(known, unit, i, operation, period, feedthrough) for i in inputs]


def _describe(
    known: Knowledge, unit: int, i: int, operation: Operation, period: float, feedthrough: bool
) -> Channel:
    verdict = np.asarray(known.channels)[unit, i]
    model, (values, errors, *_), code, gain_trusted = present(known, unit, i, operation.levels)
    if operation.contradicted and gain_trusted:
        code, gain_trusted = "changing", False
    cycle = float(verdict["period"] * period)
    reason = code and REASONS[code].format(period=cycle)
    channel = Channel(not code, bool(gain_trusted), code, reason)
    if code == "oscillating":
        channel.oscillation_period = cycle
    if not all(map(math.isfinite, values)) or code in MISLEADING:
        return channel

    model = model.earlier(feedthrough)
    channel.integrating = bool(model.integrating)
    channel.curve = _curve(known, unit, i, operation, 1 / period if model.integrating else 1)
    _set_figure(
        channel, "dead_time", values.dead_time - feedthrough, errors.dead_time, period, least=0
    )
    if model.integrating:
        _set_figure(channel, "slope", values.gain, errors.gain, 1 / period)
    else:
        _set_figure(channel, "gain", values.gain, errors.gain, 1)
        _set_figure(channel, "time_constant", values.time_constant, errors.time_constant, period, 0)

    span = model.settling_time + 2
    spacing = math.ceil(span / (MOST_POINTS - 1))
    response = model.step_response(spacing, math.ceil(span / spacing) + 1)
    if not model.integrating:
        response = np.r_[until_settled(response)[:-1], values.gain]
    channel.step_period = spacing * period
    channel.step_response = response.tolist()
    channel.transfer_function = model.transfer_function(period)
    return channel.without_dynamics() if code == "no_response" else channel


def _curve(
    known: Knowledge, unit: int, i: int, operation: Operation, scale: float
) -> GainCurve | None:
    """With every other input where it is now."""
    model = Structure(known.reported[unit, i])
    if not model.curve.reach:
        return None
    source, levels = model.curve.source(i), model.curve.levels
    gains = model.gain * model.curve.factors(levels)
    point = operation.levels.copy()
    for k, level in enumerate(levels):
        point[source] = level
        gains[k] += indirect_gain(known, unit, i, point).gain
    margins = INTERVAL * known.curve_errors[unit, i]
    return GainCurve(
        by=source,
        at=(operation.origins[source] + levels).tolist(),
        gain=(scale * gains).tolist(),
        low=(scale * (gains - margins)).tolist(),
        high=(scale * (gains + margins)).tolist(),
    )


def _set_figure(
    channel: Channel, name: str, value: float, error: float, unit: float, least: float = -math.inf
) -> None:
    """Sets a figure and the ends of its interval."""
    middle, margin = value * unit, INTERVAL * error * unit
    for suffix, figure in (("", middle), ("_low", middle - margin), ("_high", middle + margin)):
        setattr(
            channel, name + suffix, float(max(figure, least)) if math.isfinite(figure) else None
        )
