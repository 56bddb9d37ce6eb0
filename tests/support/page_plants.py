"""Records with the stories that a report has to tell."""

import numpy as np
import polars as pl
from known_plants import lag
from rig import START


def steps(rng, rows, every):
    return np.repeat(rng.uniform(-1, 1, rows // every + 1), every)[:rows]


def loop(rows, period=10, halves_at=None, stickband=0.0, seed=0):
    """A PI loop whose process has a gain of 2, a dead time of 3 rows and a lag of 12."""
    rng = np.random.default_rng(seed)
    setpoints = 400 + (0 if stickband else 6) * steps(rng, rows, 300).round(1)
    noise = rng.normal(0, 0.05, rows).tolist()
    op, pv, stems = [], [], [0.0] * 4
    level = integral = 0.0
    for row, setpoint in enumerate(setpoints.tolist()):
        gain = 1 if halves_at and row >= halves_at else 2
        level += (gain * stems[-4] - level) / 12.5
        pv.append(400 + level + noise[row])
        error = setpoint + (0.7 if stickband else 0) - pv[-1]
        integral += error / (5 if stickband else 30)
        move = 0.3 * (error + integral)
        stems.append(move if abs(move - stems[-1]) >= stickband else stems[-1])
        op.append(50 + move)
    times = START + period * np.arange(rows)
    sp = setpoints + (0.7 if stickband else 0)
    return pl.DataFrame({"time": times, "gas": op, "temp": pv, "sp": sp})


def three_by_three(rows=3000):
    """Each output answers to its own input, and more weakly to the next."""
    rng = np.random.default_rng(1)
    inputs = [steps(rng, rows, every) for every in (47, 61, 83)]
    columns = {"time": START + np.arange(rows)}
    for k in range(3):
        response = lag(inputs[k], 2, 8, 2) + lag(inputs[(k + 1) % 3], 0.6, 15, 4)
        columns |= {f"u{k}": 50 + inputs[k], f"y{k}": 80 + response + rng.normal(0, 0.02, rows)}
    return pl.DataFrame(columns)
