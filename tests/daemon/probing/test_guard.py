"""The reasons to stop a probe that need no broker."""

import itertools
import math
from functools import partial

import numpy as np
import pytest

from duhamel.adapters.stamps import SECOND
from duhamel.daemon.config.types import Input, Mode, Model, Output, Probe
from duhamel.daemon.probing.guard import Guard
from duhamel.estimators.identification.response import Channel
from duhamel.estimators.online import Shape
from duhamel.estimators.options import method_named
from duhamel.estimators.pools import make_pool


class Unit:
    def __init__(self):
        probe = Probe(amplitude=1, longest=200 * SECOND, band={"y": (-5, 5)})
        inputs = {"u": Input(topic="u", probe=probe)}
        outputs = {"y": Output(topic="y", mode=Mode(topic="mode"))}
        model = Model(period=SECOND, inputs=inputs, outputs=outputs)
        self.pool = make_pool(method_named("rls"), Shape(1, 1), 1)
        self.guard = Guard(model, "u", lambda: [[Channel()]], partial(self.pool.fault_codes, 0))
        self.now = 10_000 * SECOND
        self.noise = itertools.cycle([0.1, -0.1])

    def run(self, rows=1, u=0.0, y=None, mode=1):
        for _ in range(rows):
            self.now += SECOND
            row = np.array([u, next(self.noise) if y is None else y, mode], float)
            self.pool.update(np.zeros(1, np.int64), row[None], np.zeros(1, np.bool_))
            self.guard.see(self.now, row)
            self.guard.tick(self.now)
        return self

    def start(self):
        self.guard.start(self.now)
        return self

    def is_off(self, cause):
        return self.guard.bias == 0 and cause in (self.guard.reason or "")


def test_it_needs_a_measurement_within_the_band_to_start():
    assert Unit().run(y=math.nan).start().is_off("stale")
    assert Unit().run(y=9).run(y=math.nan).start().is_off("outside its band")
    assert Unit().run().run(y=math.nan).start().run().guard.bias


@pytest.mark.parametrize(("first", "then"), [(0, 1), (1, 0)])
def test_a_change_of_mode_stops_it(first, then):
    unit = Unit().run(mode=first).start().run(5, mode=first)
    assert unit.guard.bias and unit.run(mode=then).is_off("mode")


def test_a_fault_code_is_a_missing_input():
    assert Unit().run().start().run(3, u=-9999).is_off("u is stale")


def test_an_input_that_really_uses_its_full_scale_is_no_fault_code():
    assert Unit().run(20).start().run(10, u=32767).guard.bias
    assert Unit().run(10, u=40).run(10, u=41).start().run(3, u=32767).is_off("u is stale")


def test_a_row_that_waited_for_its_inputs_is_as_fresh_as_they_are():
    unit = Unit().run().start()
    unit.guard.see(unit.now + SECOND, np.array([0, 0.2, 1.0]), reach=SECOND)
    unit.guard.tick(unit.now + 6 * SECOND)
    assert unit.guard.bias
    unit.guard.tick(unit.now + 7 * SECOND)
    assert unit.is_off("stale")


def test_rows_that_never_came_are_missing():
    unit = Unit().run().start().run()
    unit.now += 3 * SECOND
    assert unit.run().is_off("stale")


def test_a_frozen_output_stops_it_and_a_coarse_one_does_not():
    assert Unit().run(100).start().run(31, y=0.3).is_off("y has frozen")
    coarse = Unit()
    for _ in range(20):
        coarse.run(5).run(20, y=0)
    assert coarse.start().run(100, y=0).guard.bias


def test_a_clock_that_is_set_back_does_not_prolong_it():
    unit = Unit().run().start().run(100)
    unit.now -= 3600 * SECOND
    assert unit.run(110).is_off("longest")


def test_a_batch_is_as_fresh_as_its_newest_row():
    unit = Unit().run().start()
    for row in range(1, 9):
        unit.guard.see(unit.now + row * SECOND, np.array([0, next(unit.noise), 1.0]))
    unit.guard.tick(unit.now + 8 * SECOND)
    assert unit.guard.bias
    unit.guard.tick(unit.now + 13 * SECOND)
    assert unit.is_off("stale")
