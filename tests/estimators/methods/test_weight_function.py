"""`impulse`, on the plants and signals of Kornet and Shishkina."""

import random

import numpy as np
import pytest
from known_plants import lag, rms, steps
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from duhamel.estimators import Estimator
from duhamel.estimators.core.smoothing import smooth_sequence, sobolev_bell
from duhamel.estimators.methods.impulse import recovery_error

P10, P11 = ([-0.5], [1, -1, 1, -0.5]), ([0.33], [1, -0.25, 0.33])
K = np.arange(1000)
PAPER = {10.5: 0.5, 3.5: 1.4, 2.5: 2, 1.5: 3.3, 1: 4.9, 0.5: 9.8, 0.1: 53.4}


def uniform(seed, count=1000):
    draw = random.Random(seed)
    return np.array([2 * draw.random() - 1 for _ in range(count)])


def learnt(u, z, **options):
    estimator = Estimator("impulse", feedthrough=True, **options)
    estimator.update(u, z)
    return estimator


def taps(u, z, **options):
    return np.array(learnt(u, z, **options).status()[0]["taps"][0])


def true_taps(plant, count=30):
    return lfilter(*plant, K[:count] == 0)


def w_of(found, plant, u):
    return recovery_error(lfilter(*plant, u), lfilter(found, 1, u))


def test_the_sobolev_kernel_has_the_stated_area_and_keeps_the_ends_whole():
    assert (2 * sobolev_bell(1000, 1000).sum() - 1) / 1000 == pytest.approx(1 / 0.8285688, 1e-5)
    smooth_sequence(np.ones(20), sobolev_bell(5, 5), smoothed := np.empty(20))
    assert_allclose(smoothed, 1)


@pytest.mark.parametrize(("bandwidth", "w"), [(None, 0), (1.5, 0.065), (3, 0.22)])
def test_smoothing_biases_a_short_response_and_is_not_chosen_for_one(bandwidth, w):
    u = 1.0 * (K[:60] == 5)
    found = taps(u, lfilter(*P11, u), route="pulse", bandwidth=bandwidth)
    assert w_of(found, P11, np.sin(0.1 * K[:500])) == pytest.approx(w, abs=0.005)


@pytest.mark.parametrize("bandwidth", [10, None])
def test_a_noisy_step(bandwidth):
    t, u = 0.02 * K[:500], np.r_[np.zeros(30), np.ones(500)]
    z = np.r_[np.zeros(30), 1 - np.exp(-t)] + 0.01 * uniform(0, 530)
    found = taps(40 + 3 * u, 300 + 3 * z, route="step", taps=500, bandwidth=bandwidth)
    assert rms(found[1:] / 0.02 - np.exp(-t[1:])) < 0.1
    exact = ([0, 1 - np.exp(-0.02)], [1, -np.exp(-0.02)])
    assert w_of(found, exact, np.sin(0.5 * t) + 0.5 * np.sin(2 * t)) < 0.015


@pytest.mark.parametrize("width", [1, 2])
@pytest.mark.parametrize(("plant", "count"), [(P11, 30), (P10, 60)])
def test_a_pulse_of_any_area_and_width(plant, count, width):
    u = 1.4 * ((K[:100] >= 5) & (K[:100] < 5 + width))
    found = taps(7 + u, 50 + lfilter(*plant, u), route="pulse", taps=count)
    assert_allclose(found, true_taps(plant, count), atol=1e-9)


def test_tests_are_averaged_and_one_that_is_disturbed_is_dropped():
    u = np.r_[np.zeros(9), np.repeat([1, 0, 2, 0], 50), np.repeat([1, 3], 5), np.full(60, 3)]
    (status,) = learnt(u, lfilter(*P11, u), route="step").status()
    assert status["tests"] == 4
    assert_allclose(status["taps"][0], true_taps(P11), atol=1e-6)


def test_the_literal_recursion_is_exact_where_it_is_stable():
    u = np.sin(0.1 * K[:100])
    assert_allclose(taps(u, lfilter(*P11, u), route="recursion"), true_taps(P11), atol=1e-9)


@pytest.mark.parametrize("u", [K[:300] - 0.5 - np.sin(0.5 * K[:300]), np.sign(uniform(1, 300))])
def test_the_literal_recursion_flags_its_divergence(u):
    u = np.r_[0, 0, u]
    z = lfilter(*P11, u) * (1 + 0.05 * uniform(2, 302))
    (status,) = learnt(u, z, route="recursion", taps=200).status()
    assert status["diverged"] and status["warnings"] and not np.any(status["taps"])


def test_the_ridge_route_copes_with_the_ramp():
    u = np.r_[0, K[:200] - 0.5 - np.sin(0.5 * K[:200])]
    z = lfilter(*P11, u) * (1 + 0.05 * uniform(3, 201))
    assert recovery_error(lfilter(*P11, u), learnt(u, z).simulate(u, z[:1])[:, 0]) < 0.02


@pytest.mark.parametrize("amplitude", PAPER)
def test_the_amplitude_table(amplitude):
    u, scores = amplitude * np.sin(0.1 * K), []
    x = lfilter(*P11, u)
    for seed in range(20):
        z = x + 0.019 * uniform(seed)
        run = learnt(u[:500], z[:500]).forecast(u[500:])[0, :, 0]
        pairs = (x[500:], run), (z[500:], run), (z[500:], x[500:])
        scores.append([100 * recovery_error(*pair) for pair in pairs])
    clean, noisy, floor = np.mean(scores, axis=0)
    assert clean <= PAPER[amplitude] / 5
    assert noisy <= 1.02 * floor


def test_one_sinusoid_shows_one_frequency_and_a_binary_input_shows_all():
    noise, tried = 0.019 * uniform(0, 500), np.sign(uniform(1000, 500))
    sine, binary = (
        w_of(taps(u, lfilter(*P11, u) + noise), P11, tried)
        for u in (np.sin(0.1 * K[:500]), np.sign(uniform(2000, 500)))
    )
    assert sine > 0.2
    assert binary < 0.01


def test_a_slow_noisy_response_is_smoothed_by_choice():
    rng = np.random.default_rng(0)
    u = rng.normal(size=1500)
    z = lag(lag(u, 2, 8), 1, 8) + 0.5 * rng.normal(size=1500)
    exact = lag(lag(K[:60] == 0, 2, 8), 1, 8)
    chosen, raw = (rms(taps(u, z, taps=60, bandwidth=width) - exact) for width in (None, 1))
    assert chosen < 0.6 * raw


@pytest.mark.parametrize("memory", [{"window": 300}, {"forgetting": 0.99}])
def test_it_follows_a_change_and_reports_its_recovery_error(memory):
    rng = np.random.default_rng(1)
    u = steps(rng, 3000, 3)
    z = lfilter(*P11, u) * np.repeat([1, 2], 1500) + 0.01 * rng.normal(size=3000)
    (status,) = learnt(u, z, **memory).status()
    assert_allclose(status["taps"][0], 2 * true_taps(P11), atol=0.01)
    floor = recovery_error(z[-500:], 2 * lfilter(*P11, u)[-500:])
    assert floor < status["recovery_error"] < 1.2 * floor


def test_one_row_before_its_only_step_is_enough():
    u = np.r_[0, np.ones(200)]
    estimator = Estimator("impulse")
    estimator.update(u, lag(u))
    assert estimator.describe()[0][0].gain == pytest.approx(2, rel=0.05)
