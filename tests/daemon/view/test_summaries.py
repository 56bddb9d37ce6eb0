import numpy as np
import pytest
from known_plants import record

from duhamel.adapters.readings import Readings, Step
from duhamel.adapters.stamps import SECOND
from duhamel.daemon.config.types import Input, Model, Output
from duhamel.daemon.engine.engine import Engine
from duhamel.daemon.view.summaries import summarise
from duhamel.estimators.options import method_named


@pytest.mark.parametrize("estimator", ["auto", "rls"])
def test_the_fleet_gives_the_reason_that_the_model_gives_at_every_moment(estimator):
    model = Model(SECOND, {"u": Input("u")}, {"y": Output("y")}, method_named(estimator))
    engine = Engine({"m": model})
    u, y = record(900)
    still = np.random.default_rng(0).normal(0, 0.01, 200)
    rows = np.column_stack([np.r_[np.zeros(200), u], np.r_[still, y]])
    codes = []
    for start in range(0, len(rows), 25):
        readings = Readings()
        for row in range(start, start + 25):
            readings.signals.extend([0, 1])
            readings.values.extend(rows[row])
            readings.stamps.extend([(1_700_000_000 + row) * SECOND] * 2)
            readings.end_message(readings.stamps[-1])
        engine.run([Step(start, readings)])
        codes.append(summarise(engine.standing(0), None).code)
        assert codes[-1] == engine.report(0).outputs["y"].inputs["u"].code
    assert {"warming_up", "input_still", None} <= set(codes)
