"""Turns what is known of a channel into what is reported of it."""

import math

import numpy as np

from ..core.compiling import Floats
from .doubts import CODES, MISLEADING, REASONS
from .figures import Figures
from .knowledge import Knowledge
from .response import MOST_POINTS, Channel, until_settled
from .structures import integrates, unpack

INTERVAL = 2.1  # Standard errors that hold 95 %, given that the structure was chosen too.


def trusted_figures(known: Knowledge, feedthrough: bool) -> Floats:
    """By channel: the gain, slope, dead time and time constant in rows, or NaN if not trusted."""
    values, _ = np.moveaxis(known.figures, -2, 0)
    size, dead_time, time_constant, _ = np.moveaxis(values, -1, 0)
    ramps = integrates(known.reported)
    gain_trusted = known.channels["gain_trusted"]
    trusted = known.channels["code"] == CODES.index(None)
    columns = [
        np.where(gain_trusted & ~ramps, size, np.nan),
        np.where(gain_trusted & ramps, size, np.nan),
        np.where(trusted, np.maximum(dead_time - feedthrough, 0), np.nan),
        np.where(trusted & ~ramps, time_constant, np.nan),
    ]
    return np.stack(columns, axis=-1)


def describe(known: Knowledge, unit: int, period: float, feedthrough: bool) -> list[Channel]:
    return [_describe(known, unit, i, period, feedthrough) for i in range(known.models.shape[1])]


def _describe(known: Knowledge, unit: int, i: int, period: float, feedthrough: bool) -> Channel:
    verdict = np.asarray(known.channels)[unit, i]
    code = CODES[verdict["code"]]
    cycle = float(verdict["period"] * period)
    reason = code and REASONS[code].format(period=cycle)
    channel = Channel(not code, bool(verdict["gain_trusted"]), code, reason)
    if code == "oscillating":
        channel.oscillation_period = cycle
    values, errors, *_ = Figures.from_array(known.figures[unit, i])
    if not all(map(math.isfinite, values)) or code in MISLEADING:
        return channel

    model = unpack(known.reported[unit, i]).earlier(feedthrough)
    channel.integrating = model.integrating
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
    return channel


def _set_figure(
    channel: Channel, name: str, value: float, error: float, unit: float, least: float = -math.inf
) -> None:
    """Sets a figure and the ends of its interval."""
    middle, margin = value * unit, INTERVAL * error * unit
    for suffix, figure in (("", middle), ("_low", middle - margin), ("_high", middle + margin)):
        setattr(
            channel, name + suffix, float(max(figure, least)) if math.isfinite(figure) else None
        )
