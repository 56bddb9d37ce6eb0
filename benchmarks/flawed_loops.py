"""Control loops with the flaws of real plants, for `trust.py`. No plant changes.

They are a held-out check: choose a new kind by what plants do, and fit no threshold to these.
The OP is in % of travel, and the PV and the SP are deviations until they are logged.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from loop_blocks import (
    MID_TRAVEL,
    PI,
    Backlash,
    Block,
    DeadTime,
    Feedback,
    Integrator,
    Lag,
    Parallel,
    RateLimit,
    Series,
    Stiction,
    Wave,
    step_response,
)
from numpy.random import Generator

ROWS = 12_000
LAST_HOLD = 600  # Rows with no move, so that a record ends at one operating point.
NORMAL_PV = 120.0


class Record(NamedTuple):
    op: np.ndarray
    pv: np.ndarray
    sp: np.ndarray
    truth: np.ndarray  # The response to a small step at the end, behind any play or stiction.


class Process(NamedTuple):
    """Two lags and a dead time."""

    gain: float  # PV per % of flow.
    lag: float
    short_lag: float
    dead_time: int

    @classmethod
    def draw(cls, rng: Generator) -> Process:
        lag = rng.uniform(10, 40)
        return cls(
            gain=rng.choice([-1, 1]) * math.exp(rng.uniform(-2, 2)),
            lag=lag,
            short_lag=lag * rng.uniform(0.1, 0.4),
            dead_time=round(lag * rng.uniform(0.1, 0.7)),
        )

    @property
    def settling_time(self) -> float:
        return self.dead_time + 5 * (self.lag + self.short_lag)

    def block(self) -> Block:
        return Series(DeadTime(self.dead_time), Lag(self.short_lag), Lag(self.lag, self.gain))

    def controller(self) -> PI:
        """Lambda tuning, about as fast as the open loop."""
        delay = self.dead_time + self.short_lag
        return PI(self.lag / (self.gain * (self.lag + delay)), self.lag)


def unchanged(value: float) -> float:
    return value


def nothing() -> np.ndarray:
    return np.zeros(ROWS)


@dataclass
class Loop:
    """OP -> actuator -> characteristic -> process -> titration curve -> PV, under a PI."""

    process: Block
    controller: PI
    sp: np.ndarray
    response_rows: float
    output_load: np.ndarray  # With the sensor's noise and faults.
    input_load: np.ndarray = field(default_factory=nothing)
    actuator: Block = unchanged
    characteristic: Block = unchanged  # Flow against travel. It has no memory.
    titration: Block = unchanged  # The PV against the process's output. Nor has this.
    operator: Callable[[int], float | None] = lambda row: None  # The OP, while in manual.

    def run(self) -> Record:
        response = step_response(self.process, self.response_rows)
        op, pv, travel, outputs = np.empty((4, ROWS))
        normal_flow = self.characteristic(MID_TRAVEL)
        output = 0.0
        for row in range(ROWS):
            outputs[row] = output
            pv[row] = self.titration(output) + self.output_load[row]
            self.controller(self.sp[row] - pv[row])
            if (manual := self.operator(row)) is not None:
                self.controller.op = manual
            op[row] = self.controller.op
            travel[row] = self.actuator(self.controller.op)
            flow = self.characteristic(travel[row]) - normal_flow
            output = self.process(flow + self.input_load[row])
        local_gain = last_slope(self.characteristic, travel) * last_slope(self.titration, outputs)
        return Record(op, NORMAL_PV + pv, NORMAL_PV + self.sp, local_gain * response)


def last_slope(curve: Block, levels: np.ndarray) -> float:
    level = levels[-LAST_HOLD // 4 :].mean()
    nudge = 1e-4
    return (curve(level + nudge) - curve(level - nudge)) / (2 * nudge)


def held(rng: Generator, hold: float, low: float, high: float) -> np.ndarray:
    """Levels from `low` to `high`, each kept for about `hold` rows."""
    values = np.empty(ROWS)
    row = 0
    while row < ROWS - LAST_HOLD:
        values[row:] = rng.uniform(low, high)
        row += int(hold * rng.uniform(0.4, 1.6))
    return values


def wander(rng: Generator, time: float, size: float) -> np.ndarray:
    """Noise through a lag, with `size` as its standard deviation."""
    lag = Lag(time, size * math.sqrt(2 * time))
    return np.array([lag(shock) for shock in rng.normal(size=ROWS)])


def ordinary(rng: Generator, process: Process) -> Loop:
    """A sound loop, whose set point's moves take about 4 % of the valve's travel."""
    noise = rng.normal(0, rng.uniform(0.04, 0.15), ROWS)
    load = wander(rng, 4 * process.lag, rng.uniform(0.2, 0.5))
    return Loop(
        process=process.block(),
        controller=process.controller(),
        sp=process.gain * held(rng, 2 * process.settling_time, -5, 5),
        response_rows=process.settling_time,
        output_load=process.gain * (load + noise),
    )


def curved(rng: Generator, characteristic: Block, travel: np.ndarray, steepest: float) -> Loop:
    """Its set points take the valve along `travel`. It is tuned where the curve is steepest."""
    process = Process.draw(rng)
    loop = ordinary(rng, process)
    flow = np.array([characteristic(position) for position in travel])
    loop.sp = process.gain * (flow - characteristic(MID_TRAVEL))
    loop.characteristic = characteristic
    loop.controller.gain /= steepest
    return loop


def quick_opening(rng: Generator) -> Loop:
    """The flow goes with the root of the travel, so the gain more than halves as it opens."""
    travel = held(rng, 2000, 15, 75) + held(rng, 350, -5, 5)
    return curved(rng, lambda position: 10 * math.sqrt(position), travel, steepest=1.5)


def split_range(rng: Generator) -> Loop:
    """Cooling water below mid travel, and steam above it with two to four times the gain."""
    ratio = rng.uniform(2, 4)

    def duty(position: float) -> float:
        opening = position - MID_TRAVEL
        return opening if opening > 0 else opening / ratio

    travel = held(rng, 400, 30, 65)
    travel[-LAST_HOLD:] = rng.choice([35, 60])  # At the split itself there is no one gain.
    return curved(rng, duty, travel, steepest=1)


def hidden_saturation(rng: Generator) -> Loop:
    """The valve meets a stop a fifth of the time. The logged OP winds on beyond it."""
    process = Process.draw(rng)
    loop = ordinary(rng, process)
    stop = MID_TRAVEL + 3
    loop.characteristic = lambda position: min(position, stop)
    loop.sp[-2 * LAST_HOLD :] = -3 * process.gain  # Long enough to unwind.
    return loop


def sliding_stiction(rng: Generator) -> Loop:
    """The valve sticks, jumps and then slides on."""
    loop = ordinary(rng, Process.draw(rng))
    band = rng.uniform(1, 3)
    loop.actuator = Stiction(band, jump=band * rng.uniform(0.2, 0.8))
    return loop


def rate_limited(rng: Generator) -> Loop:
    """A motor drives the valve, and takes about the process's lag over a usual move."""
    process = Process.draw(rng)
    loop = ordinary(rng, process)
    loop.sp *= 3
    loop.actuator = RateLimit(rng.uniform(10, 20) / process.lag)
    return loop


