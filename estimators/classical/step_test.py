"""Describes any dynamic model by stepping each input in simulation, and judges what it shows.

A review says what the data support. A model is trusted as far as it agrees with that.
"""

import dataclasses
from typing import Any

import numpy as np

from ..core.compiling import Floats, kernel
from ..identification.doubts import MISLEADING, REASONS
from ..identification.response import Channel, first_order_fit, has_settled, thinned, until_settled
from ..online.forecasts import run_free
from ..online.interface import Shape
from ..online.stream import Track

LENGTHS = (128, 1024, 8192)
AGREEMENT = 0.05  # Of the response's size.
SMALL_STEP = 0.1  # Of the input's range, so that a nonlinear model shows its local gain.
ROUNDING = 1e-6  # Of the output's range. Some models work in single precision.


@kernel
def _run(track: Track, model: Any, shape: Shape, unit: int, plan: Floats, path: Floats) -> None:
    run_free(track, model, shape, unit, plan, 0.0, path)


def step_test(track: Track, model: Any, shape: Shape, unit: int, index: int, rows: int) -> Floats:
    """From where the plant is now, for a step toward the middle of the input's range."""
    output = np.asarray(track.gates)[unit, 0]
    gates = np.asarray(track.gates)[unit, 1:]
    gate = gates[index]
    size = SMALL_STEP * (gate["highest"] - gate["lowest"])
    size *= 1 if 2 * gate["value"] < gate["lowest"] + gate["highest"] else -1
    base, response = np.empty((2, rows))
    plan = np.tile(gates["value"], (rows + 1, 1))
    _run(track, model, shape, unit, plan, base)
    plan[:, index] += size
    _run(track, model, shape, unit, plan, response)
    with np.errstate(all="ignore"):
        response -= base
        response[np.abs(response) <= ROUNDING * (output["highest"] - output["lowest"])] = 0
        return response / size if size else np.zeros(rows)


def describe_by_test(
    track: Track, model: Any, shape: Shape, unit: int, index: int, period: float, judged: Channel
) -> Channel:
    if judged.code in MISLEADING:
        return judged
    if judged.integrating and judged.gain_trusted:
        assert judged.step_period and judged.step_response
        rows = round(judged.step_period / period * (len(judged.step_response) - 1)) + 1
        return _compared(_ramp(step_test(track, model, shape, unit, index, rows), period), judged)
    # A run that ends before the step has passed through the delay and the lags only looks settled.
    for rows in (rows for rows in LENGTHS if rows >= 2 * track.past.shape[2]):
        response = step_test(track, model, shape, unit, index, rows)
        if has_settled(response):
            break
    else:
        return _doubted(Channel(), judged.code or "unsettled", judged)
    if response[-1] == 0:
        return _doubted(Channel(), judged.code or "disagrees", judged)
    return _compared(_lag(response, period), judged)


def _lag(response: Floats, period: float) -> Channel:
    gain = float(response[-1])
    response = until_settled(response)
    dead_time, lag = first_order_fit(response / gain)
    spacing, points = thinned(response)
    return Channel(
        gain=gain,
        dead_time=dead_time * period,
        time_constant=lag * period,
        step_period=spacing * period,
        step_response=[*points[:-1].tolist(), gain],
    )


def _ramp(response: Floats, period: float) -> Channel:
    if not np.isfinite(response).all() or not (rise := float(response[-1] - response[-2])):
        return Channel()
    spacing, points = thinned(response)
    return Channel(
        integrating=True,
        slope=rise / period,
        dead_time=max(len(response) - 1 - float(response[-1]) / rise, 0) * period,
        step_period=spacing * period,
        step_response=points[: -1 if spacing > 1 else None].tolist(),
    )


def _compared(own: Channel, judged: Channel) -> Channel:
    if not judged.gain_trusted:
        return _doubted(own, judged.code, judged)
    size = "slope" if judged.integrating else "gain"
    if not abs((getattr(own, size) or 0) / getattr(judged, size) - 1) <= AGREEMENT:
        return _doubted(own, "disagrees", judged)
    own.gain_trusted = True
    _borrow_interval(own, judged, size)
    if judged.code:
        return _doubted(own, judged.code, judged)
    times, wanted = _curve(judged)
    curve = _curve(own)
    if np.sqrt(np.mean((np.interp(times, *curve) - wanted) ** 2)) > AGREEMENT * abs(wanted[-1]):
        return _doubted(own, "disagrees", judged)
    for name in ("dead_time",) if own.integrating else ("dead_time", "time_constant"):
        _borrow_interval(own, judged, name)
    return dataclasses.replace(own, trusted=True)


def _curve(channel: Channel) -> tuple[Floats, Floats]:
    points = np.array(channel.step_response)
    return np.arange(len(points), dtype=float) * (channel.step_period or 1), points


def _borrow_interval(own: Channel, judged: Channel, name: str) -> None:
    for end, further in ((f"{name}_low", min), (f"{name}_high", max)):
        if (bound := getattr(judged, end)) is not None:
            setattr(own, end, further(bound, getattr(own, name)))


def _doubted(own: Channel, code: str | None, judged: Channel) -> Channel:
    reason = judged.reason
    if code and code != judged.code:
        size = f"slope {judged.slope:.3g}" if judged.integrating else f"gain {judged.gain:.3g}"
        reason = REASONS[code].format(supported=f"{size} and dead time {judged.dead_time:.3g} s")
    doubted = dataclasses.replace(own, code=code, reason=reason)
    return doubted.without_dynamics() if code == "no_response" else doubted
