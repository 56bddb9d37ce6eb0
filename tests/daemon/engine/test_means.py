"""Rows that are means give the dead time of the readings that they are made of."""

import numpy as np
import pytest
from grid_bench import SECOND, U, Y, model, readings_of
from known_plants import control_loop, drift, lag, steps

from duhamel.adapters.readings import Step
from duhamel.daemon.engine.engine import Engine

GAIN, TIME_CONSTANT, DEAD_TIME = 0.8, 60, 10
SECONDS = 12_000


def record(kind):
    rng = np.random.default_rng(0)
    started = np.arange(SECONDS) > 200  # The plant begins at rest.
    if kind == "closed loop":
        setpoint = 3 * steps(rng, SECONDS, 200) * started
        load = drift(rng, SECONDS, 0.1, 200)
        return control_loop(rng, setpoint, GAIN, TIME_CONSTANT, DEAD_TIME, 1.8, 60, load=load)
    u = (
        3 * steps(rng, SECONDS, 180)
        if kind == "stepped"
        else lag(drift(rng, SECONDS, 3, 60), 1, 15)
    )
    u *= started
    return u, lag(u, GAIN, TIME_CONSTANT, DEAD_TIME) + 0.04 * rng.normal(size=SECONDS)


def assert_right(plant, u, y, input_times, output_times, live=False):
    messages = [(t, t, {U: u[t]}) for t in input_times] + [(t, t, {Y: y[t]}) for t in output_times]
    messages.sort(key=lambda message: message[0])
    engine = Engine({"m": plant})
    if live:
        engine.run([Step(one[0] * SECOND, readings_of([one])) for one in messages])
    else:
        engine.run([Step(0, readings_of(messages))])
    for rows in engine.grid.flush():
        list(engine.learn(rows))
    engine.conclude(0)
    channel = engine.report(0).outputs["y"].inputs["u"]
    assert channel.trusted
    assert channel.gain == pytest.approx(GAIN, rel=0.04)
    # A quarter of the half period by which means over the same readings are off.
    assert channel.dead_time == pytest.approx(DEAD_TIME, abs=max(plant.period / SECOND / 8, 0.4))


@pytest.mark.parametrize("kind", ["stepped", "smooth", "closed loop"])
@pytest.mark.parametrize("period", [2, 2.5, 10, 24])
def test_of_inputs_and_outputs(kind, period):
    assert_right(model(period, estimator="auto"), *record(kind), range(SECONDS), range(SECONDS))


def test_live():
    plant = model(10, estimator="auto")
    assert_right(plant, *record("closed loop"), range(SECONDS), range(SECONDS), live=True)


@pytest.mark.parametrize("kind", ["stepped", "closed loop"])
@pytest.mark.parametrize("offset", [0, 4, 7])
def test_of_the_input_alone(kind, offset):
    measured = range(offset, SECONDS, 10)
    assert_right(model(10, estimator="auto"), *record(kind), range(SECONDS), measured)


@pytest.mark.parametrize("offset", [0, 4, 7])
def test_of_the_output_alone(offset):
    u = np.roll(np.repeat(record("smooth")[0][::10], 10), offset)
    y = lag(u, GAIN, TIME_CONSTANT, DEAD_TIME) + np.random.default_rng(1).normal(0, 0.04, SECONDS)
    assert_right(model(10, estimator="auto"), u, y, range(offset, SECONDS, 10), range(SECONDS))


@pytest.mark.parametrize("hold", [True, None])
def test_beside_an_input_that_is_sent_only_when_it_changes(hold):
    u, y = record("stepped")
    changes = np.flatnonzero(np.diff(u, prepend=np.inf)).tolist()
    assert_right(model(10, hold, estimator="auto"), u, y, changes, range(SECONDS), live=True)
