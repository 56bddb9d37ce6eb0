"""Hands readings to the grid, rows to the pools, and what they have learnt to the analyses."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np

from ...adapters.readings import Readings, Step
from ...adapters.results import (
    Block,
    ByException,
    Event,
    ModelReport,
    SignalTrouble,
    Standing,
    seconds,
)
from ...estimators.core import Flags, Floats, Integers, Saved, prefixed, under
from ...estimators.identification import Channel, Excerpt
from ...estimators.online import NO_PLANS, Pool
from ..config.columns import columns, row_width
from ..config.types import Model
from .analyses import ANALYSES
from .analyses.analysis import Analysis, Batch, Fleet
from .encoder import Names, PredictionEncoder
from .events import data_gap, model_changed
from .grid import CAUSES, Grid, Lapse, Rows
from .plants import add_tuning
from .pools import VACANT, Kind, Pools, Share
from .reports import nonzero_counts, output_reports, output_standings, signal_levels
from .timetable import Timetable
from .troubles import signal_troubles


def _free_since(numbers: Integers, periods: Integers, rows_free: Floats) -> Floats:
    since = np.full(rows_free.shape, np.nan)
    rows, outputs = (rows_free > 0).nonzero()
    if len(rows):
        last_measured = numbers[rows] - rows_free[rows, outputs].astype(np.int64)
        since[rows, outputs] = seconds(last_measured * periods[rows])
    return since


class Engine:
    """A model goes by its number `m`, which is its place in `names`.

    A `worker` does periodic work ahead of time, and the results are the same without. The
    analyses' work is done no more often than `least_pause` rows. If it `is_whole_record`, it has
    one model, and `conclude` judges its loops by all their rows.

    The models named in `unchanged` share their state with the `earlier` engine, so only one of
    the two may run from then on.
    """

    def __init__(
        self,
        models: Mapping[str, Model],
        worker: Executor | None = None,
        earlier: Engine | None = None,
        unchanged: Collection[str] = (),
        least_pause: int = 0,
        is_whole_record: bool = False,
    ) -> None:
        self.by_name = dict(models)
        self.names = list(models)
        self.models = list(models.values())
        self.places = {name: m for m, name in enumerate(models)}
        heirs = {earlier.places[name]: self.places[name] for name in unchanged} if earlier else {}
        self._events: list[Event] = []
        self._periods = np.array([model.period for model in self.models], np.int64)

        self.grid = Grid(self.models)
        if earlier:
            self.grid.take_over(earlier.grid, heirs)
        self._pools = Pools(
            self.models,
            lambda model: [Kind.of(model, model.estimator, model.horizon)],
            worker,
            earlier._pools if earlier else None,
            heirs,
        )

        fleet = Fleet(self.names, self.models, self._pools, worker, heirs, is_whole_record)
        self._analyses: dict[type[Analysis], Analysis] = {}
        self._analyses_of: dict[int, list[Analysis]] = {}
        for kind in ANALYSES:
            if wanting := [m for m, model in enumerate(self.models) if kind.is_wanted(model)]:
                self._analyses[kind] = kind(fleet, earlier._analyses.get(kind) if earlier else None)
                for m in wanting:
                    self._analyses_of.setdefault(m, []).append(self._analyses[kind])
        self._timetable = Timetable(self.models, self._analyses_of, worker, least_pause)
        if earlier:
            self._timetable.take_over(earlier._timetable, heirs)

    def compile(self) -> None:
        """Loads or compiles all that the models need, so that no sample waits for it."""
        self._pools.compile()  # First, since another process may be compiling the rest.
        list(Grid(self.models[:1]).feed(Readings(), 0))
        self._timetable.advance(np.empty(0, np.int64))
        for analysis in self._analyses.values():
            analysis.compile()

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

    def learn(self, rows: Rows, plans: Floats = NO_PLANS) -> Iterator[Block]:
        """Predicts rows from the grid and learns from them: one compiled call for each pool.

        `plans` holds, by row, the inputs that its forecast follows.
        """
        for r in rows.missed.nonzero()[0].tolist():
            m = int(rows.models[r])
            gap = data_gap(self.names[m], self.models[m], int(rows.numbers[r]), int(rows.missed[r]))
            self._events.append(gap)
        start = 0
        for late in rows.late.nonzero()[0].tolist():
            yield from self._learn_new(rows.part(slice(start, late)), plans[start:late])
            self._learn_late(int(rows.models[late]), int(rows.numbers[late]), rows.values[late])
            start = late + 1
        yield from self._learn_new(rows.part(slice(start, None)) if start else rows, plans[start:])

    def conclude(self, m: int) -> None:
        """Brings a model's report up to its very last row."""
        pool, slot = self._pools.place(m)
        pool.conclude(slot)
        self._timetable.cancel(m)
        for analysis in self._analyses_of.get(m, ()):
            analysis.conclude(m)

    def take_events(self) -> list[Event]:
        events = self._events
        self._events = []
        for group in self._pools.groups:
            for change in group.pool.changes:
                m = group.members[change.slot]
                events.append(model_changed(self.names[m], self.models[m], change))
            group.pool.changes.clear()
        for analysis in self._analyses.values():
            events += analysis.take_events()
        return events

    def report(self, m: int) -> ModelReport:
        model = self.models[m]
        samples, time = self.grid.position(m)
        report = ModelReport(
            model=self.names[m],
            time=None if time is None else seconds(time),
            estimator=model.estimator.name,
            period=seconds(model.period),
            samples=samples,
            units={one.name: one.signal.unit for one in columns(model) if one.signal.unit},
            outputs=output_reports(model, self._pools.place(m)),
            levels=signal_levels(model, self._pools.place(m)),
        )
        for name, found in self.by_exception(m).items():
            report.outputs[name].by_exception = found
        for analysis in self._analyses_of.get(m, ()):
            analysis.report(m, report)
        add_tuning(report)
        return report

    def by_exception(self, m: int) -> dict[str, ByException]:
        """The outputs that report so, by name."""
        every = columns(self.models[m])
        return {
            every[place].name: ByException(size, seconds(heartbeat) or None)
            for place, size, heartbeat in self.grid.deadbands(m)
        }

    def fault_codes(self, m: int, rows: Floats) -> Flags:
        """Which inputs and outputs of these rows the model takes for fault codes."""
        pool, slot = self._pools.place(m)
        return pool.fault_codes(slot, rows)

    def standing(self, m: int) -> Standing:
        pool, slot = self._pools.place(m)
        rests = self.grid.longest_rests()
        return next(self._standings(pool, slice(slot, slot + 1), [m], self.troubles(m), rests))

    def standings(self) -> Iterator[Standing]:
        """Of all models, a pool at a time."""
        troubles = self.troubles()
        rests = self.grid.longest_rests()
        for group in self._pools.groups:
            yield from self._standings(group.pool, slice(None), group.members, troubles, rests)

    def troubles(self, m: int | None = None) -> dict[int, list[SignalTrouble]]:
        """The signals that nothing is learnt from, by model: of one, or of all."""
        lapses = [lapse for lapse in self.grid.lapses(m) if not self._is_believed(lapse)]
        return signal_troubles(self.models, lapses)

    def channels(self, m: int) -> list[list[Channel]]:
        """By output and input, with times in rows."""
        pool, slot = self._pools.place(m)
        return pool.describe(slot, 1.0)

    def evidence(self, m: int) -> dict[str, Any]:
        """By output, a copy of the data that the analyses' findings rest on."""
        found = (analysis.evidence(m) for analysis in self._analyses_of.get(m, ()))
        return {output: data for own in found for output, data in own.items()}

    def record(self, m: int, output: int) -> tuple[Excerpt, Floats]:
        pool, slot = self._pools.place(m)
        return pool.record(slot, output)

    def save(self, m: int) -> Saved:
        """All of a model's state, as named arrays."""
        return self.save_learnt(m) | prefixed("grid.", self.grid.save(m, self._signal_names(m)))

    def save_learnt(self, m: int) -> Saved:
        """That of its estimator and its analyses, without the readings that wait."""
        pool, slot = self._pools.place(m)
        saved = pool.save(slot)
        for analysis in self._analyses_of.get(m, ()):
            saved |= prefixed(analysis.prefix, analysis.save(m))
        return saved

    def restore(self, m: int, saved: Saved) -> None:
        """Raises ValueError or KeyError if the state is of another shape."""
        pool, slot = self._pools.place(m)
        pool.restore(slot, saved)
        for analysis in self._analyses_of.get(m, ()):
            analysis.restore(m, under(analysis.prefix, saved))
        self.grid.restore(m, self._signal_names(m), under("grid.", saved))

    def _released(self, steps: Sequence[Step]) -> Iterator[Rows]:
        for clock, readings in steps:
            yield from self.grid.feed(readings, clock)
            if self.grid.deadline <= clock:
                yield from self.grid.expire(clock)

    def _learn_new(self, rows: Rows, plans: Floats) -> Iterator[Block]:
        """It stops at each row for which the timetable has work."""
        while len(rows.models):
            count = self._timetable.advance(rows.models)
            is_whole = count == len(rows.models)
            for share in self._pools.split(rows if is_whole else rows.part(slice(count))):
                yield self._learn_share(share, plans[:count])
            self._timetable.attend(int(rows.models[count - 1]))
            if is_whole:
                return
            rows = rows.part(slice(count, None))
            plans = plans[count:]

    def _learn_share(self, share: Share, plans: Floats) -> Block:
        group, slots, rows = share
        pool = group.pool
        earlier_changes = len(pool.changes)
        predictions = pool.update(slots, rows.values, rows.restarts, rows.numbers, plans)
        outputs = slice(pool.shape.inputs, pool.shape.inputs + pool.shape.outputs)
        periods = self._periods[rows.models]
        block = Block(
            rows.models.copy(),
            rows.numbers * periods,
            rows.values[:, outputs],
            predictions.predicted,
            predictions.low,
            predictions.high,
            predictions.next,
            predictions.forecasts,
            _free_since(rows.numbers, periods, predictions.rows_free),
            rows.values,
        )
        changes = defaultdict(list)
        for change in pool.changes[earlier_changes:]:
            changes[group.members[change.slot]].append(change)
        for analysis in self._analyses.values():
            block = analysis.see(Batch(rows, block, changes), self._events)
        return block

    def _learn_late(self, m: int, number: int, values: Floats) -> None:
        model = self.models[m]
        outputs = values[len(model.inputs) :][: len(model.outputs)]
        pool, slot = self._pools.place(m)
        if not pool.take_late(slot, number, outputs):
            self.grid.count_late(m)
        for analysis in self._analyses_of.get(m, ()):
            analysis.see_late(m, number, outputs)

    def _standings(
        self,
        pool: Pool,
        slots: slice,
        members: list[int],
        troubles: Mapping[int, list[SignalTrouble]],
        longest_rests: Integers,
    ) -> Iterator[Standing]:
        """A vacant slot is read as if it held the pool's last member, and then passed over."""
        last = max(members)
        read = [last if m == VACANT else m for m in members]
        outputs = output_standings(pool, slots, [self.models[m] for m in read])
        rows = self.grid.rows[read].tolist()
        last_seen = seconds(self.grid.last_seen[read]).tolist()
        refused = self.grid.refused(read)
        rests = seconds(longest_rests[read]).tolist()
        for place, (m, own) in enumerate(zip(members, outputs, strict=True)):
            if m == VACANT:
                continue
            standing = Standing(
                model=self.names[m],
                period=seconds(self.models[m].period),
                samples=rows[place],
                last_seen=last_seen[place],
                refused=nonzero_counts(refused, place),
                outputs=own,
                troubles=troubles.get(m, []),
                longest_rest=rests[place],
            )
            for analysis in self._analyses_of.get(m, ()):
                analysis.summarise(m, standing)
            yield standing

    def _is_believed(self, lapse: Lapse) -> bool:
        """A signal may really rest at its full scale. Only inputs and outputs are screened."""
        if CAUSES[lapse.cause] != "fault_code":
            return False
        row = np.full(row_width(self.models[lapse.model]), np.nan)
        row[lapse.place] = lapse.value
        return not self.fault_codes(lapse.model, row).any()

    def _signal_names(self, m: int) -> list[str]:
        """With their sources: one that has been moved has no history."""
        every = columns(self.models[m])
        return [repr((one.name, one.signal.topic, one.signal.field)) for one in every]
