"""The recovery error w of `impulse`, beside the table of Kornet and Shishkina (2018).

python benchmarks/recovery.py [--replay]

It learns on 500 rows of u = A sin(0.1 k), and runs free over the next 500. With --replay, that is
done by `duhamel replay --estimator impulse --feedthrough`, on a file whose later outputs are empty.
"""

import contextlib
import io
import random
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from duhamel.daemon.cli import main as duhamel
from duhamel.estimators import Estimator
from duhamel.estimators.methods.impulse import recovery_error

PAPER = {10.5: 0.5, 3.5: 1.4, 2.5: 2, 1.5: 3.3, 1: 4.9, 0.5: 9.8, 0.1: 53.4}
NOISE, RUNS, K = 0.019, 20, np.arange(1000)
CAVEAT = f"""
The paper states neither the plant nor the noise behind its table. The noise's size, {NOISE}, was
chosen so that the paper's recursion gives the paper's figures; it is not the paper's own.
Against the noisy output, no model beats the true one on average."""


def by_library(u: np.ndarray, z: np.ndarray) -> np.ndarray:
    estimator = Estimator("impulse", feedthrough=True)
    estimator.update(u[:500], z[:500])
    return estimator.forecast(u[500:])[0, :, 0]


def by_replay(u: np.ndarray, z: np.ndarray) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        lines = (f"{k},{u[k]},{z[k] if k < 500 else ''}\n" for k in K)
        (file := Path(folder, "plant.csv")).write_text("time,u,z\n" + "".join(lines))
        options = "--inputs u --outputs z --estimator impulse --feedthrough --out"
        duhamel(["replay", str(file), *options.split(), folder])
        table = np.genfromtxt(Path(folder, "predictions.csv"), delimiter=",", names=True)
        return table["z_predicted"][500:]


def scores(amplitude: float, seed: int) -> list[float]:
    u, draw = amplitude * np.sin(0.1 * K), random.Random(seed)
    x = lfilter([0.33], [1, -0.25, 0.33], u)
    z = x + NOISE * np.array([2 * draw.random() - 1 for _ in K])
    run = (by_replay if "--replay" in sys.argv else by_library)(u, z)
    return [recovery_error(*pair) for pair in ((x[500:], run), (z[500:], run), (z[500:], x[500:]))]


def main() -> None:
    means = [100 * np.mean([scores(a, seed) for seed in range(RUNS)], axis=0) for a in PAPER]
    names = "held out, clean", "held out, noisy", "true model, noisy"
    rows = {
        "A": PAPER,
        "paper": PAPER.values(),
        **dict(zip(names, np.transpose(means), strict=True)),
    }
    print(f"Mean w in % over {RUNS} runs")
    for name, values in rows.items():
        print(f"{name:18}", *(f"{value:7.3g}" for value in values))
    print(CAVEAT)


if __name__ == "__main__":
    main()