def recycle(rng: Generator) -> Loop:
    """Part of the product returns to the feed, so each move echoes after a dead time of its own."""
    process = Process.draw(rng)
    loop = ordinary(rng, process)
    share = rng.uniform(0.25, 0.5)
    journey = round(process.lag * rng.uniform(2, 4))
    back = Series(DeadTime(journey), Lag(process.short_lag, share / process.gain))
    loop.process = Feedback(process.block(), back)
    loop.response_rows = 3 * (process.settling_time + journey)
    return loop


def load_steps(rng: Generator) -> Loop:
    """Other users of a header come and go, unmeasured, by as much as the set point's moves."""
    loop = ordinary(rng, Process.draw(rng))
    loop.input_load = held(rng, 900, -5, 5)
    return loop


def retuned_and_manual(rng: Generator) -> Loop:
    """The controller is retuned halfway, and an operator takes over three times."""
    loop = ordinary(rng, Process.draw(rng))
    factor = rng.choice([0.4, 1.8])
    by_hand = np.round(MID_TRAVEL + held(rng, 250, -6, 6))
    manual = np.zeros(ROWS, bool)
    for start in rng.integers(0, 1500, 3) + np.array([1500, 5000, 8500]):
        manual[start : start + rng.integers(400, 1000)] = True

    def operator(row: int) -> float | None:
        if row == ROWS // 2:
            loop.controller.gain *= factor
            loop.controller.integral_time *= 1.3
        return by_hand[row] if manual[row] else None

    loop.operator = operator
    return loop


