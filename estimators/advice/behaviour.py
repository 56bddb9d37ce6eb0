"""What a loop does under a controller, with any other loops in manual. Times are in seconds."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats
from ..loops import Controller
from .margins import Margins, margins_of
from .simulation import ClosedLoop, LoopTimes, simulate
from .tuning import Task, jitter_gain

FEWEST_STEPS, MOST_STEPS = 2000, 20_000
LENGTH = 8  # Times the loop's slowest time, by when little is left of an upset.


@dataclass(frozen=True)
class Responses:
    # After a unit step of the set point:
    rise_time: float | None  # Until the PV has come nine tenths of its way.
    overshoot: float  # As a share of the step.
    offset: float  # What is left at the end.
    op_peak: float
    op_travel: float
    # After a load that is worth a unit of the OP:
    load_peak: float
    load_area: float | None  # The integral of the error's size. None if an offset stays.
    jitter: float  # The OP's RMS move in a row, from the PV's noise.


@dataclass(frozen=True)
class Behaviour:
    margins: Margins
    responses: Responses | None  # None if it is unstable.


class Trial(NamedTuple):
    """A stable loop's answers, from rest."""

    times: Floats
    op: Floats  # After a unit step of the set point.
    pv: Floats
    upset: Floats  # The PV, after a load that is worth a unit of the OP.


def behaviour_of(task: Task, controller: Controller) -> Behaviour:
    margins = margins_of(controller.response(1j * task.frequencies) * task.nominal)
    if math.isinf(margins.sensitivity):
        return Behaviour(margins, None)
    process = task.process
    reset = controller.integral_time
    offset = 0.0 if reset or process.slope else 1 / (1 + abs(controller.gain * process.size))
    times, op, pv, upset = trial_of(task, controller, margins)
    return Behaviour(
        margins,
        Responses(
            rise_time=_time_to(0.9 * (1 - offset), times, pv),
            overshoot=max(float(pv.max()) - (1 - offset), 0.0),
            offset=offset,
            op_peak=float(np.abs(op).max()),
            op_travel=float(np.abs(np.diff(op, prepend=0)).sum()),
            load_peak=float(np.abs(upset).max()),
            load_area=float(np.abs(upset).sum() * times[1]) if reset else None,
            jitter=jitter_gain(controller, task.period) * task.noise,
        ),
    )


def trial_of(task: Task, controller: Controller, margins: Margins) -> Trial:
    longest_step, slowest = LoopTimes.of(controller, task.process)
    length = LENGTH * slowest * math.sqrt(margins.sensitivity)
    step = max(min(length / FEWEST_STEPS, longest_step), task.period)
    count = min(max(math.ceil(length / step), 2), MOST_STEPS)
    times = step * np.arange(count, dtype=np.float64)
    response = task.process.at(times + (step - task.period) / 2 * (times > 0))[None, None]

    def run(setpoint: float, load: float) -> tuple[Floats, Floats]:
        loop = ClosedLoop(0, 0, controller, np.full(count, setpoint))
        inputs, outputs = simulate(response, np.full((count, 1), load), [loop], step)
        return inputs[:, 0], outputs[:, 0]

    op, pv = run(setpoint=1.0, load=0.0)
    _, upset = run(setpoint=0.0, load=1.0)
    return Trial(times, op, pv, upset)


def _time_to(level: float, times: Floats, pv: Floats) -> float | None:
    first = int(np.argmax(pv >= level))
    if not first:
        return None
    return float(np.interp(level, pv[first - 1 : first + 1], times[first - 1 : first + 1]))
