"""Small simulated plants whose right answers are known."""

import numpy as np
from scipy import signal


def steps(rng, rows, hold):
    """An input that an operator moves about once in `hold` rows."""
    moves = np.cumsum(rng.random(rows) < 1 / hold)
    return rng.normal(size=moves[-1] + 1)[moves]


def lag(u, gain=2.0, time_constant=5.0, dead_time=0):
    """A sampled first-order lag, from rest at zero."""
    pole = np.exp(-1 / time_constant)
    return signal.lfilter([*[0] * (1 + dead_time), gain * (1 - pole)], [1, -pole], u)


def drift(rng, rows, size, memory):
    """A load that wanders with standard deviation `size`."""
    pole = np.exp(-1 / memory)
    return signal.lfilter([size * np.sqrt(1 - pole**2)], [1, -pole], rng.normal(size=rows))


def record(rows=1500, seed=0, noise=0.01, hold=4, **plant):
    """The input and output of a lag under steps."""
    rng = np.random.default_rng(seed)
    u = steps(rng, rows, hold)
    return u, lag(u, **plant) + noise * rng.normal(size=rows)


def rms(errors):
    return float(np.sqrt(np.mean(np.square(errors))))


def error_to_holding(predicted, y, start):
    """Below 1, the predictions from row `start` beat repeating the last value."""
    return rms((predicted.ravel() - y)[start:]) / rms(np.diff(y)[start - 1 :])


def control_loop(
    rng, sp, gain=2.0, time_constant=20.0, dead_time=3, kc=0.4, ti=20, stiction=0.0, **disturbances
):
    """The input and output of a PI loop. A `time_constant` of None integrates.

    `load` adds to the output, `inflow` to the plant's input and `probe` to the controller's.
    """
    load, inflow, probe = (disturbances.get(name, 0 * sp) for name in ("load", "inflow", "probe"))
    pole = np.exp(-1 / time_constant) if time_constant else 1
    state = integral = 0.0
    us, ys, valve = [], [], [0.0] * (1 + dead_time)
    seen = load + 0.02 * rng.normal(size=len(sp))
    for wanted, added, extra, bias in np.column_stack([sp, seen, inflow, probe]).tolist():
        ys.append(state + added)
        integral += (wanted - ys[-1]) / ti
        us.append(kc * (wanted - ys[-1] + integral) + bias)
        valve.append(us[-1] if abs(us[-1] - valve[-1]) > stiction else valve[-1])
        state = pole * state + (1 - pole or 1) * gain * (valve[-1 - dead_time] + extra)
    return np.array(us), np.array(ys)


def sent_by_exception(values, deadband, heartbeat=np.inf):
    """The rows in which a gateway sends a signal: once it has moved, or has long been silent."""
    sent = [0]
    for row, value in enumerate(values):
        if abs(value - values[sent[-1]]) > deadband or row - sent[-1] >= heartbeat:
            sent.append(row)
    return sent


def resting_plant(rows, seed=0):
    """Gain 2, time constant 15, dead time 5. It settles, and rests long, between its steps."""
    rng = np.random.default_rng(seed)
    holds = rng.integers(200, 600, rows // 200)
    levels = rng.uniform(1, 3, len(holds)) * (-1) ** np.arange(len(holds))
    u = np.repeat(levels, holds)[:rows]
    return 40 + u, 70 + lag(u, 2, 15, 5) + 0.01 * rng.normal(size=rows)