def cascade(rng: Generator) -> Loop:
    """The OP is the set point of a flow loop, which overshoots."""
    process = Process.draw(rng)
    loop = ordinary(rng, process)
    lag = process.lag * rng.uniform(0.15, 0.3)
    gain = rng.uniform(0.4, 0.8)
    controller = Parallel(lambda error: gain * error, Integrator(2.5 * gain / lag))
    flow_loop = Feedback(Series(controller, DeadTime(1), Lag(lag)), back=lambda flow: -flow)
    loop.process = Series(flow_loop, process.block())
    loop.input_load = wander(rng, lag, 0.5)  # What the flow loop leaves of the supply's swings.
    loop.controller.gain *= 0.7
    return loop


def worn_butterfly(rng: Generator) -> Loop:
    """Backlash in the linkage of a valve whose installed characteristic is an S."""
    travel = held(rng, 2000, 30, 72) + held(rng, 350, -5, 5)
    loop = curved(rng, lambda position: 25 * math.tanh((position - 45) / 25), travel, steepest=1)
    loop.actuator = Backlash(rng.uniform(1, 3))
    return loop


def neutralisation(rng: Generator) -> Loop:
    """A pH loop with some buffer: the curve comes after the mixing, and is steepest at neutral."""
    process = Process.draw(rng)
    loop = ordinary(rng, process)
    buffer = abs(process.gain) * rng.uniform(3, 6)
    loop.titration = lambda excess: buffer * math.asinh(excess / buffer)
    loop.sp *= 1.4
    return loop


def neighbour_cycle(rng: Generator) -> Loop:
    """A neighbouring loop hunts, and its triangular wave, never quite regular, reaches the PV."""
    process = Process.draw(rng)
    loop = ordinary(rng, process)
    period = process.lag * rng.uniform(1, 3)
    cycles = np.cumsum(1 + wander(rng, 3 * period, 0.1)) / period
    triangle = 4 * np.abs(cycles % 1 - 0.5) - 1
    loop.output_load += process.gain * rng.uniform(1, 2) * triangle
    return loop


def slosh(rng: Generator) -> Loop:
    """A level in a long drum. Each change of flow, in or out, starts a lightly damped wave."""
    slope = -rng.uniform(0.002, 0.01)  # The valve is in the outlet.
    period = rng.uniform(20, 60)
    wave = Wave(period, damping=rng.uniform(0.04, 0.1), height=slope * period * 0.3)
    arrest_time = 3 * period
    size = abs(slope) * arrest_time  # The step of the set point that moves the valve by 1 %.
    return Loop(
        process=Series(DeadTime(rng.integers(1, 6)), Lag(3), Parallel(Integrator(slope), wave)),
        controller=PI(1 / (slope * arrest_time), 4 * arrest_time),
        sp=size * held(rng, 5 * arrest_time, -5, 5),
        response_rows=4 * period,
        output_load=size * rng.normal(0, 0.05, ROWS),
        input_load=wander(rng, 200, 0.6),
    )


def faulty_sensor(rng: Generator) -> Loop:
    """The PV has spikes, which the controller answers, and drops out for up to two minutes."""
    process = Process.draw(rng)
    loop = ordinary(rng, process)
    spikes = rng.choice(ROWS, 40, replace=False)
    loop.output_load[spikes] += process.gain * rng.normal(0, 15, len(spikes))
    for start in rng.integers(0, ROWS - LAST_HOLD, 12):
        loop.output_load[start : start + rng.integers(5, 120)] = np.nan
    return loop


KINDS: dict[str, Callable[[Generator], Loop]] = {
    kind.__name__: kind
    for kind in (
        quick_opening,
        split_range,
        hidden_saturation,
        sliding_stiction,
        rate_limited,
        recycle,
        load_steps,
        retuned_and_manual,
        cascade,
        worn_butterfly,
        neutralisation,
        neighbour_cycle,
        slosh,
        faulty_sensor,
    )
}


def build(kind: str, seed: int) -> Loop:
    """The name is part of the seed, so that the kinds do not share their processes."""
    return KINDS[kind](np.random.default_rng([*kind.encode(), seed]))
