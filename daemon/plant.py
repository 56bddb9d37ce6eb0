"""The demo's plant: PI loops with offsets, noise, a wandering load and small set-point moves."""

import math
import random
from collections import deque
from dataclasses import dataclass


@dataclass(frozen=True)
class Process:
    """A delayed first-order lag around an operating point. Times are in seconds, one to a row."""

    name: str
    input: str
    output: str
    gain: float
    dead_time: int
    time_constant: float
    usual_input: float
    usual_output: float


PROCESSES = (
    Process("furnace", "gas", "temp", 2.1, 3, 30.0, 41.0, 412.0),
    Process("cooler", "water", "outlet", -0.35, 2, 12.0, 60.0, 38.0),
    Process("header", "valve", "pressure", 85.0, 1, 6.0, 52.0, 4200.0),
)


class Loop:
    def __init__(self, process: Process, seed: int) -> None:
        self.process, self._random = process, random.Random(seed)
        self._on_the_way = deque([0.0] * process.dead_time)
        self._state = self._load = self._setpoint = self._integral = 0.0

    def step(self) -> dict[str, float]:
        """One second's readings, by field name."""
        process, draw, size = self.process, self._random, abs(self.process.gain)
        lag, delay = process.time_constant, process.dead_time
        if draw.random() < 1 / (4 * (lag + delay)):
            self._setpoint = draw.uniform(-2, 2) * size
        self._load = 0.99 * self._load + draw.gauss(0, 0.01 * size)
        measured = self._state + self._load + draw.gauss(0, 0.01 * size)
        error = self._setpoint - measured
        self._integral += error / lag
        move = lag / (process.gain * (2 * delay + lag)) * (error + self._integral)
        self._on_the_way.append(move)
        target = process.gain * self._on_the_way.popleft()
        self._state = target + (self._state - target) * math.exp(-1 / lag)
        return {
            process.input: round(process.usual_input + move, 4),
            process.output: round(process.usual_output + measured, 4),
            "setpoint": round(process.usual_output + self._setpoint, 4),
        }
