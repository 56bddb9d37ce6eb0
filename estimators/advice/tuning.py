"""PI settings by Skogestad's SIMC rule, checked against the whole step response."""

from dataclasses import dataclass

import numpy as np

from ..identification.response import Channel

FORM = "u = gain * (e + integral of e dt / integral_time), with e = set point - output"
LARGEST_SENSITIVITY = 1.7
QUICKEST = 0.15  # Of the time constant. A quicker loop would mostly pass noise to the valve.


@dataclass
class Tuning:
    form: str
    gain: float  # Units of the input for each unit of the output.
    integral_time: float
    closed_loop_time: float
    largest_sensitivity: float
    gain_in_percent: float | None = None


def tune(channel: Channel, period: float) -> Tuning | None:
    """None unless the channel's dynamics are trusted, and its gain keeps its sign."""
    if not channel.trusted or not channel.step_response or not channel.step_period:
        return None
    if not (steepest := _steepest(channel)):
        return None
    # Up to a period of delay can hide between two samples.
    delay = (channel.dead_time_high or channel.dead_time or 0) + period
    lag = channel.time_constant or 0
    closed = max(delay, QUICKEST * lag)
    frequencies = np.geomspace(1e-3 / (delay + lag), np.pi / channel.step_period, 400)
    s = 1j * frequencies
    rises = np.diff(channel.step_response)
    times = channel.step_period * np.arange(len(rises) + 1) + (channel.step_period + period) / 2
    plant = np.exp(-np.outer(s, times[:-1])) @ rises
    if channel.slope:
        plant += channel.slope * np.exp(-s * (times[-1] - channel.step_period / 2)) / s
    plant *= steepest
    slope = steepest * (channel.slope or (channel.gain or 0) / lag)
    for _ in range(30):
        integral_time = 4 * (closed + delay) if channel.slope else min(lag, 4 * (closed + delay))
        gain = 1 / (slope * (closed + delay))
        distance = 1 + gain * (1 + 1 / (integral_time * s)) * plant
        sensitivity = float(1 / np.abs(distance).min())
        # A loop that wound round the critical point would keep its distance, and be unstable.
        turned = np.unwrap(np.angle(distance))
        if (
            sensitivity <= LARGEST_SENSITIVITY
            and abs(turned[-1] - turned[0]) < 1.4 * np.pi
            and turned[-1] > turned[0]
        ):
            return Tuning(FORM, gain, integral_time, closed, sensitivity)
        closed *= 1.25
    return None


def _steepest(channel: Channel) -> float | None:
    """The largest gain on its curve, beside the present one. The loop must be stable there too."""
    if not channel.curve:
        return 1.0
    curve, now = channel.curve, channel.slope or channel.gain or 0
    turns_over = (np.maximum(np.multiply(curve.low, now), np.multiply(curve.high, now)) < 0).any()
    return None if turns_over else max(float(np.max(np.divide(curve.gain, now))), 1.0)
