"""Each method beside its nearest peer, through the public library on a block of samples.

pip install '.[benchmark]' && python benchmarks/kernels.py
"""

import numpy as np
import padasip
from river import neighbors
from timing import Trial, microseconds_per_sample

from duhamel.estimators import Regression

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200_000, 8))
Y = X @ RNG.normal(size=8) + 0.1 * RNG.normal(size=len(X))


def ours(name: str, regressors: int, samples: int) -> Trial:
    x = X[:samples, :regressors].copy()
    return lambda: Regression(name, regressors=regressors).update(x, Y[:samples]), samples


def adaptive_filter(kind: type, step: float, samples: int = 5000) -> Trial:
    return lambda: kind(8, mu=step, w="zeros").run(Y[:samples], X[:samples]), samples


def nearest_neighbours(engine: object, samples: int = 300) -> Trial:
    model = neighbors.KNNRegressor(engine=engine)
    rows = [dict(enumerate(row)) for row in X[: 1000 + samples, :4].tolist()]
    for row, target in zip(rows[:1000], Y, strict=False):
        model.learn_one(row, target)

    def run() -> None:
        for row, target in zip(rows[1000:], Y[1000:], strict=False):
            model.predict_one(row)
            model.learn_one(row, target)

    return run, samples


def main() -> None:
    # Ours adds an offset, so 7 regressors make 8 parameters.
    smoother = ours("kernel", 4, 20_000)
    pairs = {
        ("rls", "padasip FilterRLS"): (
            ours("rls", 7, len(X)),
            adaptive_filter(padasip.filters.FilterRLS, 0.999),
        ),
        ("gradient", "padasip FilterNLMS"): (
            ours("gradient", 7, len(X)),
            adaptive_filter(padasip.filters.FilterNLMS, 0.1),
        ),
        ("kernel", "River KNNRegressor"): (smoother, nearest_neighbours(None)),
        ("kernel", "River KNNRegressor, exact"): (
            smoother,
            nearest_neighbours(neighbors.LazySearch(window_size=1000)),
        ),
    }
    for (name, peer), trials in pairs.items():
        own, other = microseconds_per_sample(*trials)
        print(f"{name:14} {own:7.3f} us   {peer:26} {other:7.1f} us   {other / own:5.0f} times")


if __name__ == "__main__":
    main()
