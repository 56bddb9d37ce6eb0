"""Kernel regression and its inverse, and least squares that is weighted, generalised or sliding."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from known_plants import lag, rms, steps
from numpy.testing import assert_allclose

from duhamel.estimators import Estimator, Regression
from duhamel.estimators.core.smoothing import SHAPES

U = np.linspace(-1, 1, 200)
BASIS, ALPHA = np.column_stack([U**0, U, U**2]), np.array([1, 2, -0.5])
SPREAD = np.tile([0.1, 1], 100)
EXACT = {"forgetting": 1, "vagueness": 1e12}
KERNELS = {
    "parabolic": lambda v: np.maximum(1 - v**2, 0),
    "rectangular": lambda v: v < 1,
    "triangular": lambda v: np.maximum(1 - v, 0),
    "cubic": lambda v: (1 + 2 * v) * np.maximum(1 - v, 0) ** 2,
    "sobolev": lambda v: np.exp(-(v**2) / np.maximum(1 - v**2, 1e-9)),
    "gaussian": lambda v: np.exp(-(v**2) / 2),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_kernel_is_its_formula_and_finds_its_bandwidth(shape):
    grid = np.linspace(0.05, 0.95, 50)
    for seed in range(10):
        rng, smoother = np.random.default_rng(seed), Regression("kernel", regressors=1, shape=shape)
        x = rng.random(200)
        smoother.update(x, y := np.sin(2 * np.pi * x) + 0.2 * rng.normal(size=200))
        width = smoother.status()["bandwidth"] * x.std() * 200**-0.2
        weights = KERNELS[shape](np.abs(grid[:, None] - x) / width)
        assert_allclose(smoother.predict(grid), weights @ y / weights.sum(axis=1), atol=1e-4)
        assert rms(smoother.predict(grid) - np.sin(2 * np.pi * grid)) < 0.09


@pytest.mark.parametrize(("lowest", "answer", "within"), [(0, 1, 0.06), (-2, 0, 0.5)])
def test_inverse_regression_inverts_only_a_monotone_map_and_says_so(lowest, answer, within):
    rng, curve = np.random.default_rng(0), Regression("kernel", regressors=1, inverse=True)
    x = rng.uniform(lowest, 2, 200)
    curve.update(x, x**2 + 0.1 * rng.normal(size=200))
    assert curve.input_for(1) == pytest.approx(answer, abs=within)
    assert (curve.status()["inverse_error"] > 0.5) == (lowest < 0)


def test_a_static_curve_as_a_model_tells_the_input_for_a_wanted_output():
    rng, static = np.random.default_rng(0), {"lags": 1, "output_lags": 0, "feedthrough": True}
    curve, u = Estimator("kernel", **static, inverse=True, wanted=301), rng.uniform(0, 2, 600)
    curve.update(40 + u, 300 + u**2 + 0.1 * rng.normal(size=600))
    assert curve.status()[0]["input_for_wanted"] == pytest.approx(41, abs=0.05)


def parabola(y, variances=None, **options):
    line = Regression("rls", regressors=2, **EXACT | options)
    line.update(BASIS[:, 1:], y, variances)
    found = line.status()
    return np.array([found["offset"], *found["weights"]])


def test_weighted_least_squares():
    runs = BASIS @ ALPHA + SPREAD * np.random.default_rng(0).normal(size=(1000, 200))
    weighted, plain = (np.array([parabola(y, v) for y in runs]) for v in (SPREAD**2, None))
    batch = np.linalg.lstsq(BASIS / SPREAD[:, None], (runs / SPREAD).T)[0].T
    assert_allclose(weighted, batch, atol=1e-6)
    assert rms(np.linalg.norm(weighted - ALPHA, axis=1)) / np.sqrt(3) == pytest.approx(0.024, 0.15)
    assert rms(plain - ALPHA) == pytest.approx(0.114, rel=0.15)


def test_generalised_least_squares():
    y = BASIS @ ALPHA + np.random.default_rng(1).normal(size=200)
    inverse = np.linalg.inv(0.8 ** np.abs(np.subtract.outer(*[np.arange(200)] * 2)))
    batch = np.linalg.solve(BASIS.T @ inverse @ BASIS, BASIS.T @ inverse @ y)
    assert_allclose(parabola(y, correlation=0.8), batch, atol=1e-6)


@pytest.mark.parametrize(
    ("columns", "rows", "singular"), [([1, 2], 200, False), ([1, 1], 200, True), ([1, 2], 2, True)]
)
def test_a_singular_system_is_reported(columns, rows, singular):
    line = Regression("rls", regressors=2)
    line.update(BASIS[:rows, columns], U[:rows])
    assert line.status()["singular"] == singular


@pytest.mark.parametrize(("basis", "cross"), [("inputs", 0), ("products", 1.5)])
def test_basis_functions_fit_a_polynomial_in_raw_units(basis, cross):
    a, b = np.random.default_rng(2).uniform(-1, 1, (2, 300))
    x, y = np.c_[500 + 20 * a, b / 1000], 80 + a**3 - b**2 + cross * a * b
    surface = Regression("rls", regressors=2, degree=3, basis=basis, vagueness=1e6)
    surface.update(x, y)
    assert_allclose(surface.predict(x), y, atol=0.01)


def test_a_nonlinear_input_map_gives_the_gain_where_the_plant_is():
    u, gains = np.clip(steps(np.random.default_rng(3), 2000, 10), -2, 2), []
    for level in (-1.5, 1.5):
        estimator, inputs = Estimator("rls", degree=2), np.r_[u, np.full(50, level)]
        estimator.update(inputs, lag(inputs + 0.2 * inputs**2, gain=1))
        gains.append(estimator.describe()[0][0].gain)
    assert gains == pytest.approx([0.4, 1.6], abs=0.1)


@given(st.integers(10, 80), st.integers(81, 400), st.integers(0, 99))
def test_a_sliding_window_is_least_squares_on_the_last_samples(window, count, seed):
    rng, line = (
        np.random.default_rng(seed),
        Regression("rls", regressors=3, window=window, vagueness=1e8),
    )
    x, y = rng.normal(size=(count, 3)), rng.normal(size=count)
    line.update(x, y)
    batch = np.linalg.lstsq(np.c_[np.ones(window), x[-window:]], y[-window:])[0]
    assert_allclose(line.status()["weights"], batch[1:], atol=1e-4)


def test_a_sliding_window_survives_a_lone_move_leaving_it():
    x = np.zeros((1000, 2))
    x[1], x[60, 0], x[500:] = 1e-9, 1e3, np.random.default_rng(4).normal(size=(500, 2))
    line = Regression("rls", regressors=2, window=100)
    assert np.abs(line.update(x, x @ [2, -1])[100:500]).max() < 1e-3
    assert line.status()["weights"] == pytest.approx([2, -1], abs=1e-3)
