"""Describes any dynamic model by stepping each input in simulation."""

from typing import Any

import numpy as np

from .compiled import Floats, kernel
from .forecast import run_free
from .interface import Shape
from .response import Channel, first_order_fit, has_settled, thinned, until_settled
from .stream import Track

LENGTHS = (128, 1024, 8192)
UNJUDGED = "This estimator gives figures but does not judge whether the data support them."


@kernel
def _run(track: Track, model: Any, shape: Shape, unit: int, plan: Floats, path: Floats) -> None:
    run_free(track, model, shape, unit, plan, 0.0, path)


def step_test(
    track: Track, model: Any, shape: Shape, unit: int, index: int, period: float
) -> Channel:
    """From where the plant is now, toward the middle of the input's range, by a quarter of it."""
    gates = np.asarray(track.gates)[unit, 1:]
    gate = gates[index]
    size = gate["reach"] / 4 * (1 if 2 * gate["value"] < gate["lowest"] + gate["highest"] else -1)
    held = np.tile(gates["value"], (2, 1))
    stepped = held.copy()
    stepped[:, index] += size
    for length in LENGTHS:
        base, response = np.empty((2, length))
        _run(track, model, shape, unit, held, base)
        _run(track, model, shape, unit, stepped, response)
        with np.errstate(all="ignore"):
            response = (response - base) / size
        if size == 0 or not response.any():
            reason = "The model has seen no effect of this input yet. Move the input."
            return Channel(code="input_still", reason=reason)
        if has_settled(response) and response[-1] != 0:
            break
    else:
        return Channel(code="unsettled", reason="The model's step response does not settle.")
    gain, response = float(response[-1]), until_settled(response)
    dead_time, lag = first_order_fit(response / gain)
    spacing, points = thinned(response)
    return Channel(
        code="not_judged",
        reason=UNJUDGED,
        gain=gain,
        dead_time=dead_time * period,
        time_constant=lag * period,
        step_period=spacing * period,
        step_response=[*points[:-1].tolist(), gain],
    )
