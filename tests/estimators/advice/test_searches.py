"""The ask-and-tell searches, on the functions of their textbooks."""

import doctest

import numpy as np
import pytest
from known_plants import rms

from duhamel.estimators import advice
from duhamel.estimators.advice import searches

SURFACES = [
    (lambda x: 0.5 * abs(x[0] + x[1]) + abs(x[0] - x[1]), (0, 0)),
    (lambda x: (abs(x[0] - 1) + 1) * (abs(x[1] - 2) + 1), (1, 2)),
    (lambda x: x[0] ** 2 + x[1] ** 2 + x[0] * x[1], (0, 0)),
    (lambda x: abs(x[0]) + abs(x[1]) + 0.5 * x[0] * x[1], (0, 0)),
]


def test_the_docstring_example():
    assert doctest.testmod(searches, extraglobs=vars(advice)) == (0, 3)


@pytest.mark.parametrize("sign", [1, -1])
def test_robbins_monro_finds_a_root_through_noise(sign):
    def error(seed, gain):
        noise = iter(np.random.default_rng(seed).normal(0, 0.5, 10_000))
        search = advice.robbins_monro(0, target=sign, gain=sign * gain, bounds=(-5, 5))
        return search.run(lambda x: sign * (1 + 2 * np.tanh(x - 1)) + next(noise)) - 1

    assert max(abs(error(seed, 1)) for seed in range(10)) < 0.015
    assert abs(error(0, 0.1)) == pytest.approx(0.17, abs=0.05)


@pytest.mark.parametrize("sign", [1, -1])
def test_kiefer_wolfowitz_finds_an_extremum_through_noise(sign):
    def error(rng):
        search = advice.kiefer_wolfowitz(0, gain=sign * 0.5)
        return search.run(lambda x: sign * (x[0] - 2) ** 2 + rng.normal(0, 0.1)) - 2

    assert rms([error(np.random.default_rng(seed)) for seed in range(3)]) < 0.02


def test_a_noisy_search_keeps_within_its_bounds():
    tried = []
    best = advice.kiefer_wolfowitz([0, 0], bounds=(-1, 1)).run(
        lambda x: tried.append(x) or (x[0] - 2) ** 2 + x[1] ** 2, 400
    )
    assert np.abs(tried).max() <= 1 and best == pytest.approx([1, 0], abs=0.01)


@pytest.mark.parametrize(
    ("function", "high", "answer", "counts"),
    [
        (lambda x: x**2 + 16 / x, 5, 2, (34, 24)),
        (lambda x: 2 * x**2 + 16 / x, 5, 4 ** (1 / 3), (34, 24)),
        (lambda x: x + 1 / x, 3, 1, (32, 22)),
        (lambda x: x + 4 / x, 4, 2, (32, 23)),
        (lambda x: (x - 2) ** 2, 4, 2, (32, 23)),
        (lambda x: abs(x - 2), 4, 2, (32, 23)),
    ],
)
def test_searches_along_a_line(function, high, answer, counts):
    for start, count in zip((advice.dichotomy, advice.golden_section), counts, strict=True):
        search = start(1, high)
        assert search.run(function) == pytest.approx(answer, abs=1e-4)
        assert search.done and search.evaluations == count


@pytest.mark.parametrize(("function", "answer"), SURFACES)
@pytest.mark.parametrize(
    "start", [advice.simplex, advice.planned_steps, lambda x: advice.planned_steps(x, order=2)]
)
def test_searches_on_a_surface(start, function, answer):
    search = start((1.5, -0.7))
    assert search.run(function) == pytest.approx(answer, abs=1e-3)
    assert search.done and search.evaluations < 1.5 * (76 if start is advice.simplex else 533)
    for first in np.random.default_rng(0).uniform(-1.5, 1.5, (30, 2)):
        assert start(first).run(function) == pytest.approx(answer, abs=1e-3)


@pytest.mark.parametrize(("size", "points"), [(2, 9), (3, 15)])
def test_newton_solves_a_quadratic_from_one_plan(size, points):
    search = advice.planned_steps(np.arange(size) + 0.5, order=2)
    assert search.run(lambda x: x @ x + x[0] * x[1], points + 1) == pytest.approx(0, abs=1e-9)


def test_a_search_that_runs_away_ends_at_its_cap():
    search = advice.simplex((3, -3))
    assert np.abs(search.run(SURFACES[3][0], 200)).max() > 20 and not search.done


def test_asking_twice_gives_one_point_and_a_missing_value_loses_nothing():
    search = advice.simplex((1, 2))
    search.ask()[:] = 0
    with pytest.raises(ValueError, match="number"):
        search.tell(np.nan)
    assert (search.ask().tolist(), search.evaluations) == ([1, 2], 0)
    with pytest.raises(ValueError, match="stop short"):
        advice.robbins_monro(0, 1, power=2)
