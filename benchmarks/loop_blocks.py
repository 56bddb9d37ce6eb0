"""The blocks of a simulated control loop. A row is one second.

A block takes its input at one row, and gives its output at the next. A valve answers at once.
"""

import cmath
import copy
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

type Block = Callable[[float], float]

MID_TRAVEL = 50.0  # %. Every loop starts at rest with its OP here.


class Series:
    def __init__(self, *blocks: Block) -> None:
        self.blocks = blocks

    def __call__(self, value: float) -> float:
        for block in self.blocks:
            value = block(value)
        return value


class Parallel:
    def __init__(self, *blocks: Block) -> None:
        self.blocks = blocks

    def __call__(self, value: float) -> float:
        return sum(block(value) for block in self.blocks)


@dataclass
class Lag:
    time: float
    gain: float = 1.0
    output: float = 0.0

    def __call__(self, value: float) -> float:
        self.output -= math.expm1(-1 / self.time) * (self.gain * value - self.output)
        return self.output


class DeadTime:
    def __init__(self, rows: int) -> None:
        self.pipe = deque([0.0] * rows)

    def __call__(self, value: float) -> float:
        self.pipe.append(value)
        return self.pipe.popleft()


@dataclass
class Integrator:
    slope: float
    output: float = 0.0

    def __call__(self, value: float) -> float:
        self.output += self.slope * value
        return self.output


@dataclass
class Wave:
    """After a unit step it rings about zero, at first by `height`."""

    period: float
    damping: float
    height: float
    phasor: complex = 0j
    last: float = 0.0

    def __call__(self, value: float) -> float:
        self.phasor += value - self.last
        self.phasor *= cmath.exp(math.tau / self.period * complex(-self.damping, 1))
        self.last = value
        return self.height * self.phasor.imag


@dataclass
class Feedback:
    """The output comes back through `back`, and adds to the input."""

    forward: Block
    back: Block
    output: float = 0.0

    def __call__(self, value: float) -> float:
        self.output = self.forward(value + self.back(self.output))
        return self.output


@dataclass
class Backlash:
    width: float
    position: float = MID_TRAVEL

    def __call__(self, op: float) -> float:
        self.position = min(max(self.position, op - self.width / 2), op + self.width / 2)
        return self.position


@dataclass
class Stiction:
    """Sticks when the OP stops or turns, jumps free, and then slides along behind the OP.

    It has the two parameters of Choudhury's and Kano's models: `band` is S, and `jump` is J.
    """

    band: float
    jump: float
    position: float = MID_TRAVEL
    direction: float = 0.0  # Of the slide. 0 while it sticks.

    def __call__(self, op: float) -> float:
        pull = op - self.position
        sliding_friction = (self.band - self.jump) / 2
        if self.direction * pull <= sliding_friction:
            breaks_free = abs(pull) > sliding_friction + self.jump
            self.direction = math.copysign(1, pull) if breaks_free else 0.0
        if self.direction:
            self.position = op - self.direction * sliding_friction
        return self.position


@dataclass
class RateLimit:
    rate: float  # % of travel a second.
    position: float = MID_TRAVEL

    def __call__(self, op: float) -> float:
        self.position += min(max(op - self.position, -self.rate), self.rate)
        return self.position


@dataclass
class PI:
    """In velocity form, so it does not wind up, and a retuning or a return to auto is bumpless."""

    gain: float
    integral_time: float
    op: float = MID_TRAVEL
    error: float = 0.0

    def __call__(self, error: float) -> float:
        if not math.isnan(error):  # On a bad PV it holds its output.
            move = self.gain * (error - self.error + error / self.integral_time)
            self.op = min(max(self.op + move, 0.0), 100.0)
            self.error = error
        return self.op


def step_response(block: Block, rows: float) -> np.ndarray:
    """Of a linear block at rest, which is left as it is."""
    block = copy.deepcopy(block)
    return np.array([0.0, *(block(1.0) for _ in range(int(rows)))])
