"""Faults of sensors and signals that must not outlast themselves."""

import copy

import numpy as np
import pytest
from known_plants import lag, record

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
