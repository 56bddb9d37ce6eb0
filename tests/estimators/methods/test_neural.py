"""`neural`, on the plants of Narendra and Parthasarathy. Every model is tested frozen."""

import numpy as np
import pytest
from known_plants import rms
from numpy.testing import assert_allclose

from duhamel.estimators import Estimator, Network, Regression
from duhamel.estimators.signals import prbs

K = np.arange(1000)
TRIED = 0.5 * np.sin(2 * np.pi * K / 25) + 0.4 * np.sin(2 * np.pi * K / 10)
PLANTS = {
    1: lambda y, u: 0.5 * y + u**3,
    2: lambda y, u: y / (1 + y * y) + 0.8 * u,
    4: lambda y, u: u**3 + y / (1 + y * y),
}


def respond(plant, u):
    """Rows of the earlier output and the input, and the outputs."""
    y = [0.0]
    for value in u.tolist():
        y.append(PLANTS[plant](y[-1], value))
    return np.column_stack([y[:-1], u]), np.array(y[1:])


def training(plant, seed):
    return respond(plant, np.random.default_rng(seed).uniform(-1, 1, 20_000))


def trained(plant, seed, **options):
    network = Regression("neural", regressors=2, output_lags=1, seed=seed, **options)
    network.update(*training(plant, seed))
    return network


@pytest.mark.parametrize("options", [{}, {"form": 3}, {"training": "kalman"}])
def test_the_cubic_plant_one_step_ahead(options):
    x, y = respond(4, TRIED)
    assert max(rms(trained(4, seed, **options).predict(x) - y) for seed in range(10)) < 0.06


@pytest.mark.parametrize(
    ("options", "limit"), [({}, 0.15), ({"training": "kalman"}, 0.15), ({"error": "output"}, 0.45)]
)
def test_the_cubic_plant_in_a_free_run(options, limit):
    for seed in range(10):
        (x, y), wanted = training(4, seed), respond(4, TRIED)[1]
        estimator = Estimator("neural", lags=1, feedthrough=True, seed=seed, **options)
        estimator.update(x[:, 1], y)
        assert rms(estimator.simulate(TRIED, wanted[:1])[:, 0] - wanted) < limit


@pytest.mark.parametrize(("form", "along", "slope"), [(1, [1, 0], 0.5), (2, [0, 1], 0.8)])
def test_the_linear_part_of_a_form(form, along, slope):
    for seed in range(5):
        network = trained(form, seed, form=form)
        slopes = np.diff(network.predict(np.outer([-1, 0, 1], along)))
        assert_allclose(slopes, slope, atol=0.02)
        assert slopes[0] == pytest.approx(slopes[1])


def test_the_inverse_model_gives_the_input_and_owns_up_where_it_is_poor():
    x, y = respond(2, TRIED)
    for seed in range(10):
        network = trained(2, seed, inverse=True)
        assert rms(network.input_for(np.column_stack([x[:, 0], y])) - TRIED) < 0.06
    cubic = trained(4, 0, inverse=True)
    assert cubic.status()["inverse_error"] > 3 * network.status()["inverse_error"]


def test_a_dynamic_inverse_model_steers_the_plant():
    (x, y), estimator = training(2, 0), Estimator("neural", lags=1, feedthrough=True, inverse=True)
    estimator.update(40 + x[:, 1], 300 + y)
    (u,) = estimator.input_for(300.2) - 40
    assert PLANTS[2](y[-1], u) == pytest.approx(0.2, abs=0.05)


def furnace():
    heat = (prbs(7)[(np.arange(3400)[:, None] // 5 + 42 * np.arange(3)) % 127] + 1) / 2
    between, zones = np.array([[-1, 1, 0], [1, -2, 1], [0, 1, -1]]), [np.zeros(3)]
    for u in heat:
        d = zones[-1]
        zones.append(d - 0.03 * d - 0.0005 * d**2 + 0.02 * between @ d + 1.2 * u)
    return heat, 400 + np.array(zones)


def test_three_zones_on_one_hidden_layer():
    heat, zones = furnace()
    x, changes, network = (
        np.c_[zones[:-1], heat],
        np.diff(zones, axis=0),
        Network(regressors=6, targets=3),
    )
    for _ in range(20):
        network.update(x[:970], changes[:970])
    assert rms(network.predict(x[970:]) - changes[970:]) < 0.04
    run = [zones[970]]
    for u in heat[970:]:
        run.append(run[-1] + network.predict(np.r_[run[-1], u])[0])
    assert rms(run - zones[970:]) < 0.4


def test_three_zones_as_a_dynamic_model():
    (heat, zones), estimator = (
        furnace(),
        Estimator("neural", inputs=3, outputs=3, training="kalman"),
    )
    estimator.update(heat[:970], zones[:970])
    assert rms(estimator.simulate(heat[970:], zones[970:974]) - zones[970:-1]) < 0.4


def test_back_propagation_with_momentum_beside_the_equations():
    rng, network = np.random.default_rng(0), Network(regressors=2, targets=2, hidden=3)
    x, z = rng.normal(size=(30, 2)), rng.normal(size=(30, 2))
    weights = network.save()["weights"][0]
    v, p = weights[:9].reshape(3, 3), weights[9:].reshape(2, 6)[:, :4]
    dv = dp = 0
    network.update(x, z)
    for k in range(30):
        a, t = ((s[k] - s[: k + 1].mean(0)) / (s[: k + 1].std(0) + 1e-300) for s in (x, z))
        inner = np.tanh(np.r_[1, a] @ v / 2)
        error = t - p @ np.r_[inner, 1]
        dv = 0.05 * np.outer(np.r_[1, a], error @ p[:, :3] * (1 - inner**2) / 2) + 0.5 * dv
        dp = 0.05 * np.outer(error, np.r_[inner, 1]) + 0.5 * dp
        v, p = v + dv, p + dp
    assert_allclose(network.save()["weights"][0, :9], v.ravel(), atol=1e-4)
