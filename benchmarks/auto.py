"""The cost of `auto`, periodic work included, beside one 8-parameter padasip RLS step.

pip install '.[benchmark]' && python benchmarks/auto.py
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import padasip
from kernels import adaptive_filter
from scipy import signal
from timing import microseconds_per_sample

from duhamel.estimators import Estimator

MEASURED = {
    "always measured": lambda row: row >= 0,
    "second half blind": lambda row: row < len(row) // 2,
    "one row in 20": lambda row: row % 20 == 0,
}
CASES = [
    (1, 1000, "always measured"),
    (1, 10_000, "always measured"),
    (1, 100_000, "always measured"),
    (1, 10_000, "second half blind"),
    (1, 10_000, "one row in 20"),
    (1, 100_000, "one row in 20"),
    (10, 10_000, "always measured"),
]


def plant(size: int, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Each output answers to three of the inputs, under a wandering load and sensor noise."""
    rng = np.random.default_rng(0)
    moves = np.cumsum(rng.random((rows, size)) < 0.01, axis=0)
    u = np.take_along_axis(rng.normal(size=(rows, size)), moves, axis=0)
    y = signal.lfilter([0.03], [1, -0.97], rng.normal(size=(rows, size)), axis=0)
    for output in range(size):
        for source in {(output + k) % size for k in range(3)}:
            pole, delay = np.exp(-1 / rng.uniform(5, 40)), rng.integers(1, 15)
            y[:, output] += signal.lfilter([*[0] * delay, 1 - pole], [1, -pole], u[:, source])
    return u, y + 0.03 * rng.normal(size=y.shape)


def main() -> None:
    for size, rows, outputs in CASES:
        u, y = plant(size, rows)
        y[~MEASURED[outputs](np.arange(rows))] = np.nan

        def run(u: np.ndarray = u, y: np.ndarray = y, size: int = size) -> None:
            Estimator(inputs=size, outputs=size).update(u, y)

        peer = adaptive_filter(padasip.filters.FilterRLS, 0.999)
        own, other = microseconds_per_sample((run, rows), peer, rounds=7 if size == 1 else 1)
        kibibytes = (
            sum(a.nbytes for a in Estimator(inputs=size, outputs=size).save().values()) >> 10
        )
        print(
            f"{size:2} x {size:2}, first {rows:7,} rows, {outputs}: {own:7.1f} us a row, "
            f"{own / other:6.2f} padasip steps, {kibibytes:,} KiB"
        )


if __name__ == "__main__":
    main()
