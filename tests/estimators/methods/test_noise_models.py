"""The methods that stay right where noise biases least squares, and what all methods share."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from known_plants import control_loop, drift, error_to_holding, lag, record, rms, steps
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from duhamel.estimators import Estimator
from duhamel.estimators.methods.shared.stability import is_stable
from duhamel.estimators.online.interface import Shape
from duhamel.estimators.options import method_named
from duhamel.estimators.pools import make_pool

A, B = [1, -1.5, 0.7], [1, 0.5]
DISTURBANCES = {
    "armax": ([1, -1, 0.2], A),
    "output_error": ([1], [1]),
    "box_jenkins": ([1, 0.5], [1, -0.8]),
    "instrumental": ([1, 0.5], [1, -0.8]),
}


def described(name, u, y, **options):
    estimator = Estimator(name, **options)
    estimator.update(u, y)
    return estimator.describe()[0][0]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("name", DISTURBANCES)
def test_it_recovers_the_polynomials_that_least_squares_misses(name, seed):
    rng, (c, d) = np.random.default_rng(seed), DISTURBANCES[name]
    u = rng.normal(size=10_000)
    y = lfilter([0, 0, 0, *B], A, u) + lfilter(c, d, rng.normal(size=len(u)))
    own, plain = (Estimator(method, lags=2, delay=2) for method in (name, "rls"))
    for estimator in (own, plain):
        estimator.update(40 + u, 300 + y)
    (found,), (biased,) = own.status(), plain.status()
    assert_allclose([*found["a"], *found["b"][0]], A + B, atol=0.06)
    assert abs(biased["a"][2] - A[2]) > 0.08
    assert_allclose(found.get("c", c), c, atol=0.06)
    assert_allclose(found.get("d", d), d, atol=0.06)


@pytest.mark.parametrize("name", ["armax", "output_error", "box_jenkins"])
def test_the_defaults_find_the_gain_and_keep_their_filters_stable(name):
    misses = []
    for seed in range(100, 130):
        plant = {"hold": 4 + seed % 20, "time_constant": 3 + seed % 17, "dead_time": seed % 3}
        estimator = Estimator(name)
        estimator.update(*record(4000, seed, noise=0.01 * 3 ** (seed % 4), **plant))
        (found,) = estimator.status()
        misses.append(abs(sum(found["b"][0]) / sum(found["a"]) / 2 - 1))
        filters = [found.get(key, [1]) for key in ("cd" if name == "armax" else "acd")]
        assert all(np.abs(np.roots(one)).max(initial=0) < 1 for one in filters)
    assert np.quantile(misses, 0.9) < 0.05


def test_the_set_point_is_the_instrument_in_closed_loop():
    rng, gains = np.random.default_rng(0), []
    sp = steps(rng, 30_000, 40)
    u, y = control_loop(
        rng, sp, time_constant=5, dead_time=0, ti=5, load=drift(rng, len(sp), 1, 30)
    )
    for column in (2, -1):
        pool = make_pool(
            method_named("instrumental", lags=1, output_lags=1, forgetting=1), Shape(1, 1), 1
        )
        pool.wiring(0).columns.setpoint = column
        pool.update(np.zeros(len(u), np.int64), np.c_[u, y, sp], np.zeros(len(u), np.bool_))
        (found,) = pool.statuses(0)
        gains.append(found["b"][0][0] / sum(found["a"]))
    assert abs(gains[0] - 2) < 0.1 < 0.3 < abs(gains[1] - 2)


@given(st.lists(st.floats(-2, 2), max_size=6))
def test_the_stability_test_agrees_with_the_roots(polynomial):
    largest = np.abs(np.roots([1, *polynomial])).max(initial=0)
    if abs(largest - 0.9) > 1e-3:
        assert is_stable(np.array(polynomial), 0.9, np.zeros(6)) == (largest < 0.9)


def test_preprocessing_removes_a_trend_and_the_bias_of_sensor_noise():
    u, y = record(6000, noise=0.3, hold=20)
    short = {"lags": 1, "forgetting": 1}
    assert described("rls", u, y, **short).time_constant < 4
    assert described("rls", u, y, **short, filter=0.1).time_constant == pytest.approx(5, rel=0.1)
    u, y = record(6000, hold=20)
    y += np.arange(6000) / 200
    assert described("rls", u, y, **short).time_constant > 10
    assert described("rls", u, y, **short, detrend=100).gain == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize("name", ["rls", "armax"])
def test_a_preprocessed_model_predicts_and_forecasts_the_raw_output(name):
    (u, y), estimator = record(3000), Estimator(name, filter=0.3, detrend=500)
    assert error_to_holding(estimator.update(u[:2900], y[:2900]).predicted, y[:2900], 500) < 0.2
    assert_allclose(estimator.forecast(u[2900:])[0, :, 0], y[2900:], atol=0.08)


def test_a_biased_method_is_not_trusted_and_is_told_what_the_data_support():
    u, y = record(4000, noise=0.3, time_constant=20)
    biased, sound = described("rls", u, y, evidence=4096), described("output_error", u, y)
    assert (biased.code, biased.gain_trusted) == ("disagrees", False)
    assert biased.gain < 1.8 and ("gain 2" in biased.reason or "gain 1.9" in biased.reason)
    assert sound.trusted and sound.gain_low < 2 < sound.gain_high


@pytest.mark.parametrize("name", ["rls", "armax", "impulse"])
def test_feedback_alone_is_never_trusted(name):
    rng = np.random.default_rng(0)
    found = described(name, *control_loop(rng, np.zeros(3000), load=drift(rng, 3000, 0.5, 40)))
    assert (found.code, found.gain) == ("feedback_only", None)


def test_a_ramp_is_described_as_one():
    u = steps(np.random.default_rng(1), 3000, 30)
    y = 0.05 * np.cumsum(lag(u, 1, 3)) + 0.002 * np.random.default_rng(2).normal(size=3000)
    found = described("armax", u, y)
    assert found.integrating and found.trusted and found.slope == pytest.approx(0.05, rel=0.05)


def test_the_longest_evidence_can_be_judged_without_noise():
    assert described("rls", *record(9000, noise=0, hold=200), evidence=8192).trusted
    with pytest.raises(ValueError, match="evidence"):
        Estimator("rls", evidence=8193)


def test_quiet_rows_do_not_displace_the_evidence():
    u = np.r_[record(500)[0], np.zeros(20_000)]
    assert described("rls", u, lag(u) + 0.01 * np.random.default_rng(0).normal(size=len(u))).trusted


def started_late(seed, rows):
    """A quick plant, met in mid-transient."""
    u, y = record(rows + 100, seed, noise=0.03, hold=3, time_constant=3 + seed % 9, dead_time=2)
    return u[100:], y[100:]


@pytest.mark.parametrize("name", ["armax", "output_error", "box_jenkins"])
def test_the_first_predictions_are_never_far_worse_than_holding(name):
    for u, y in (started_late(seed, 100) for seed in range(100)):
        assert error_to_holding(Estimator(name).update(u, y).predicted, y, 10) < 1.5


def test_box_jenkins_seldom_starts_into_a_false_minimum():
    errors = []
    for seed in range(200):
        rng = np.random.default_rng(seed)
        u = np.sign(steps(rng, 600, 3))
        y = lag(lag(u, 1, 3 + seed % 4, 1), 1, 2) + drift(rng, 600, 0.1, 20)
        u, y = u[100:], (y + 0.01 * rng.normal(size=600))[100:]
        errors.append(error_to_holding(Estimator("box_jenkins").update(u, y).predicted, y, 200))
    assert np.quantile(errors, 0.97) < 0.5


@pytest.mark.parametrize("name", ["rls", "armax"])
def test_a_restart_in_mid_transient_keeps_the_trends(name):
    (u, y), estimator = record(4000, hold=15), Estimator(name, detrend=500)
    estimator.update(u[:3000], y[:3000])
    for start in range(3000, 3800, 100):
        run = estimator.simulate(u[start : start + 100], y[start : start + 10])
        assert rms(run[:, 0] - y[start : start + 100]) < 0.1 * y.std()


@pytest.mark.parametrize("delay", [126, 200])
def test_a_long_delay_is_not_taken_for_no_response(delay):
    u, y = record(4000, hold=60, time_constant=20, dead_time=delay)
    found = described("armax", u, y, delay=delay)
    assert found.gain == pytest.approx(2, rel=0.05)
    assert found.dead_time == pytest.approx(delay, abs=2)


def test_rounding_is_not_reported_as_a_gain():
    for seed in range(6):
        rng = np.random.default_rng(seed)
        u = rng.choice([3.0, 6.0], 1000)  # The kernel has no samples between the two levels.
        gain = described("kernel", u, lag(u - 4.5, 1) + 0.02 * rng.normal(size=1000)).gain
        assert gain is None or abs(gain) > 1e-6


@pytest.mark.parametrize(
    "options",
    [
        {"output_limits": (3, -3)},
        {"output_limits": (0, 1), "detrend": 100},
        {"output_limits": (0, 1), "filter": 0.5},
        {"lags": object()},
    ],
)
def test_options_that_cannot_work_are_refused(options):
    with pytest.raises(ValueError, match=r"output_limits|an option"):
        Estimator("rls", **options)


def test_arguments_that_cannot_work_are_refused():
    estimator = Estimator("rls", inverse=True)
    for period in (0, -1, np.nan):
        with pytest.raises(ValueError, match="period"):
            estimator.describe(period)
    for wanted in ([], [1, 2]):
        with pytest.raises(ValueError, match="one row"):
            estimator.input_for(wanted)


def test_state_of_the_same_size_but_another_meaning_is_refused():
    saved = Estimator("rls", lags=2, output_lags=3, delay=2).save()
    Estimator("rls", lags=2, output_lags=3, delay=2, forgetting=1).restore(saved)
    for other in (
        Estimator("rls", lags=3, output_lags=2, delay=1),
        Estimator("rls", lags=2, output_lags=3, delay=2, feedthrough=True),
    ):
        with pytest.raises(ValueError, match="another estimator"):
            other.restore(saved)
