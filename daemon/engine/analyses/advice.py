"""Keeps a model's advice on its goal."""

import math
from collections.abc import Callable, Mapping

import msgspec
import numpy as np

from ....adapters.results import Advice, OutputReport
from ....estimators.advice import FEWEST, Aim, Unsupported, fit_surface, recommend
from ....estimators.identification import MISLEADING, Excerpt
from ....estimators.online import Pool
from ...config.types import Model

PAUSE = 50  # Rows between fits.
# Near an optimum no linear model fits, so only these doubts carry over from it.
DAMNING = (*MISLEADING, "no_data", "warming_up")


class Adviser:
    def __init__(self, model: Model, pool: Pool, slot: int) -> None:
        assert model.goal
        goal, self._output, self._inputs = model.goal, model.goal_output, list(model.inputs)
        self._record = lambda: pool.record(slot, list(model.outputs).index(self._output))
        bounds = np.array([goal.bounds.get(name, (math.nan,) * 2) for name in model.inputs], float)
        self._aim = Aim({"maximum": 1, "minimum": -1, None: 0}[goal.seek], goal.target or 0, bounds)
        self._settable = list(goal.bounds)
        self._latest, self._due = Advice(self._output, "Too few measurements so far."), FEWEST

    def compile(self) -> None:
        samples = np.random.default_rng(0).random((3, FEWEST), np.float32)
        fit_surface(Excerpt(samples, np.arange(FEWEST, dtype=np.uint32), 1))

    def is_due(self, rows: int) -> bool:
        if due := rows >= self._due:
            self._due = rows + PAUSE
        return due

    def review(self) -> Callable[[], Callable[[], None]]:
        """As `Pool.due_review`."""
        record, origins = self._record()

        def work() -> Callable[[], None]:
            advice = self._advise(record, origins)
            return lambda: setattr(self, "_latest", advice)

        return work

    def advice(self, outputs: Mapping[str, OutputReport]) -> Advice:
        for name in self._settable:
            channel = outputs[self._output].inputs[name]
            if channel.integrating and channel.gain_trusted:
                return Advice(
                    self._output, f"The output ramps with {name}, so it has no steady value."
                )
            if channel.code in DAMNING or not (self._aim.sign or channel.gain_trusted):
                return Advice(
                    self._output, f"The effect of {name} is not trusted. {channel.reason}"
                )
        return self._latest

    def _advise(self, record: Excerpt, origins: np.ndarray) -> Advice:
        try:
            with np.errstate(all="ignore"):
                found = recommend(record, origins, self._aim)
        except Unsupported as error:
            cause, i = error.args
            return Advice(self._output, cause.format("" if i is None else self._inputs[i]))
        except np.linalg.LinAlgError:
            return Advice(self._output, "No steady-state model fits the data.")
        values = dict(zip(self._inputs, found.inputs, strict=True))
        advice = msgspec.structs.replace(Advice(self._output, None), **vars(found))
        advice.inputs = {name: values[name] for name in self._settable}
        return advice
