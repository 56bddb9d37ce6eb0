"""A classical method's verdicts outlast a restart."""

import numpy as np
from known_plants import record
from numpy.testing import assert_array_equal

from duhamel.estimators.online import Shape, TrustedFigures
from duhamel.estimators.options import Rls
from duhamel.estimators.pools import make_pool


def reviewed_pool():
    """With the plant in slot 1."""
    pool = make_pool(Rls(), Shape(1, 1), 3)
    rows = np.column_stack(record(600, noise=0.001))
    pool.update(np.ones(len(rows), np.int64), rows, np.zeros(len(rows), bool))
    pool.review(1).run()
    assert pool.describe(1, 1.0)[0][0].trusted
    return pool


def test_verdicts_and_figures_are_restored_with_no_review(monkeypatch):
    first, second = reviewed_pool(), make_pool(Rls(), Shape(1, 1), 1)
    monkeypatch.setattr(second, "review", None)
    second.restore(0, first.save(1))
    assert_array_equal(second.trusted_figures(), first.trusted_figures(slice(1, 2)))
    assert abs(TrustedFigures(*second.trusted_figures()[0, 0, 0]).gain - 2) < 0.05
    assert second.describe(0, 1.0) == first.describe(1, 1.0)
    assert second.taught_by(0) == first.taught_by(1)


def test_a_state_with_no_verdicts_is_reviewed_when_first_described(monkeypatch):
    first = reviewed_pool()
    second, third = (make_pool(Rls(), Shape(1, 1), 1) for _ in range(2))
    verdicts = ("known.", "standing.", "legend.doubts")
    second.restore(0, {k: v for k, v in first.save(1).items() if not k.startswith(verdicts)})
    third.restore(0, second.save(0))  # The review is still owed after another restart.
    assert third.describe(0, 1.0) == first.describe(1, 1.0)
    monkeypatch.setattr(third, "review", None)
    assert third.describe(0, 1.0) == first.describe(1, 1.0)
