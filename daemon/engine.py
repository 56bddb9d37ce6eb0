"""Readings in, results out. Synchronous, with no I/O and no clock, so live and replay agree."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ..adapters.readings import Readings
from ..adapters.results import Block, ModelReport, OutputReport, OutputStanding, Standing, seconds
from ..estimators.compiled import Floats, Integers
from ..estimators.interface import Shape
from ..estimators.options import Method
from ..estimators.pool import NO_PLANS, Pool
from .config import Model
from .grid import Grid, Rows
from .layout import row_width


@dataclass(frozen=True)
class _Group:
    """The models that share a pool."""

    pool: Pool
    width: int
    members: list[int]


class Engine:
    def __init__(self, models: Mapping[str, Model]) -> None:
        self.names, self._models = list(models), list(models.values())
        self.grid = Grid(self._models)
        self._periods = np.array([model.period for model in self._models], np.int64)
        kinds: dict[tuple[Method, Shape, int], list[int]] = {}
        for m, model in enumerate(self._models):
            shape = Shape(len(model.inputs), len(model.outputs), model.feedthrough, model.horizon)
            kinds.setdefault((model.estimator, shape, row_width(model)), []).append(m)
        self._groups = [
            _Group(Pool(method, shape, len(members)), width, members)
            for (method, shape, width), members in kinds.items()
        ]
        self._group_of, self._slot_of = np.zeros((2, len(models)), np.int64)
        for g, group in enumerate(self._groups):
            self._group_of[group.members] = g
            self._slot_of[group.members] = range(len(group.members))

    def compile(self) -> None:
        """Loads or compiles all that the models need, so that no sample waits for it."""
        self.feed(Readings(), 0)
        for pool in {group.pool.method.name: group.pool for group in self._groups}.values():
            pool.compile()

    def feed(self, readings: Readings, clock: int) -> list[Block]:
        return [block for rows in self.grid.feed(readings, clock) for block in self.learn(rows)]

    def expire(self, clock: int) -> list[Block]:
        return [block for rows in self.grid.expire(clock) for block in self.learn(rows)]

    def learn(self, rows: Rows, plans: Floats = NO_PLANS) -> Iterator[Block]:
        """Predicts rows from the grid and learns from them: one compiled call for each pool."""
        for group, (models, numbers, restarts, values) in self._by_group(rows):
            pool, values = group.pool, values[:, : group.width].copy()
            predictions = pool.update(self._slot_of[models], values, restarts, plans)
            measured = values[:, pool.shape.inputs : pool.shape.inputs + pool.shape.outputs]
            yield Block(models.copy(), numbers * self._periods[models], measured, *predictions)

    def report(self, m: int) -> ModelReport:
        model, pool = self._models[m], self._groups[self._group_of[m]].pool
        slot = int(self._slot_of[m])
        period, (rows, time) = seconds(model.period), self.grid.position(m)
        channels, scores = pool.describe(slot, period), pool.errors(slot).tolist()
        outputs = {
            name: OutputReport(*_error_and_skill(*score), dict(zip(model.inputs, row, strict=True)))
            for name, row, score in zip(model.outputs, channels, scores, strict=True)
        }
        when = None if time is None else seconds(time)
        return ModelReport(self.names[m], when, pool.method.name, period, rows, outputs)

    def standings(self) -> Iterator[Standing]:
        rows, arrivals = self.grid.rows.tolist(), seconds(self.grid.last_seen).tolist()
        refused = self.grid.refused()
        for group in self._groups:
            scores, skipped = group.pool.errors().tolist(), group.pool.skipped()
            for slot, m in enumerate(group.members):
                model = self._models[m]
                outputs = {
                    name: OutputStanding(
                        *_error_and_skill(*scores[slot][y]), _counts(skipped, (slot, y))
                    )
                    for y, name in enumerate(model.outputs)
                }
                figures = seconds(model.period), rows[m], arrivals[m], _counts(refused, m)
                yield Standing(self.names[m], *figures, outputs)

    def _by_group(self, rows: Rows) -> Iterator[tuple[_Group, Rows]]:
        if len(self._groups) == 1:
            yield self._groups[0], rows
            return
        groups = self._group_of[rows.models]
        for g in np.unique(groups):
            yield self._groups[g], rows.part(np.flatnonzero(groups == g))


def _error_and_skill(error: float, holding: float) -> tuple[float | None, float | None]:
    return None if math.isnan(error) else error, 1 - error / holding if holding > 0 else None


def _counts(by_reason: Mapping[str, Integers], index: int | tuple[int, int]) -> dict[str, int]:
    return {reason: int(counts[index]) for reason, counts in by_reason.items() if counts[index]}
