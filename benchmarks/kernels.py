"""Each method beside its nearest peer, through the public library on a block of samples.

pip install '.[benchmark]' && python benchmarks/kernels.py
"""

from collections.abc import Iterator

import numpy as np
import padasip
from padasip.ann.mlp import NetworkMLP
from river import neighbors, time_series
from timing import Trial, microseconds_per_sample

from duhamel.estimators import Estimator, Regression

RNG = np.random.default_rng(0)
X = RNG.normal(size=(100_000, 31))
Y = X[:, :8] @ RNG.normal(size=8) + 0.1 * RNG.normal(size=len(X))
U = X[:20_000, 0].copy()
RESPONSE = np.convolve(U, [0, *(0.4 * 0.8 ** np.arange(60))])[: len(U)] + 0.1 * X[: len(U), 1]


def regression(name: str, regressors: int, samples: int = len(X), **options: object) -> Trial:
    x = X[:samples, :regressors].copy()
    return lambda: Regression(name, regressors=regressors, **options).update(
        x, Y[:samples]
    ), samples


def dynamic(name: str) -> Trial:
    """With screening, intervals and the record for its review, none of which a peer has."""
    return lambda: Estimator(name).update(U, RESPONSE), len(U)


def adaptive_filter(kind: type, step: float, size: int = 8, samples: int = 3000) -> Trial:
    x = X[:samples, :size].copy()
    return lambda: kind(size, mu=step, w="zeros").run(Y[:samples], x), samples


def river_regressor(model: object, regressors: int, taught: int, samples: int = 200) -> Trial:
    rows = [dict(enumerate(row)) for row in X[: taught + samples, :regressors].tolist()]
    for row, target in zip(rows[:taught], Y, strict=False):
        model.learn_one(row, target)

    def run() -> None:
        for row, target in zip(rows[taught:], Y[taught:], strict=False):
            model.predict_one(row)
            model.learn_one(row, target)

    return run, samples


def river_armax(samples: int = 1000) -> Trial:
    rows = [dict(enumerate(row)) for row in X[:samples, :4].tolist()]

    def run() -> None:
        model = time_series.SNARIMAX(p=2, d=0, q=2)
        for row, target in zip(rows, RESPONSE.tolist(), strict=False):
            model.learn_one(target, row)
            model.forecast(1, [row])

    return run, samples


def perceptron(samples: int = 500) -> Trial:
    network = NetworkMLP([10], 8, activation="tanh", mu=0.01)

    def run() -> None:
        for row, target in zip(X[:samples, :8], Y, strict=False):
            network.predict(row)
            network.update(target)

    return run, samples


def pairs() -> Iterator[tuple[str, Trial, str, Trial]]:
    rls, nlms = padasip.filters.FilterRLS, padasip.filters.FilterNLMS
    # Ours adds an offset, so 7 regressors make 8 parameters.
    yield "rls", regression("rls", 7), "padasip FilterRLS", adaptive_filter(rls, 0.999)
    yield (
        "rls, window",
        regression("rls", 7, window=500),
        "padasip FilterRLS",
        adaptive_filter(rls, 0.999),
    )
    for name in ("gradient", "robbins_monro"):
        yield name, regression(name, 7), "padasip FilterNLMS", adaptive_filter(nlms, 0.1)
    yield "hopfield", regression("hopfield", 7), "padasip FilterRLS", adaptive_filter(rls, 0.999)
    exact = neighbors.KNNRegressor(engine=neighbors.LazySearch(window_size=1000))
    yield (
        "kernel",
        regression("kernel", 4, 20_000),
        "River KNNRegressor, exact",
        river_regressor(exact, 4, 1000),
    )
    yield "neural", regression("neural", 8, 20_000), "padasip NetworkMLP", perceptron()
    yield (
        "impulse",
        dynamic("impulse"),
        "padasip FilterRLS, 31 weights",
        adaptive_filter(rls, 0.999, 31),
    )
    for name in ("armax", "output_error", "box_jenkins", "instrumental"):
        yield name, dynamic(name), "River SNARIMAX", river_armax()


def main() -> None:
    for name, ours, peer, theirs in pairs():
        own, other = microseconds_per_sample(ours, theirs)
        print(f"{name:14} {own:7.3f} us   {peer:30} {other:7.1f} us   {other / own:5.0f} times")


if __name__ == "__main__":
    main()
