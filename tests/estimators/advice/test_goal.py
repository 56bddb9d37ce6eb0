import numpy as np
import pytest
from known_plants import lag, steps

from duhamel.estimators.advice.goal import Aim, Unsupported, recommend
from duhamel.estimators.identification.record import Excerpt

ROWS = 4000


def scene(noise=0.02):
    rng = np.random.default_rng(0)
    u, v = np.clip([steps(rng, ROWS, 40), steps(rng, ROWS, 40)], -1.5, 1.5)
    u[-300:] = v[-300:] = 0
    return u, v, noise * rng.normal(size=ROWS)


def advised(y, *inputs, sign=0, target=0.0):
    """The first input may be set."""
    record = Excerpt(np.array([y, 0 * y, *inputs], np.float32), np.arange(ROWS, dtype="u4"), 1)
    bounds = np.array([[-3, 3], *[[np.nan] * 2] * (len(inputs) - 1)])
    return recommend(record, np.zeros(1 + len(inputs)), Aim(sign, target, bounds)).inputs[0]


def test_a_weak_input_beside_a_strong_load_reaches_the_target():
    u, v, noise = scene(0.001)
    assert advised(lag(0.02 * u + v) + noise, u, v, target=0.04) == pytest.approx(1, abs=0.1)


def test_a_target_allows_for_a_load_that_has_just_stepped():
    u, _, noise = scene()
    y = lag(u) + noise + (np.arange(ROWS) > ROWS - 100)
    assert advised(y, u, target=2) == pytest.approx(0.5, abs=0.03)


def test_a_target_allows_for_a_drift_between_sparse_measurements():
    u, _, noise = scene()
    y = np.where(np.arange(ROWS) % 20, np.nan, lag(u) + noise + np.linspace(0, 2, ROWS))
    assert advised(y, u, target=3) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("kind", ["two trends", "inputs that move together", "a ramp"])
def test_no_optimum_is_advised_from(kind):
    (u, v, noise), trend = scene(), np.linspace(-1, 1, ROWS)
    signals = {
        "two trends": (3 * trend + noise, trend + 1e-3 * v),
        "inputs that move together": (lag(u) + noise, u + 1e-4 * v, u),
        "a ramp": (0.01 * np.cumsum(u**2) + noise, u),
    }
    with pytest.raises(Unsupported):
        advised(*signals[kind], sign=-1)
