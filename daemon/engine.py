"""Readings in, results out. Synchronous, with no I/O and no clock, so live and replay agree."""

import math
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from ..adapters.readings import Readings, Step
from ..adapters.results import (
    Block,
    Event,
    ModelReport,
    OutputReport,
    OutputStanding,
    Standing,
    Stretch,
    seconds,
)
from ..estimators.compiled import Floats, Integers
from ..estimators.interface import Shape
from ..estimators.options import Method
from ..estimators.pool import NO_PLANS, Pool, make_pool
from ..estimators.state import Saved
from .config import Model
from .grid import Grid, Rows
from .layout import columns, row_width, wire
from .news import data_gap, model_changed


@dataclass(frozen=True)
class _Group:
    """The models that share a pool."""

    pool: Pool
    width: int
    members: list[int]


class Engine:
    def __init__(self, models: Mapping[str, Model], worker: Executor | None = None) -> None:
        """A `worker` does periodic work ahead of time. The results are the same without."""
        self.by_name, self.names, self.models = dict(models), list(models), list(models.values())
        self.grid, self._events = Grid(self.models), list[Event]()
        self._periods = np.array([model.period for model in self.models], np.int64)
        kinds: dict[tuple[Method, Shape, int], list[int]] = {}
        for m, model in enumerate(self.models):
            shape = Shape(len(model.inputs), len(model.outputs), model.feedthrough, model.horizon)
            kinds.setdefault((model.estimator, shape, row_width(model)), []).append(m)
        self._groups = [
            _Group(make_pool(method, shape, len(members)), width, members)
            for (method, shape, width), members in kinds.items()
        ]
        self._group_of, self._slot_of = np.zeros((2, len(models)), np.int64)
        for g, group in enumerate(self._groups):
            self._group_of[group.members] = g
            self._slot_of[group.members] = range(len(group.members))
            group.pool.worker = worker
            for slot, m in enumerate(group.members):
                wire(self.models[m], group.pool.wiring(slot))

    def compile(self) -> None:
        """Loads or compiles all that the models need, so that no sample waits for it."""
        list(Grid(self.models[:1]).feed(Readings(), 0))
        for pool in {group.pool.method.name: group.pool for group in self._groups}.values():
            pool.compile()

    def run(self, steps: Sequence[Step]) -> list[Block]:
        """Takes each step's readings, and then lets the rows go that have waited long enough."""
        batches = self._released(steps)
        if len(steps) > 1:  # One call of each pool for all of them.
            copies = [Rows._make(map(np.copy, rows)) for rows in batches]
            batches = [Rows._make(map(np.concatenate, zip(*copies, strict=True)))] if copies else []
        return [block for rows in batches for block in self.learn(rows)]

    def _released(self, steps: Sequence[Step]) -> Iterator[Rows]:
        for clock, readings in steps:
            yield from self.grid.feed(readings, clock)
            if self.grid.deadline <= clock:
                yield from self.grid.expire(clock)

    def save(self, m: int) -> Saved:
        """All of a model's state, as named arrays."""
        grid = self.grid.save(m, self._signal_names(m))
        return self.save_estimator(m) | {f"grid.{name}": array for name, array in grid.items()}

    def save_estimator(self, m: int) -> Saved:
        pool, slot = self._place(m)
        return pool.save(slot)

    def restore(self, m: int, saved: Saved) -> None:
        """Raises ValueError, and changes nothing, if the state is of another shape."""
        pool, slot = self._place(m)
        pool.restore(slot, saved)
        grid = {name[5:]: array for name, array in saved.items() if name.startswith("grid.")}
        self.grid.restore(m, self._signal_names(m), grid)

    def _signal_names(self, m: int) -> list[str]:
        """With their sources: one that has been moved has no history."""
        return [repr((name, s.topic, s.field)) for name, s, *_ in columns(self.models[m])]

    def learn(self, rows: Rows, plans: Floats = NO_PLANS) -> Iterator[Block]:
        """Predicts rows from the grid and learns from them: one compiled call for each pool."""
        for r in rows.missed.nonzero()[0].tolist():
            m, number, missed = int(rows.models[r]), int(rows.numbers[r]), int(rows.missed[r])
            self._events.append(data_gap(self.names[m], self.models[m], number, missed))
        start = 0
        for stop in rows.late.nonzero()[0].tolist():
            yield from self._learn_new(rows.part(slice(start, stop)), plans)
            self._learn_late(int(rows.models[stop]), int(rows.numbers[stop]), rows.values[stop])
            start = stop + 1
        yield from self._learn_new(rows.part(slice(start, None)) if start else rows, plans)

    def _learn_new(self, rows: Rows, plans: Floats) -> Iterator[Block]:
        for group, (models, numbers, restarts, _, _, values) in self._by_group(rows):
            pool, values = group.pool, values[:, : group.width].copy()
            predictions = pool.update(self._slot_of[models], values, restarts, numbers, plans)
            measured = values[:, pool.shape.inputs : pool.shape.inputs + pool.shape.outputs]
            yield Block(models.copy(), numbers * self._periods[models], measured, *predictions)

    def _learn_late(self, m: int, number: int, values: Floats) -> None:
        pool, slot = self._place(m)
        if not pool.take_late(slot, number, values[pool.shape.inputs :][: pool.shape.outputs]):
            self.grid.count_late(m)

    def conclude(self, m: int) -> None:
        """Brings a model's report up to its very last row."""
        pool, slot = self._place(m)
        pool.conclude(slot)

    def take_events(self) -> list[Event]:
        events, self._events = self._events, []
        for group in self._groups:
            for change in group.pool.changes:
                m = group.members[change.slot]
                events.append(model_changed(self.names[m], self.models[m], change))
            group.pool.changes.clear()
        return events

    def _place(self, m: int) -> tuple[Pool, int]:
        return self._groups[self._group_of[m]].pool, int(self._slot_of[m])

    def report(self, m: int) -> ModelReport:
        model, (pool, slot) = self.models[m], self._place(m)
        period, (rows, time) = seconds(model.period), self.grid.position(m)
        parts = pool.describe(slot, period), pool.errors(slot).tolist(), pool.taught_by(slot)
        outputs = {
            name: OutputReport(
                *_error_and_skill(*score),
                dict(zip(model.inputs, channels, strict=True)),
                [
                    Stretch(seconds(a * model.period), seconds(b * model.period), share)
                    for a, b, share in lessons
                ],
            )
            for name, channels, score, lessons in zip(model.outputs, *parts, strict=True)
        }
        when = None if time is None else seconds(time)
        units = {name: signal.unit for name, signal, *_ in columns(model) if signal.unit}
        return ModelReport(self.names[m], when, pool.method.name, period, rows, units, outputs)

    def standings(self) -> Iterator[Standing]:
        rows, arrivals = self.grid.rows.tolist(), seconds(self.grid.last_seen).tolist()
        refused = self.grid.refused()
        for group in self._groups:
            scores, skipped = group.pool.errors().tolist(), group.pool.skipped()
            periods = seconds(self._periods[group.members])[:, None, None, None]
            trusted = (group.pool.trusted_figures() * periods ** np.array([0, -1, 1, 1])).tolist()
            for slot, m in enumerate(group.members):
                model = self.models[m]
                outputs = {
                    name: OutputStanding(
                        *_error_and_skill(*scores[slot][y]),
                        _counts(skipped, (slot, y)),
                        dict(zip(model.inputs, trusted[slot][y], strict=True)),
                    )
                    for y, name in enumerate(model.outputs)
                }
                figures = seconds(model.period), rows[m], arrivals[m], _counts(refused, m)
                yield Standing(self.names[m], *figures, outputs)

    def _by_group(self, rows: Rows) -> Iterator[tuple[_Group, Rows]]:
        if len(self._groups) == 1 and len(rows.models):
            yield self._groups[0], rows
            return
        groups = self._group_of[rows.models]
        for g in np.unique(groups):
            yield self._groups[g], rows.part(np.flatnonzero(groups == g))


def _error_and_skill(error: float, holding: float) -> tuple[float | None, float | None]:
    return None if math.isnan(error) else error, 1 - error / holding if holding > 0 else None


def _counts(by_reason: Mapping[str, Integers], index: int | tuple[int, int]) -> dict[str, int]:
    return {reason: int(counts[index]) for reason, counts in by_reason.items() if counts[index]}
