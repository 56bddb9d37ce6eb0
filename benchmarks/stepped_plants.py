"""Plants that people step now and then, under a wandering load, for `alarms.py`."""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

FAULTS = "bias", "gain", "noise"
BIAS = 6.0  # Standard deviations of the load and the noise together.
GAIN = 0.6  # Times the healthy one.
NOISE = 3.0  # Likewise.


class Plant(NamedTuple):
    """Two lags and a dead time, with a gain of 1, under steps of about 1. Times are in rows."""

    seed: int
    closed: bool
    dead_time: int
    lag: float
    short_lag: float
    hold: float  # Between steps, on average.
    load: float
    load_memory: float
    noise: float

    @classmethod
    def drawn(cls, seed: int, closed: bool) -> Plant:
        rng = np.random.default_rng([seed, 0])

        def between(low: float, high: float) -> float:
            return low * (high / low) ** rng.random()

        lag = between(3, 40)
        return cls(
            seed,
            closed,
            dead_time=int(rng.integers(3, 21)),
            lag=lag,
            short_lag=lag * between(0.02, 0.5),
            hold=between(30, 200),
            load=between(0.03, 0.3),
            load_memory=between(20, 500),
            noise=between(0.005, 0.05),
        )

    def rows(self, count: int, fault: str | None = None, during: slice = slice(0)) -> np.ndarray:
        """The input and the output. Under a PI controller, the steps are the set point's."""
        rng = np.random.default_rng([self.seed, 1])
        run_in = 2000
        total = run_in + count
        faulty = np.zeros(total, np.bool_)
        faulty[run_in:][during] = True
        moves = np.cumsum(rng.random(total) < 1 / self.hold)
        steps = rng.normal(size=moves[-1] + 1)[moves]
        pole = np.exp(-1 / self.load_memory)
        added = lfilter([self.load * np.sqrt(1 - pole**2)], [1, -pole], rng.normal(size=total))
        noise = self.noise * np.where(faulty & (fault == "noise"), NOISE, 1)
        added += noise * rng.normal(size=total)
        added += (faulty & (fault == "bias")) * BIAS * np.hypot(self.load, self.noise)
        gains = np.where(faulty & (fault == "gain"), GAIN, 1)

        delay = self.dead_time + self.short_lag
        kc = self.lag / (3 * delay)  # The SIMC rule, somewhat detuned.
        ti = min(self.lag, 12 * delay)
        slow, quick = (-np.expm1(-1 / np.array([self.lag, self.short_lag]))).tolist()
        first = second = integral = 0.0
        us = [0.0] * self.dead_time
        ys = []
        for step, extra, gain in np.column_stack([steps, added, gains]).tolist():
            ys.append(second + extra)
            integral += (step - ys[-1]) / ti
            us.append(kc * (step - ys[-1] + integral) if self.closed else step)
            first += slow * (gain * us[-1 - self.dead_time] - first)
            second += quick * (first - second)
        return np.column_stack([us[-count:], ys[-count:]]) + np.array([50, 120])
