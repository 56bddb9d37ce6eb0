import numpy as np
import pytest
from known_plants import drift, lag, steps

from duhamel.adapters.readings import Readings, Step
from duhamel.adapters.stamps import SECOND
from duhamel.daemon.config.types import Goal, Input, Model, Output
from duhamel.daemon.engine.engine import Engine

ROUND = 1500  # Rows between one piece of advice and the next.


def hill(a, b):
    return 80 * np.exp(-(((a - 62) / 25) ** 2) - ((b - 0.3 * a - 15) / 30) ** 2)


def advice_after(engine, rows, first):
    readings = Readings()
    for tick, row in enumerate(rows[first:].tolist(), first):
        for signal, value in enumerate(row):
            readings.signals.append(signal)
            readings.stamps.append(tick * SECOND)
            readings.values.append(value)
        readings.end_message(tick * SECOND)
    engine.run([Step((len(rows) - 1) * SECOND, readings)])
    engine.conclude(0)
    report = engine.report(0)
    assert report.samples == len(rows)
    return report.advice


@pytest.mark.parametrize("seed", range(2))
def test_following_the_advice_reaches_the_optimum(seed):
    rng, inputs, level = np.random.default_rng(seed), np.empty((0, 2)), np.array([40.0, 20.0])
    loads = drift(rng, 12_000, 0.4, 60) + 0.2 * rng.normal(size=12_000)
    goal = Goal(seek="maximum", bounds={"a": (20, 90), "b": (5, 60)})
    model = Model(SECOND, {"a": Input("a"), "b": Input("b")}, {"y": Output("y")}, goal=goal)
    engine = Engine({"hill": model}, least_pause=ROUND)
    for first in range(0, 7 * ROUND, ROUND):
        moves = np.clip([steps(rng, ROUND, 50), steps(rng, ROUND, 50)], -2, 2).T
        inputs = np.r_[inputs, level + 2 * moves]
        a, b = inputs.T
        y = hill(*inputs[0]) + lag(hill(a, b) - hill(*inputs[0]), 1, 12, 4) + loads[: len(a)]
        advice = advice_after(engine, np.c_[a, b, y], first)
        if advice.inputs:
            level, expected = np.array(list(advice.inputs.values())), advice.expected
            assert advice.distance == pytest.approx(
                (np.abs(inputs - level) / np.ptp(inputs, axis=0)).max(1).min(), abs=0.15
            )
    assert hill(*level) > 0.98 * 80
    assert expected == pytest.approx(hill(*level), rel=0.03)
