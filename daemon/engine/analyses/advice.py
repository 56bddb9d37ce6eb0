"""Advises the inputs that would meet a model's goal."""

import math
from collections.abc import Mapping
from typing import Self

import msgspec
import numpy as np

from ....adapters.results import Advice, ModelReport, OutputReport
from ....estimators.advice import FEWEST, Aim, Unsupported, fit_surface, recommend
from ....estimators.core import Floats, Saved
from ....estimators.identification import MISLEADING, Excerpt
from ....estimators.online import Job
from ...config.types import Model
from .analysis import Analysis, Fleet

PAUSE = 50  # Rows between fits.
# Near an optimum no linear model fits, so only these doubts carry over from it.
DAMNING = (*MISLEADING, "no_data", "warming_up")
SIGNS = {"maximum": 1, "minimum": -1, None: 0}


class GoalAdvice(Analysis):
    """It saves nothing, since all follows from the rows that the estimator keeps."""

    prefix = "advice."

    def __init__(self, fleet: Fleet, earlier: Self | None) -> None:
        super().__init__(fleet, earlier)
        self._latest: dict[int, Advice | None] = {}  # None after a restore, until it is asked for.
        if earlier:
            heirs = fleet.heirs
            self._latest = {heirs[m]: one for m, one in earlier._latest.items() if m in heirs}

    @staticmethod
    def is_wanted(model: Model) -> bool:
        return model.goal is not None

    def compile(self) -> None:
        samples = np.random.default_rng(0).random((3, FEWEST), np.float32)
        fit_surface(Excerpt(samples, np.arange(FEWEST, dtype=np.uint32), 1))

    @staticmethod
    def jobs_in(model: Model) -> int:
        return len(model.inputs)

    def freeze(self, m: int) -> Job[Advice]:
        model = self.fleet.models[m]
        pool, slot = self.fleet.pools.place(m)
        record, origins = pool.record(slot, list(model.outputs).index(model.goal_output))
        return Job(
            lambda: _advise(model, record, origins),
            lambda advice: self._latest.update({m: advice}),
        )

    def pause(self, m: int) -> int:
        return PAUSE

    def restore(self, m: int, saved: Saved) -> None:
        self._latest[m] = None

    def report(self, m: int, report: ModelReport) -> None:
        model = self.fleet.models[m]
        if objection := _objection(model, report.outputs):
            report.advice = Advice(model.goal_output, objection)
            return
        if m in self._latest and self._latest[m] is None:
            self.conclude(m)
        too_early = Advice(model.goal_output, "Too few measurements so far.")
        report.advice = self._latest.get(m, too_early)


def _objection(model: Model, outputs: Mapping[str, OutputReport]) -> str | None:
    assert model.goal
    for name in model.goal.bounds:
        channel = outputs[model.goal_output].inputs[name]
        if channel.integrating and channel.gain_trusted:
            return f"The output ramps with {name}, so it has no steady value."
        if channel.code in DAMNING or not (model.goal.seek or channel.gain_trusted):
            return f"The effect of {name} is not trusted. {channel.reason}"
    return None


def _advise(model: Model, record: Excerpt, origins: Floats) -> Advice:
    assert model.goal
    goal = model.goal
    inputs = list(model.inputs)
    bounds = np.array([goal.bounds.get(name, (math.nan, math.nan)) for name in inputs], float)
    try:
        with np.errstate(all="ignore"):
            found = recommend(record, origins, Aim(SIGNS[goal.seek], goal.target or 0, bounds))
    except Unsupported as error:
        cause, place = error.args
        return Advice(model.goal_output, cause.format("" if place is None else inputs[place]))
    except np.linalg.LinAlgError:
        return Advice(model.goal_output, "No steady-state model fits the data.")
    values = dict(zip(inputs, found.inputs, strict=True))
    advice = msgspec.structs.replace(Advice(model.goal_output, None), **vars(found))
    advice.inputs = {name: values[name] for name in goal.bounds}
    return advice
