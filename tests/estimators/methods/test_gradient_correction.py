"""Gradient correction, its compensation of known noise and its checks, and the Hopfield network."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from duhamel.estimators import Estimator, Regression
from duhamel.estimators.signals import FEEDBACK, prbs

THETA = np.array([-1.5, 0.7, 1, 0.5])
TEXTBOOK = {"scaled": False, "gain": 1, "head_start": 10, "power": 1}


def difference_equation(u, y):
    y, u = np.r_[0, 0, y], np.r_[0, 0, u]
    return np.column_stack([-y[1:-1], -y[:-2], u[1:-1], u[:-2]]), y[2:]


def plant(u, theta=THETA, noise=0):
    poles = [1, *theta[:2]]
    return lfilter([0, *theta[2:]], poles, u) + lfilter([1], poles, noise + 0 * u)


def fitted(name, x, z, **options):
    regression = Regression(name, regressors=x.shape[1], **options)
    regression.update(x, z)
    return regression.status()


def error_on_prbs(name, samples, **options):
    u = np.resize(prbs(7), samples)
    found = fitted(name, *difference_equation(u, plant(u)), scaled=False, **options)
    return np.abs(found["weights"] - THETA).max()


@pytest.mark.parametrize("order", FEEDBACK)
def test_prbs_has_its_full_period_and_is_white(order):
    bits = prbs(order)
    assert (len(bits), bits.sum()) == (2**order - 1, 1)
    assert {bits @ np.roll(bits, lag) for lag in range(1, len(bits))} == {-1}


def test_the_optimal_weight_converges_fastest_and_a_step_beyond_2_is_refused():
    assert error_on_prbs("gradient", 200, step=1) < 1e-6 < error_on_prbs("gradient", 200, step=1.9)
    assert error_on_prbs("gradient", 1000, step=1.9) < 1e-6
    with pytest.raises(ValueError, match="step"):
        Regression("gradient", regressors=4, step=2.1)


def test_the_lyapunov_function_never_rises_under_a_weight_matrix():
    u, emphasis = prbs(7), np.array([1, 0.5, 2, 0.1])
    regression = Regression("gradient", regressors=4, scaled=False, step=1, weights=emphasis)
    sizes = []
    for x, z in zip(*difference_equation(u, plant(u)), strict=True):
        regression.update(x, z)
        assert regression.predict(x) == pytest.approx(z, abs=1e-9)
        sizes.append(np.sum((regression.status()["weights"] - THETA) ** 2 / emphasis))
    assert (np.diff(sizes) < 1e-12).all() and sizes[-1] < 0.05 * sizes[0]


def noisy_regressors(rng):
    h = rng.normal(size=(20_000, 2))
    return h + rng.normal(0, 0.5, h.shape), h @ [1, -0.5] + rng.normal(0, 0.1, len(h))


def correlated_noise(rng):
    u, e = rng.normal(size=20_001), rng.normal(0, 0.5, 20_001)
    y = lfilter([0, 1], [1, -0.5], u) + lfilter([1, 0.8], [1, -0.5], e)
    return np.column_stack([y[:-1], u[:-1]]), y[1:]


@pytest.mark.parametrize(
    "method",
    [
        {"name": "robbins_monro", **TEXTBOOK},
        {"name": "robbins_monro", "power": 0.9},
        {"name": "gradient", "step": 0.002},
    ],
)
@pytest.mark.parametrize(
    ("draw", "known", "plain", "true"),
    [
        (noisy_regressors, {"noise": (0.5, 0.5)}, (0.8, -0.4), (1, -0.5)),
        (correlated_noise, {"noise_correlation": (0.2, 0)}, (0.592, 1), (0.5, 1)),
        (correlated_noise, {"noise_coupling": ((0, 0.2), (0, 0))}, (0.592, 1), (0.5, 1)),
    ],
)
def test_known_noise_is_compensated(method, draw, known, plain, true):
    runs = [draw(np.random.default_rng(seed)) for seed in range(20)]
    for options, wanted in (({}, plain), (known, true)):
        found = [fitted(x=x, z=z, **method, **options)["weights"] for x, z in runs]
        assert_allclose(np.mean(found, axis=0), wanted, atol=0.01)
    assert np.abs(np.array(found) - true).max() < (0.03 if "scaled" in method else 0.06)


def measured_plant(seed):
    rng, theta = np.random.default_rng(seed), np.array([-0.8, 0.3, 1, 0.5])
    u = rng.normal(size=60_000)
    return u + rng.normal(0, 0.3, len(u)), plant(u, theta) + rng.normal(0, 0.5, len(u)), theta


@pytest.mark.parametrize(("spacing", "limit"), [(3, 0.055), (1, 0.03)])
def test_a_difference_equation_with_noise_on_both_sides(spacing, limit):
    schedule = TEXTBOOK | {"gain": 4, "head_start": 50, "spacing": spacing}
    for seed in range(10):
        u, y, theta = measured_plant(seed)
        x, z = difference_equation(u, y)
        plain = fitted("robbins_monro", x, z, **schedule)
        found = fitted("robbins_monro", x, z, noise=(0.5, 0.5, 0.3, 0.3), **schedule)
        assert_allclose(plain["weights"], (-0.59, 0.135, 0.918, 0.653), atol=0.04)
        assert_allclose(found["weights"], theta, atol=limit)
        assert found["excitation"] == pytest.approx(0.19, abs=0.15)


def test_a_dynamic_model_takes_the_noise_by_signal():
    u, y, theta = measured_plant(0)
    estimator = Estimator("robbins_monro", lags=2, noise=(0.5, 0.3), gain=1, power=0.8)
    estimator.update(40 + u, 300 + y)
    (found,) = estimator.status()
    assert_allclose([*found["a"][1:], *found["b"][0]], theta, atol=0.04)


@pytest.mark.parametrize(("power", "cause"), [(0.5, "squares"), (1.1, "stop short")])
def test_a_schedule_that_breaks_a_condition_is_refused(power, cause):
    with pytest.raises(ValueError, match=cause):
        Estimator("robbins_monro", power=power)


@pytest.mark.parametrize(
    ("change", "options", "warning"),
    [
        (None, {}, None),
        (lambda x: x[:, [0, 0]], {}, "unexcited"),
        (None, {"noise": (2, 2)}, "exceeds"),
        (None, {"gain": 0.02, "power": 1}, "stopped short"),
        (None, {"gain": 0.3, "power": 1}, "full rate"),
        (None, {"name": "gradient", "step": 1.5}, "still move"),
    ],
)
def test_the_online_checks(change, options, warning):
    x, z = noisy_regressors(np.random.default_rng(0))
    found = fitted(**{"name": "robbins_monro"} | options, x=change(x) if change else x, z=z)
    assert found["converged"] == (warning is None)
    assert warning is None or warning in " ".join(found["warnings"])


def test_hopfield_finds_least_squares_and_flags_a_bound_that_is_too_low():
    assert error_on_prbs("hopfield", 200) < 1e-3
    u = np.resize(prbs(7), 500)
    stuck = fitted("hopfield", *difference_equation(u, plant(u)), scaled=False, beta=1)
    assert stuck["saturated"] and stuck["weights"][0] == pytest.approx(-1, abs=0.01)


@pytest.mark.parametrize("scaled", [False, True])
def test_hopfield_under_equation_noise(scaled):
    rng = np.random.default_rng(0)
    u = rng.choice([-1.0, 1.0], 2000)
    x, z = difference_equation(u, plant(u, noise=rng.normal(0, 0.1, 2000)))
    found = fitted("hopfield", x, z, scaled=scaled, forgetting=1)
    assert_allclose(found["weights"], THETA, atol=0.01)
    assert_allclose(found["weights"], np.linalg.lstsq(x, z)[0], atol=3e-3)
    assert not found["saturated"]
