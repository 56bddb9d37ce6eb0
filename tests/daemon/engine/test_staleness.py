"""What a model may claim while one of its signals is stale, or only looks so."""

import time

import numpy as np
import pytest
from known_plants import record

from duhamel.adapters.readings import Readings, Step
from duhamel.adapters.results import Advice, Condition
from duhamel.adapters.stamps import SECOND
from duhamel.daemon.config.types import Input, Model, Output
from duhamel.daemon.engine.engine import Engine
from duhamel.daemon.engine.staleness import with_staleness
from duhamel.daemon.history.columns import signal_column
from duhamel.daemon.history.rows import RowBuffers, believable
from duhamel.daemon.view.summaries import summarise
from duhamel.estimators.online import ends_in_fault_code

U, Y = record(600, dead_time=2)


class Plant:
    def __init__(self, outputs="y"):
        model = Model(SECOND, {"u": Input("u")}, {name: Output(name) for name in outputs})
        self.engine = Engine({"m": model})
        self.buffers = RowBuffers([model], 10_000)
        self.now = time.time_ns() // SECOND * SECOND

    def run(self, *signals):
        """A signal that is None is not sent."""
        sent = {number: values for number, values in enumerate(signals) if values is not None}
        readings = Readings()
        for row in zip(*sent.values(), strict=True):
            self.now += SECOND
            readings.signals.extend(sent)
            readings.values.extend(row)
            readings.stamps.extend([self.now] * len(row))
            readings.end_message(self.now)
        for block in self.engine.run([Step(self.now, readings)]):
            assert not list(self.buffers.add(block))
        return self

    def troubles(self):
        return self.engine.standing(0).troubles

    def trust(self):
        outputs = with_staleness(self.engine.report(0), self.troubles()).outputs.values()
        return [(one.inputs["u"].trusted, one.inputs["u"].gain_trusted) for one in outputs]

    def drawn_input(self):
        rows = believable(self.engine, 0, self.buffers.lines(0))
        return rows[signal_column(self.engine.models[0], "u")].tolist()


def test_trust_goes_with_a_dead_output_alone_and_comes_back_with_it():
    plant = Plant("yz").run(U[:500], Y[:500], Y[:500]).run(U[500:550], Y[500:550], None)
    assert plant.trust() == [(True, True), (False, False)]
    assert summarise(plant.engine.standing(0), plant.now / SECOND).trusted == 1
    assert plant.run(U[550:], Y[550:], Y[550:]).trust() == [(True, True)] * 2


@pytest.mark.parametrize(("state", "told"), [("healthy", None), ("fouled", "fouled")])
def test_a_dead_input_leaves_the_figures_and_a_fault_but_no_advice_or_health(state, told):
    plant = Plant().run(U[:500], Y[:500]).run(None, Y[500:])
    report = plant.engine.report(0)
    report.diagnosis = Condition(state, 0.9, 0.0, {}, {}, None)
    report.advice = Advice("y", None, {"u": 1.0})
    assert report.outputs["y"].tuning
    output = with_staleness(report, plant.troubles()).outputs["y"]
    channel = output.inputs["u"]
    assert (channel.trusted, channel.code, output.tuning) == (False, "signal_stale", None)
    assert "u has stopped arriving" in channel.reason
    assert channel.gain == pytest.approx(2, rel=0.03)
    assert (report.diagnosis.state, report.advice.inputs) == (told, None)


SWITCH = 32767.0 * (np.arange(120) // 30 % 2)
FAILING = np.r_[U[:90], [32767.0] * 30]


@pytest.mark.parametrize(("u", "is_fault"), [(SWITCH, False), (FAILING, True)])
def test_the_chart_the_log_and_the_check_agree_on_a_full_scale(u, is_fault):
    y = np.r_[-9999, Y[1:120]]  # Another signal's code has no bearing on it.
    plant = Plant().run(u, y)
    assert [one.cause for one in plant.troubles()] == ["fault_code"] * is_fault
    assert np.isnan(plant.drawn_input()[-1]) == is_fault
    assert ends_in_fault_code(u, is_input=True) == is_fault
