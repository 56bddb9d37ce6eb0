"""Each kernel beside a slow, obvious version, compiled and with the compiler off."""

import doctest
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from known_plants import lag, record
from numpy.testing import assert_allclose, assert_array_equal

from duhamel.estimators import ESTIMATORS, Estimator, Regression, estimator, network, regression
from duhamel.estimators.identification.response import first_order_fit
from duhamel.estimators.methods import kernel

RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, size=(200, 3))
X[:2] = [[0, 0, 0], [1, 1, 1]]
Y = X @ [2, -1, 0.5] + 0.1 * RNG.normal(size=200)
Y[0] = 0
WRAPPED = [
    {"name": "rls", "window": 20, "degree": 2, "correlation": 0.5, "inverse": True, "wanted": 1},
    {"name": "gradient", "noise": (0.1, 0.1, 0.1), "delay": 3, "filter": 0.5, "detrend": 50},
    {"name": "neural", "training": "kalman", "error": "output", "form": 3, "hidden": 2},
]


def test_rls_is_ridge_regression():
    line = Regression("rls", regressors=3, forgetting=1)
    predicted, x = line.update(X, Y), np.column_stack([np.ones(200), X])
    ridge = np.diag(1 / np.array([10, 1000, 1000, 1000]))
    for k in range(2, 200):
        weights = np.linalg.solve(x[:k].T @ x[:k] + ridge, x[:k].T @ Y[:k])
        assert predicted[k] == pytest.approx(x[k] @ weights, abs=1e-9)


@pytest.mark.parametrize(
    ("name", "rate"),
    [
        ("gradient", lambda j, energy: 0.1 / energy),
        ("robbins_monro", lambda j, energy: min(0.5 / (j + 10) ** 0.6, 1 / energy)),
    ],
)
def test_gradient_methods_work_on_standardised_regressors(name, rate):
    predicted, offset, weights = Regression(name, regressors=3).update(X, Y), 0.0, np.zeros(3)
    for k in range(1, 200):
        assert predicted[k] == pytest.approx(offset + X[k] @ weights, abs=1e-9)
        mean, spread = X[: k + 1].mean(0), X[: k + 1].std(0)
        z = (X[k] - mean) / spread
        move = rate(k, 1 + z @ z) * (Y[k] - offset - X[k] @ weights)
        offset, weights = offset + move * (1 - z @ (mean / spread)), weights + move * z / spread


def test_kernel_is_a_weighted_mean_over_its_window():
    smoother = Regression("kernel", regressors=3, window=150)
    smoother.update(X, Y)
    factor = kernel.CANDIDATES[smoother.save()["regression.choice"][0]]
    for query in X[-20:] + 0.01:
        distances = (X[-150:] - query) / (factor * X.std(0) * 150 ** (-1 / 7))
        weights = np.maximum(1 - distances**2, 0).prod(axis=1)
        assert_allclose(smoother.predict(query), weights @ Y[-150:] / weights.sum(), atol=1e-4)
    assert np.isnan(smoother.predict([50, 0, 0]))


def test_rls_follows_a_change():
    line = Regression("rls", regressors=3, forgetting=0.95)
    line.update(X, Y)
    line.update(X, -Y)
    assert line.predict([1, 0, 0])[0] == pytest.approx(-2, abs=0.15)


@pytest.mark.parametrize(("dead_time", "time_constant"), [(0, 0.7), (0, 12), (7, 3), (40, 90)])
def test_first_order_fit_recovers_a_sampled_lag(dead_time, time_constant):
    response = lag(np.ones(1200), 1, time_constant, dead_time)
    assert_allclose(first_order_fit(response), (dead_time, time_constant), atol=0.01)


def test_rls_describes_a_known_plant_in_its_own_units():
    plant = Estimator("rls")
    plant.update(*record(600, noise=0.001, gain=-3, dead_time=2))
    (channel,) = plant.describe(period=10)[0]
    figures = channel.gain, channel.dead_time, channel.time_constant
    assert_allclose(figures, (-3, 20, 50), rtol=0.02)
    assert channel.step_response[:3] == pytest.approx([0, 0, 0], abs=0.01)
    assert channel.trusted


@pytest.mark.parametrize("module", [estimator, network, regression])
def test_docstring_examples(module):
    failed, tried = doctest.testmod(module)
    assert tried and not failed


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Estimator("rsl"), "unknown estimator 'rsl'"),
        (lambda: Estimator("rls", forgetting=2), "forgetting"),
        (lambda: Estimator("rls", inputs=2).update(np.ones((5, 3)), np.ones(5)), "2 column"),
        (lambda: Estimator("rls", lags=50, degree=2, basis="products"), "512 at most"),
        (lambda: Estimator("gradient", noise=[1]), "needs 2 values"),
        (lambda: Estimator("impulse", route="step", inputs=2), "one input"),
        (lambda: Estimator("rls").input_for(1), "inverse=True"),
        (lambda: Regression("armax", regressors=1), "use an Estimator"),
        (lambda: Regression("rls", regressors=1, lags=2), "`lags`"),
        (lambda: Regression("gradient", regressors=1).update(1, 1, 1), "for rls"),
        (lambda: Estimator("rls").update(np.ones(4), np.ones(5)), "4 rows"),
    ],
)
def test_misuse_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize(
    "options",
    [
        *({"name": name} for name in ESTIMATORS),
        *WRAPPED * ("NUMBA_DISABLE_JIT" in os.environ),  # Each would take seconds to compile.
        {"name": "impulse", "route": "step", "taps": 3, "inputs": 1},
        {"name": "box_jenkins", "output_lags": 0, "lags": 1, "noise_lags": 3},
        {"name": "instrumental", "output_lags": 0, "evidence": 512},
    ],
    ids=str,
)
def test_every_index_is_within_its_array(options):
    estimator, (u, y) = Estimator(**{"inputs": 2, "horizon": 2} | options), record(90, hold=6)
    inputs = np.c_[u, u[::-1]][:, : estimator.shape.inputs]
    assert np.isfinite(estimator.update(inputs, y).predicted[20:]).all()
    assert len(estimator.status()) == 1


@pytest.mark.skipif("NUMBA_DISABLE_JIT" in os.environ, reason="needs the compiler")
def test_a_pickled_estimator_forecasts_in_another_process():
    plant, (u, y) = Estimator("rls", horizon=2), record(200)
    plant.update(u[:100], y[:100])
    code = (
        "import pickle, sys; plant, u, y = pickle.load(sys.stdin.buffer); "
        "pickle.dump(plant.update(u, y).forecasts, sys.stdout.buffer)"
    )
    sent = pickle.dumps((plant, u[100:], y[100:]))
    there = pickle.loads(subprocess.check_output([sys.executable, "-c", code], input=sent))
    assert_array_equal(there, plant.update(u[100:], y[100:]).forecasts)


def test_all_of_this_without_the_compiler():
    """Plain Python also checks every index, which compiled code does not."""
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "not without_the_compiler"]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
