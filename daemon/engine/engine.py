"""Readings in, results out. Synchronous, with no I/O and no clock, so live and replay agree."""

import dataclasses
import functools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Executor

import numpy as np

from ...adapters.readings import Readings, Step
from ...adapters.results import Block, Event, ModelReport, OutputStanding, Standing, seconds
from ...estimators.core import Flags, Floats, Integers, Saved, prefixed, under
from ...estimators.identification import Channel, Excerpt
from ...estimators.online import NO_PLANS, Change, Pool
from ..config.columns import columns
from ..config.types import Model
from .analyses.advice import Adviser
from .analyses.diagnosis import Diagnoser
from .encoder import Names, PredictionEncoder
from .events import data_gap, model_changed
from .grid import Grid, Rows
from .pools import Group, Rivals, make_groups
from .reports import error_and_skill, output_reports, rank


class Engine:
    def __init__(
        self,
        models: Mapping[str, Model],
        worker: Executor | None = None,
        earlier: Engine | None = None,
        unchanged: Collection[str] = (),
    ) -> None:
        """A `worker` does periodic work ahead of time. The results are the same without.

        The models named in `unchanged` share their state with the `earlier` engine, so only one
        of the two may run from then on.
        """
        self.by_name = dict(models)
        self.names = list(models)
        self.models = list(models.values())
        self.places = {name: m for m, name in enumerate(models)}
        heirs = {earlier.places[name]: self.places[name] for name in unchanged} if earlier else {}
        self.grid = Grid(self.models)
        self._review_from: dict[int, int] = {}
        self._events: list[Event] = []
        self._periods = np.array([model.period for model in self.models], np.int64)
        self._groups = make_groups(
            self.models,
            lambda model: [(model.estimator, model.horizon)],
            worker,
            earlier._groups if earlier else (),
            heirs,
        )
        self._group_of, self._slot_of = np.zeros((2, len(models)), np.int64)
        for g, group in enumerate(self._groups):
            slots = group.slots()
            self._group_of[list(slots)] = g
            self._slot_of[list(slots)] = list(slots.values())
        self._rivals = Rivals(self.models, worker, earlier and earlier._rivals, heirs)
        self.diagnosers: dict[int, Diagnoser] = {}
        self._advisers: dict[int, Adviser] = {}
        if earlier:
            self.grid.take_over(earlier.grid, heirs)
            self.diagnosers = {heirs[m]: one for m, one in earlier.diagnosers.items() if m in heirs}
        for m, (name, model) in enumerate(models.items()):
            if model.diagnosis and m not in self.diagnosers:
                self.diagnosers[m] = Diagnoser(name, model)
            if model.goal:
                self._advisers[m] = Adviser(model, *self._place(m))

    def compile(self) -> None:
        """Loads or compiles all that the models need, so that no sample waits for it."""
        list(Grid(self.models[:1]).feed(Readings(), 0))
        pools = (group.pool for group in (*self._groups, *self._rivals.groups))
        for pool in {pool.method.structure: pool for pool in pools}.values():
            pool.compile()
        for helpers in (self.diagnosers, self._advisers):
            for helper in list(helpers.values())[:1]:
                helper.compile()

    def encoder(self, batch: bool) -> PredictionEncoder:
        names = [Names(name, list(m.outputs), m.horizon) for name, m in self.by_name.items()]
        return PredictionEncoder(names, batch)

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
        return self.save_estimator(m) | prefixed("grid.", grid)

    def save_estimator(self, m: int) -> Saved:
        pool, slot = self._place(m)
        diagnosis = self.diagnosers[m].save() if m in self.diagnosers else {}
        return pool.save(slot) | self._rivals.save(m) | prefixed("diagnosis.", diagnosis)

    def restore(self, m: int, saved: Saved) -> None:
        """Raises ValueError, and changes nothing, if the state is of another shape."""
        pool, slot = self._place(m)
        pool.restore(slot, saved)
        self._rivals.restore(m, saved)
        if m in self.diagnosers:
            self.diagnosers[m].restore(under("diagnosis.", saved))
        self.grid.restore(m, self._signal_names(m), under("grid.", saved))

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
        self._rivals.learn(rows)
        for group, (models, numbers, restarts, _, _, values) in self._by_group(rows):
            pool, values = group.pool, values[:, : group.width].copy()
            known = len(pool.changes)
            predictions = pool.update(self._slot_of[models], values, restarts, numbers, plans)
            measured = values[:, pool.shape.inputs : pool.shape.inputs + pool.shape.outputs]
            block = Block(
                models.copy(), numbers * self._periods[models], measured, *predictions, values
            )
            yield (
                self._diagnosed(block, restarts, pool.changes[known:]) if self.diagnosers else block
            )

    def _diagnosed(self, block: Block, restarts: Flags, changes: list[Change]) -> Block:
        states, order = np.full(len(block.models), -1), np.argsort(block.models, kind="stable")
        members, starts = np.unique(block.models[order], return_index=True)
        for m, own in zip(members.tolist(), np.split(order, starts[1:]), strict=True):
            if diagnoser := self.diagnosers.get(m):
                news = [change for change in changes if change.slot == self._slot_of[m]]
                rows = block.times[own], block.rows[own], block.predicted[own], restarts[own]
                states[own] = diagnoser.judge(*rows, news, self._events)
        return dataclasses.replace(block, states=states)

    def _learn_late(self, m: int, number: int, values: Floats) -> None:
        model = self.models[m]
        outputs = values[len(model.inputs) :][: len(model.outputs)]
        taken, *_ = [pool.take_late(slot, number, outputs) for pool, slot in self._places(m)]
        if not taken:
            self.grid.count_late(m)

    def conclude(self, m: int) -> None:
        """Brings a model's report up to its very last row."""
        for pool, slot in self._places(m):
            pool.conclude(slot)
        if m in self._advisers:
            self._advisers[m].review()()()

    def due_reviews(self, m: int) -> list[Callable[[], Callable[[], None]]]:
        """See `Pool.due_review`."""
        works = []
        if (rows := int(self.grid.rows[m])) >= self._review_from.get(m, 60):
            for pool, slot in self._places(m):
                if job := pool.review(slot):
                    works.append(lambda job=job: functools.partial(job.apply, job.compute()))
                    self._review_from[m] = rows + (pool.review_pause(slot) or 0)
        if m in self._advisers and self._advisers[m].is_due(int(self.grid.rows[m])):
            works.append(self._advisers[m].review())
        return works

    def channels(self, m: int) -> list[list[Channel]]:
        """By output and input, with times in rows."""
        pool, slot = self._place(m)
        return pool.describe(slot, 1.0)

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

    def _places(self, m: int) -> list[tuple[Pool, int]]:
        return [self._place(m), *self._rivals.places(m)]

    def report(self, m: int) -> ModelReport:
        model, (pool, slot) = self.models[m], self._place(m)
        period, (rows, time) = seconds(model.period), self.grid.position(m)
        outputs = output_reports(model, pool, slot)
        if model.compare:
            rank(outputs, model, self._places(m))
        when = None if time is None else seconds(time)
        units = {name: signal.unit for name, signal, *_ in columns(model) if signal.unit}
        condition = self.diagnosers[m].condition() if m in self.diagnosers else None
        advice = self._advisers[m].advice(outputs) if m in self._advisers else None
        figures = when, pool.method.name, period, rows, units
        return ModelReport(self.names[m], *figures, outputs, condition, advice)

    def record(self, m: int, output: int) -> tuple[Excerpt, Floats]:
        pool, slot = self._place(m)
        return pool.record(slot, output)

    def standings(self, only: int | None = None) -> Iterator[Standing]:
        rows, arrivals = self.grid.rows.tolist(), seconds(self.grid.last_seen).tolist()
        refused = self.grid.refused()
        for group in self._groups if only is None else [self._groups[self._group_of[only]]]:
            scores, skipped = group.pool.errors().tolist(), group.pool.skipped()
            recovery = group.pool.recovery_errors().tolist()
            periods = seconds(self._periods[group.members])[:, None, None, None]
            trusted = (group.pool.trusted_figures() * periods ** np.array([0, -1, 1, 1])).tolist()
            for m, slot in group.slots().items():
                if only not in (None, m):
                    continue
                model = self.models[m]
                outputs = {
                    name: OutputStanding(
                        *error_and_skill(*scores[slot][y]),
                        recovery[slot][y],
                        _counts(skipped, (slot, y)),
                        dict(zip(model.inputs, trusted[slot][y], strict=True)),
                    )
                    for y, name in enumerate(model.outputs)
                }
                figures = seconds(model.period), rows[m], arrivals[m], _counts(refused, m)
                state = self.diagnosers[m].state if m in self.diagnosers else None
                yield Standing(self.names[m], *figures, outputs, state)

    def _by_group(self, rows: Rows) -> Iterator[tuple[Group, Rows]]:
        if len(self._groups) == 1 and len(rows.models):
            yield self._groups[0], rows
            return
        groups = self._group_of[rows.models]
        for g in np.unique(groups):
            yield self._groups[g], rows.part(np.flatnonzero(groups == g))


def _counts(by_reason: Mapping[str, Integers], index: int | tuple[int, int]) -> dict[str, int]:
    return {reason: int(counts[index]) for reason, counts in by_reason.items() if counts[index]}
