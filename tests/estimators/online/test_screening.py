"""Faults of sensors and signals that must not outlast themselves."""

import copy

import numpy as np
import pytest
from known_plants import error_to_holding, lag, record

from duhamel.estimators import Estimator


def figures(u, y):
    plant = Estimator("rls", forgetting=np.float64(0.999))
    plant.update(u, y)
    (channel,) = plant.describe()[0]
    return channel.gain, channel.time_constant


@pytest.mark.parametrize(
    ("rows", "value"), [(0, 850), (0, 0), (slice(500, 505), 0), (slice(500, 700), 850)]
)
def test_a_wrong_first_reading_or_a_dropout_leaves_no_trace(rows, value):
    u, y = record(3000, noise=0.002)
    y += 80
    y[rows] = value
    assert figures(u, y) == pytest.approx((2, 5), rel=0.03)


def test_learning_goes_on_after_a_shutdown_has_widened_the_range():
    u, _ = record(20_000, hold=1.01)
    u[500:502] = -200
    y = lag(u * np.where(np.arange(20_000) < 5000, 2, 1), 1)
    assert figures(u, y) == pytest.approx((1, 5), rel=0.03)


def test_a_copy_saves_its_own_state():
    twin = copy.deepcopy(Estimator("rls"))
    twin.update(*record(50))
    assert twin.save()["row.number"] == [50]


def assert_right(name, u, y, gain=2):
    plant = Estimator(name)
    predicted = plant.update(u, y).predicted[:, 0]
    (channel,) = plant.describe()[0]
    assert channel.trusted
    assert (channel.gain, channel.time_constant) == pytest.approx((gain, 5), rel=0.03)
    assert error_to_holding(predicted, y, len(y) - 300) < 0.3


both = pytest.mark.parametrize("name", ["auto", "rls"])


@both
@pytest.mark.parametrize("signals", [0, 1, [0, 1]])
@pytest.mark.parametrize(("rows", "value"), [(1, 2.1e9), (3, -1e25), (5, 850), (60, 0)])
def test_wrong_first_readings_are_taken_back(name, signals, rows, value):
    table = 80 + np.array(record(noise=0.002))
    table[signals, :rows] = value
    assert_right(name, *table)


@both
def test_an_input_far_from_its_first_readings_keeps_its_digits(name):
    u, y = record(noise=0.002)
    u += 1e7
    u[:20] = 0
    assert_right(name, u, y)


@both
@pytest.mark.parametrize("signal", [0, 1])
@pytest.mark.parametrize("code", [0, 850, 8.8e7])
def test_a_sensors_own_code_for_a_few_rows_is_not_learnt(name, signal, code):
    table = 200 + np.array(record(noise=0.002))
    for start, rows in (20, 4), (700, 3), (900, 12), (1100, 5):
        table[signal, start : start + rows] = code
    assert_right(name, *table)


@both
@pytest.mark.parametrize(("first", "other"), [(0, 32767), (65535, 0), (-32768, 32767)])
def test_an_input_that_switches_its_full_scale_is_believed(name, first, other):
    on = np.cumsum(np.random.default_rng(1).random(1500) < 0.05) % 2
    y = lag(on) + 0.001 * np.random.default_rng(0).normal(size=len(on))
    assert_right(name, np.where(on, other, first), y, gain=2 / (other - first))


@both
def test_a_code_on_every_signal_at_once_is_no_step(name):
    table = 200 + np.array(record(noise=0.002))
    table[:, 900:908] = 0
    assert_right(name, *table)


def test_a_spell_of_garbage_does_not_cost_a_grown_model():
    u, y = record(1030, noise=0.002)
    u[1000:1020] += 1e9
    plant = Estimator()
    plant.update(u, y)
    (channel,) = plant.describe()[0]
    assert channel.trusted and channel.gain == pytest.approx(2, rel=0.03)


@both
def test_a_large_step_that_the_output_answers_is_kept(name):
    rng = np.random.default_rng(0)
    u = 50.0 * (np.arange(400) >= 150) + 0.01 * rng.normal(size=400)
    plant = Estimator(name)
    plant.update(u, lag(u) + 0.01 * rng.normal(size=400))
    assert plant.describe()[0][0].gain == pytest.approx(2, rel=0.01)


def test_the_only_step_outlasts_an_absurd_first_reading():
    u = 50 + 5.0 * (np.arange(400) >= 100)
    y = lag(u - 50, 2, 20, 3) + 0.02 * np.random.default_rng(0).normal(size=400)
    u[0] = 2.1e9
    plant = Estimator()
    plant.update(u, y)
    (channel,) = plant.describe()[0]
    assert (channel.gain, channel.dead_time) == pytest.approx((2, 3), rel=0.1)
