"""What a settled model is spared, and that it still notices what it must."""

import numpy as np
import pytest
from auto_bench import noisy
from known_plants import drift, lag, rms, steps
from numpy.testing import assert_array_equal

from duhamel.estimators.auto import auto_pool
from duhamel.estimators.online.interface import Shape
from duhamel.estimators.options import Auto
from duhamel.estimators.pools import make_pool

ROWS = 30_000


class Watched:
    """Notes, for every 100 rows, whether the rich members rest."""

    def __init__(self, u, y, horizon=0, pool=None):
        self.pool = pool or make_pool(Auto(), Shape(1, 1, horizon=horizon), 1)
        results, rests = [], []
        for rows in np.split(np.column_stack([u, y]), len(u) // 100):
            results.append(self.pool.update(np.zeros(100, np.int64), rows, np.zeros(100, bool)))
            rests.append(self.pool.save(0)["model.status.rests"][0])
        self.rests = np.array(rests)
        self.predicted = np.concatenate([one.predicted[:, 0] for one in results])
        self.forecasts = np.concatenate([one.forecasts[:, 0, 0] for one in results])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_settled_model_needs_few_reviews_and_predicts_down_to_the_noise(rng, monkeypatch):
    reviews, review = [], auto_pool.review
    monkeypatch.setattr(auto_pool, "review", lambda asked: reviews.append(1) or review(asked))
    u = steps(rng, ROWS, 40)
    y = noisy(rng, lag(u, 2, 10, 3))
    run = Watched(u, y)
    assert run.rests.mean() > 0.85 and len(reviews) <= 9
    assert rms((run.predicted - y)[2000:]) < 1.03 * 0.02


def test_a_change_recalls_the_members_at_once_and_is_announced(rng):
    u = steps(rng, 16_000, 40)
    y = noisy(rng, lag(u * np.where(np.arange(len(u)) < 12_000, 1, 0.6), 2, 10, 3))
    run = Watched(u, y)
    assert run.rests[119] and not run.rests[121]
    (change,) = run.pool.changes
    assert change.tick < 13_500 and change.new[0] == pytest.approx(1.2, rel=0.05)


def test_a_gain_that_creeps_is_followed_and_announced(rng):
    u = steps(rng, 50_000, 40)
    gains = np.interp(np.arange(len(u)), [15_000, 40_000], [1, 0.7])
    run = Watched(u, noisy(rng, lag(u * gains, 2, 10, 3) + drift(rng, len(u), 0.1, 50)))
    assert run.pool.changes and run.pool.changes[0].tick < 42_000
    assert run.pool.describe(0, 1.0)[0][0].gain == pytest.approx(1.4, rel=0.05)


def test_members_that_predict_better_than_the_model_never_rest(rng):
    u = steps(rng, 6000, 40)
    run = Watched(u, noisy(rng, lag(u, 2, 10, 3) + 0.1 * np.sin(np.arange(len(u)) / 3), 0.005))
    assert not run.rests.any()


def test_forecasts_stay_good_and_a_restart_changes_nothing_while_members_rest(rng):
    u = steps(rng, 6000, 400)
    y = noisy(rng, lag(u, 2, 10, 12))
    first = Watched(u[:4000], y[:4000], horizon=10)
    assert first.rests[-1]
    restarted = make_pool(Auto(), Shape(1, 1, horizon=10), 1)
    restarted.restore(0, first.pool.save(0))
    one, other = (Watched(u[4000:], y[4000:], pool=pool) for pool in (first.pool, restarted))
    assert_array_equal(one.forecasts, other.forecasts)
    assert rms(one.forecasts[:-10, -1] - y[4010:]) < 1.15 * 0.02


def test_models_that_fall_due_in_one_batch_fare_as_they_do_alone(rng):
    u = steps(rng, 700, 8)  # The same for all, so that their reviews come in the same rows.
    y = noisy(rng, lag(u, 2, 10, 3))
    alone = Watched(u, y).predicted
    rows = np.column_stack([u, y]).repeat(3, axis=0)
    pool = make_pool(Auto(), Shape(1, 1), 3)
    together = pool.update(np.tile(np.arange(3), len(u)), rows, np.zeros(len(rows), bool))
    assert_array_equal(together.predicted.reshape(-1, 3).T, [alone] * 3)
