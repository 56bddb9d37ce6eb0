"""An analysis's periodic work goes by rows alone."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from duhamel.adapters.stamps import SECOND
from duhamel.daemon.config.types import Input, Model, Output
from duhamel.daemon.engine import engine as engines
from duhamel.daemon.engine.analyses.analysis import Analysis
from duhamel.daemon.engine.grid import Rows
from duhamel.daemon.engine.timetable import FIRST_ROW
from duhamel.estimators.online import Job
from duhamel.estimators.options import method_named


class Counting(Analysis):
    """Notes at which of a model's rows each job was frozen, and at which it was applied."""

    prefix = "counting."

    def __init__(self, fleet, earlier):
        super().__init__(fleet, earlier)
        self.rows = np.zeros(len(fleet.models), int)
        self.jobs = [[] for _ in fleet.models]
        for old, new in fleet.heirs.items():
            self.rows[new] = earlier.rows[old]
            self.jobs[new] = earlier.jobs[old]

    @staticmethod
    def is_wanted(model):
        return True

    @staticmethod
    def jobs_in(model):
        return 3

    def see(self, batch, events):
        np.add.at(self.rows, batch.rows.models, 1)
        return batch.block

    def freeze(self, m):
        frozen = int(self.rows[m])
        return Job(lambda: frozen, lambda at: self.jobs[m].append((at, int(self.rows[m]))))

    def pause(self, m):
        return 25

    def report(self, m, report):
        report.advice = self.jobs[m]


def engine_of(count, worker=None, earlier=None):
    model = Model(SECOND, {"u": Input("u")}, {"y": Output("y")}, method_named("rls"))
    models = {f"m{m}": model for m in range(count)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engines, "ANALYSES", (Counting,))
        return engines.Engine(models, worker, earlier, earlier.names if earlier else ())


def jobs_of(models, cuts=(), count=3, worker=None, edit_at_cuts=False):
    engine = engine_of(count, worker)
    numbers = np.array([np.count_nonzero(models[:r] == m) for r, m in enumerate(models)])
    never = np.zeros(len(models), bool)
    rows = Rows(models, numbers, never, 0 * numbers, never, np.ones((len(models), 2)))
    for part in np.split(np.arange(len(models)), sorted(cuts)):
        list(engine.learn(rows.part(part)))
        if edit_at_cuts:
            engine = engine_of(len(engine.names) + 1, worker, engine)
    return [engine.report(m).advice for m in range(count)]


MIXED = np.random.default_rng(0).choice(3, 450, p=[0.5, 0.3, 0.2])


@given(st.lists(st.integers(0, len(MIXED)), max_size=8))
def test_batches_and_a_worker_change_nothing(cuts):
    with ThreadPoolExecutor(1) as worker:
        assert jobs_of(MIXED, cuts, worker=worker) == jobs_of(MIXED)


def test_models_take_turns():
    jobs = jobs_of(np.tile([0, 1], 100), count=2)
    assert jobs[0] == [(FIRST_ROW, FIRST_ROW + 3), (FIRST_ROW + 25, FIRST_ROW + 28)]
    assert jobs[1] == [(FIRST_ROW + 3, FIRST_ROW + 6), (FIRST_ROW + 28, FIRST_ROW + 31)]


def test_in_a_large_fleet_each_waits_for_the_others():
    first, second = jobs_of(np.zeros(400, int), count=100)[0]
    assert second[0] - first[0] == 300


def test_edits_do_not_put_off_an_unchanged_model():
    (jobs,) = jobs_of(np.zeros(100, int), cuts=(30, 55, 80), count=1, edit_at_cuts=True)
    assert jobs == [(FIRST_ROW, FIRST_ROW + 3), (FIRST_ROW + 25, FIRST_ROW + 28)]


def test_work_that_an_edit_interrupts_is_frozen_again():
    (jobs,) = jobs_of(np.zeros(70, int), cuts=(FIRST_ROW + 1,), count=1, edit_at_cuts=True)
    assert jobs == [(FIRST_ROW + 2, FIRST_ROW + 5)]
