"""Keeps each loop's window, and has it assessed now and then."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, Self

import msgspec
import numpy as np

from .....adapters.results import Block, Event, ModelReport, Standing, seconds
from .....estimators.core import Saved, as_array, as_text, prefixed, under
from .....estimators.identification import Channel
from .....estimators.loops import (
    Assessment,
    Follower,
    Group,
    LoopHealth,
    LoopRecord,
    Rhythm,
    Windows,
    assess,
    assess_record,
    find_groups,
)
from .....estimators.online import Job
from ....config.types import Model
from ...grid import Rows
from ..analysis import Analysis, Batch, Fleet, Part
from .events import finding_events
from .places import Loop, loops_of, setpoint_sources
from .shared_cycles import SharedCycles

# Rows between assessments: a quarter of the shortest window, and less while that fills.
SHORTEST_PAUSE, LONGEST_PAUSE = 128, 512
JOBS = 2  # An assessment takes about as long as so many fits of a channel.
NO_VALVE = LoopHealth(reason="Its model has several inputs. Name its `valve` among them.")


class _Outcome(NamedTuple):
    assessments: dict[str, Assessment]  # By the loop's name.
    groups: list[Group] | None = None  # Of the whole fleet, if they were due.


class LoopAnalysis(Analysis):
    """A loop goes by its number among those of the whole fleet."""

    prefix = "loops."

    def __init__(self, fleet: Fleet, earlier: Self | None) -> None:
        super().__init__(fleet, earlier)
        by_model = [loops_of(model) for model in fleet.models]
        self._loops = [loop for own in by_model for loop in own]
        self._names = [
            name if len(own) == 1 else f"{name}/{loop.output}"
            for name, own in zip(fleet.names, by_model, strict=True)
            for loop in own
        ]
        self._shared = earlier._shared if earlier else SharedCycles()
        self._windows = Windows([len(own) for own in by_model])
        for loop, wired in zip(self._loops, self._windows.wiring, strict=True):
            loop.wire(wired)
        self._followers = [Follower() for _ in self._loops]
        self._setpoints = setpoint_sources(fleet.models)
        self._events: list[Event] = []
        self._all_rows: list[Rows] = []  # Only for a record that is judged whole.
        self._whole_records: dict[int, LoopRecord] = {}  # Likewise, once it has been.
        if earlier:
            self._take_over(earlier)

    @staticmethod
    def is_wanted(model: Model) -> bool:
        return any(output.setpoint for output in model.outputs.values())

    def compile(self) -> None:
        op, pv = np.random.default_rng(0).normal(size=(2, 200))
        assess(op, pv, 0)

    def see(self, batch: Batch, events: list[Event]) -> Block:
        rows = batch.rows
        self._windows.take(rows.models, rows.numbers, rows.values)
        if self.fleet.is_whole_record:
            self._all_rows.append(Rows._make(map(np.copy, rows)))
        return batch.block

    def take_events(self) -> list[Event]:
        events, self._events = self._events, []
        return events

    @staticmethod
    def jobs_in(model: Model) -> int:
        return JOBS * len(loops_of(model))

    def freeze(self, m: int) -> Job[_Outcome]:
        model = self.fleet.models[m]
        channels = self._channels(m)
        cases = {
            self._names[number]: (
                self._windows.record(number, seconds(model.period)),
                loop.context(channels, self._setpoints),
                self._followers[number].health.codes,
            )
            for number, loop in self._loops_of(m)
        }
        others = None
        if self._shared.is_due():
            others = _cycling(dict(zip(self._names, self._followers, strict=True)))

        def compute() -> _Outcome:
            found = {name: assess_record(*case) for name, case in cases.items()}
            return _Outcome(
                found, None if others is None else find_groups(others | _cycling(found))
            )

        def apply(outcome: _Outcome) -> None:
            if outcome.groups is not None:
                self._shared.renew(outcome.groups, len(others or ()))
            for number, loop in self._loops_of(m):
                name = self._names[number]
                assessment = self._shared.amended(name, outcome.assessments[name])
                turnover = self._followers[number].follow(assessment)
                time = seconds(self._windows.last_row(number) * model.period)
                self._events += finding_events(self.fleet.names[m], loop.output, time, turnover)
                self._windows.adapt(number, assessment.memory)

        return Job(compute, apply)

    def pause(self, m: int) -> int:
        rows = self._windows.rows_held(self._windows.loops_of(m)[0])
        return min(max(rows // 2, SHORTEST_PAUSE), LONGEST_PAUSE)

    def conclude(self, m: int) -> None:
        numbers = self._windows.loops_of(m)
        if not self._all_rows or not numbers:
            super().conclude(m)
            return
        rows = Rows._make(map(np.concatenate, zip(*self._all_rows, strict=True)))
        whole = Windows.holding(rows.numbers, rows.values, self._windows.wiring[numbers])
        channels = self._channels(m)
        period = seconds(self.fleet.models[m].period)
        for place, number in enumerate(numbers):
            self._whole_records[number] = whole.record(place, period)
        found = {
            self._names[number]: assess_record(
                self._whole_records[number], loop.context(channels, self._setpoints)
            )
            for number, loop in self._loops_of(m)
        }
        self._shared.renew(find_groups(_cycling(found)), oscillating=0)
        for number, (name, assessment) in zip(numbers, found.items(), strict=True):
            health, rhythm, _ = self._shared.amended(name, assessment)
            self._followers[number] = Follower(health, rhythm)

    @staticmethod
    def parts(model: Model) -> list[Part]:
        return [Part(f"{place}.", None, loop.basis) for place, loop in enumerate(loops_of(model))]

    def save(self, m: int) -> Saved:
        saved: Saved = {}
        for place, number in enumerate(self._windows.loops_of(m)):
            verdict = msgspec.json.encode(self._followers[number]).decode()
            own = self._windows.save(number) | {"verdict": as_array(verdict)}
            saved |= prefixed(f"{place}.", own)
        return saved

    def restore(self, m: int, saved: Saved) -> None:
        for place, number in enumerate(self._windows.loops_of(m)):
            if own := under(f"{place}.", saved):
                self._windows.restore(number, own)
                self._followers[number] = msgspec.json.decode(
                    as_text(own["verdict"]), type=Follower
                )

    def report(self, m: int, report: ModelReport) -> None:
        for name, health in self._healths(m).items():
            report.outputs[name].loop = health
        for _, loop in self._loops_of(m):
            report.outputs[loop.output].valve = loop.valve

    def evidence(self, m: int) -> dict[str, LoopRecord]:
        period = seconds(self.fleet.models[m].period)
        return {
            loop.output: self._whole_records.get(number) or self._windows.record(number, period)
            for number, loop in self._loops_of(m)
        }

    def summarise(self, m: int, standing: Standing) -> None:
        for name, health in self._healths(m).items():
            standing.outputs[name].loop = health

    def _take_over(self, earlier: Self) -> None:
        heirs = self.fleet.heirs
        were = [number for old in heirs for number in earlier._windows.loops_of(old)]
        numbers = [number for new in heirs.values() for number in self._windows.loops_of(new)]
        self._windows.take_over(numbers, earlier._windows, were)
        for number, was in zip(numbers, were, strict=True):
            self._followers[number] = earlier._followers[was]

    def _loops_of(self, m: int) -> Iterator[tuple[int, Loop]]:
        return ((number, self._loops[number]) for number in self._windows.loops_of(m))

    def _healths(self, m: int) -> dict[str, LoopHealth]:
        outputs = self.fleet.models[m].outputs
        judged = {
            loop.output: self._shared.with_group(
                self._names[number], self._followers[number].health
            )
            for number, loop in self._loops_of(m)
        }
        return {name: judged.get(name, NO_VALVE) for name in outputs if outputs[name].setpoint}

    def _channels(self, m: int) -> list[list[Channel]]:
        pool, slot = self.fleet.pools.place(m)
        return pool.describe(slot, seconds(self.fleet.models[m].period))


def _cycling(loops: Mapping[str, Assessment | Follower]) -> dict[str, tuple[LoopHealth, Rhythm]]:
    return {name: (one.health, one.rhythm) for name, one in loops.items() if one.rhythm}
