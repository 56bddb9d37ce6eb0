"""A free run on the cascaded tanks of Schoukens, Mattsson, Wigren and Noel.

python benchmarks/tanks.py FOLDER

FOLDER holds cascaded_tanks_est.csv and cascaded_tanks_val.csv, with the columns pump_v and level.
Any settings are chosen on the first record alone, by leaving out each quarter in turn.
"""

import itertools
import sys
from pathlib import Path

import numpy as np

from duhamel.estimators import Estimator

START = 5  # Measured rows that set where a run starts.
LAGS = (4, 8, 12, 16, 20)
FAMILIES = {  # Candidates, seeds and passes.
    "rls": (
        [
            {"lags": lags, "degree": degree, "forgetting": 1}
            for lags, degree in itertools.product(LAGS, (1, 2))
        ],
        [{}],
        1,
    ),
    "neural": (
        [{"lags": lags, "hidden": 4, "training": "kalman"} for lags in LAGS],
        [{"seed": seed} for seed in range(9)],
        3,
    ),
}


def load(part: str) -> tuple[np.ndarray, np.ndarray]:
    table = np.genfromtxt(
        Path(sys.argv[1], f"cascaded_tanks_{part}.csv"), delimiter=",", names=True
    )
    return table["pump_v"], table["level"]


def main() -> None:
    (u, y), (later_u, later_y) = load("est"), load("val")

    def learnt(name: str, options: dict, passes: int, outputs: np.ndarray) -> Estimator:
        estimator = Estimator(name, output_limits=(0, y.max()), **options)  # The tank overflows.
        for _ in range(passes):
            estimator.update(u, outputs, restart=True)
        return estimator

    def left_out_error(name: str, options: dict, passes: int) -> float:
        errors = []
        for quarter in np.array_split(np.arange(len(y)), 4):
            rest = y.copy()
            rest[quarter] = np.nan
            run = learnt(name, options, passes, rest).simulate(u, y[:START])[:, 0]
            errors.append((run - y)[quarter])
        return float(np.nan_to_num(np.sqrt(np.mean(np.square(errors))), nan=np.inf))

    (default := Estimator()).update(u, y)
    errors = (default.simulate(later_u, later_y[:START])[:, 0] - later_y)[START:]
    print(f"auto, no settings, 1 pass: RMSE {np.sqrt(np.mean(errors**2)):.3f}")

    for name, (candidates, seeds, passes) in FAMILIES.items():
        best = min(
            candidates,
            key=lambda one: np.median([left_out_error(name, one | s, passes) for s in seeds[:3]]),
        )
        runs = [learnt(name, best | s, passes, y).simulate(later_u, later_y[:START]) for s in seeds]
        errors = np.sqrt(np.mean((np.array(runs)[:, START:, 0] - later_y[START:]) ** 2, axis=1))
        print(
            f"{name} {best}, {passes} pass(es), {len(seeds)} seed(s): RMSE {np.median(errors):.3f} "
            f"({errors.min():.3f} to {errors.max():.3f})"
        )
    print("Published: best linear 0.75, Volterra 0.54, offline neural 0.33")


if __name__ == "__main__":
    main()
