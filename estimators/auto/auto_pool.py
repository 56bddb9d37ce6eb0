"""A pool of `auto` models: the compiled path of each row, with reviews in between.

A review's data are frozen at one row and its result takes effect at a fixed later row. So the
numbers do not depend on when, or on which thread, the work is done.
"""

import math
import zlib
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ..core.compiling import Floats, kernel
from ..identification import findings, knowledge, record, retention
from ..identification.description import Operation, describe, trusted_figures
from ..identification.record import Excerpt, Store, insert_late
from ..identification.response import Channel
from ..identification.review import Finding, Request, review
from ..online.interface import Shape
from ..online.periodic import Job
from ..online.pool import ALL, Change, Pool
from ..online.scoring import record_error
from ..online.screening import FRESH, screen
from ..online.stream import NEVER, Track
from ..options import Method
from . import forecasts, learning, mixture  # noqa: F401  # They register what they implement.
from .contradiction import after_review, is_contradicted
from .simulation_model import SimulationModel, catch_up, set_channels, tune_load
from .state import State, allocate

STAGGER = 30  # Rows. The first review begins between this and twice this.
GROWTH = 0.55  # Of the record between reviews, while it fills.
TRUSTED_GROWTH = 1.0  # A trusted model can wait, since a contradiction brings a review forward.
SHORTEST_PAUSE = 200  # Measurements before surprises may bring a review forward.
LONGEST_PAUSE = 2048  # Samples.
LEAST_ROOM = 400  # Samples. With less, the next review would come too soon to be worth its cost.
LONGEST_DELAY = 64  # Rows from freezing a review to applying it.


@kernel
def _catch_up(model: SimulationModel, store: Store, unit: int) -> None:
    catch_up(model, store, unit, -1)


@kernel
def _take_late(track: Track, state: State, unit: int, tick: int, reading: float) -> bool:
    gate = track.gates[unit, 0]
    last = gate.value
    blind = min(gate.missed, 1000)
    if screen(gate, reading, False) > FRESH:
        return False
    gate.doubted = math.nan
    gate.missed = track.row[unit].tick - tick
    sample = insert_late(state.store, unit, tick, gate.value)
    if sample < 0:
        return False
    status = state.status[unit]
    status.lowest, status.highest = gate.lowest, gate.highest
    surprise = catch_up(state.simulation, state.store, unit, sample)
    if not math.isnan(surprise):
        record_error(track.score[unit], surprise, gate.value - last, blind)
    return True


class AutoPool(Pool):
    def __init__(self, method: Method, shape: Shape, size: int) -> None:
        super().__init__(method, shape, size)
        self._track.row.alarm = STAGGER

    def _allocate(self, units: int) -> tuple[Any, int]:
        return allocate(units, self.shape), 1

    def take_late(self, slot: int, tick: int, outputs: Floats) -> int:
        taken = 0
        for unit, reading in enumerate(outputs.tolist(), slot * self.shape.outputs):
            if math.isfinite(reading) and _take_late(self._track, self._model, unit, tick, reading):
                taken += 1
                self._work_ahead(unit)  # A review under way must include it.
        return taken

    def conclude(self, slot: int) -> None:
        for unit in self._unit_range(slot):
            self._jobs.drop(unit)
            self._known.status.frozen[unit] = self._model.store.status.count[unit]
            self._frozen_review(unit, thorough=True).run()

    def restore(self, slot: int, saved: Mapping[str, Any]) -> None:
        super().restore(slot, saved)
        for unit in self._unit_range(slot):
            self._work_ahead(unit)

    def _describe_unit(self, unit: int, period: float) -> list[Channel]:
        return describe(self._known, unit, self._operation(unit), period, self.shape.feedthrough)

    def trusted_figures(self, slots: slice = ALL) -> Floats:
        first, stop, _ = slots.indices(len(self._track.row) // self.shape.outputs)
        units = slice(first * self.shape.outputs, stop * self.shape.outputs)
        figures = trusted_figures(
            self._known, units, self._operation(units), self.shape.feedthrough
        )
        return self._by_slot(figures)

    def _operation(self, units: int | slice) -> Operation:
        contradicted = is_contradicted(np.asarray(self._model.watch)[units])
        return super()._operation(units)._replace(contradicted=contradicted)

    def _attend(self, unit: int) -> None:
        status = np.asarray(self._known.status)[unit]
        row = np.asarray(self._track.row)[unit]
        count = int(np.asarray(self._model.store.status)[unit]["count"])
        if row["alarm"] == STAGGER:
            row["alarm"] += 1 + self._stagger(unit)
        elif status["frozen"]:
            if unit not in self._jobs:
                self._jobs.start(unit, self._frozen_review(unit))
            self._jobs.finish(unit)
        elif count != status["reviewed"]:
            status["frozen"] = count
            self._model.status.may_hurry_from[unit] = NEVER
            row["alarm"] += min(max(count // 4, 24), LONGEST_DELAY)
            self._work_ahead(unit)
        else:
            row["alarm"] += STAGGER

    def _stagger(self, unit: int) -> int:
        """Spreads a fleet's reviews. It rests on the data alone, so that a replay agrees."""
        samples = record.excerpt(self._model.store, unit).samples
        rises = samples[:, 1:] > samples[:, :-1]  # Subtracting would warn of MANUAL, an infinity.
        return zlib.crc32(rises.tobytes()) % STAGGER

    def _work_ahead(self, unit: int) -> None:
        """Gives the frozen review, if any, to the worker, if any, in place of an earlier one."""
        self._jobs.drop(unit)
        if self.worker and np.asarray(self._known.status)[unit]["frozen"]:
            self._jobs.start(unit, self._frozen_review(unit))

    def _frozen_review(self, unit: int, thorough: bool = False) -> Job[Finding | None]:
        """It needs no copy of the record: rows are only appended until it is applied."""
        known = self._known
        status = np.asarray(known.status)[unit]
        count = status["frozen"]
        news = status["unsearched"] + count - status["reviewed"]
        patience = 2 * LONGEST_PAUSE * (2 if knowledge.all_trusted(known, unit) else 1)
        request = Request(
            record=record.excerpt(self._model.store, unit, count),
            limits=self._limits(unit),
            channels=knowledge.channel_models(known, unit),
            noise=knowledge.noise_model(known, unit),
            feedthrough=self.shape.feedthrough,
            thorough=thorough or news >= min(0.6 * count, patience),
            arbitrary=knowledge.shows_nothing(known, unit),
            doubted=knowledge.is_doubted(known, unit),
            trusted=knowledge.all_trusted(known, unit),
            rivals=knowledge.rival_models(known, unit),
        )
        return Job(partial(review, request), partial(self._apply, unit, request.thorough))

    def _apply(self, unit: int, searched: bool, finding: Finding | None) -> None:
        status = np.asarray(self._known.status)[unit]
        news = status["frozen"] - status["reviewed"]
        status["unsearched"] = 0 if searched else status["unsearched"] + news
        before = record.excerpt(self._model.store, unit)
        if finding:
            self._take(unit, finding, before)
        after = self._make_room(unit, finding, before)
        self._install(unit, after.stride)
        dropped = len(before.ticks) - len(after.ticks)
        status["reviewed"] = max(status["frozen"] - dropped, 0)
        status["frozen"] = 0
        self._schedule(unit, len(after.ticks), after.stride, finding.spacing if finding else 1)

    def _take(self, unit: int, finding: Finding, kept: Excerpt) -> None:
        tick = int(np.asarray(self._track.row)[unit]["tick"])
        slot, output = divmod(unit, self.shape.outputs)
        for change in findings.take(self._known, unit, finding, kept, tick):
            self.changes.append(Change(slot, output, tick, *change))
        after_review(np.asarray(self._model.watch)[unit], finding, kept.stride)
        tune_load(self._model.simulation, unit, finding, kept.stride)

    def _make_room(self, unit: int, finding: Finding | None, before: Excerpt) -> Excerpt:
        """Returns the record as it is afterwards."""
        known = self._known
        retention.make_room(self._model.store, unit, finding, LEAST_ROOM)
        after = record.excerpt(self._model.store, unit)
        if after.stride != before.stride:
            factor = before.stride / after.stride
            knowledge.stretch(known, unit, factor)
        elif len(after.ticks) < len(before.ticks) - (finding.outdated if finding else 0):
            known.channels.turned_over[unit] = True
        return after

    def _install(self, unit: int, stride: int) -> None:
        """Gives the simulation model the channels that show a response."""
        responding = np.asarray(self._known.channels)[unit]["responds"]
        models = knowledge.channel_models(self._known, unit)
        channels = [
            (model if responds else model.left_out()).stretched(stride)
            for model, responds in zip(models, responding, strict=True)
        ]
        set_channels(self._model.simulation, unit, channels)
        _catch_up(self._model.simulation, self._model.store, unit)

    def _schedule(self, unit: int, samples: int, stride: int, spacing: float) -> None:
        row = np.asarray(self._track.row)[unit]
        room = record.CAPACITY - LONGEST_DELAY - samples
        growth = TRUSTED_GROWTH if knowledge.all_trusted(self._known, unit) else GROWTH
        pause = min(max(int(growth * samples), 16), LONGEST_PAUSE, room)
        row["alarm"] = row["number"] + max(pause, 1) * stride
        rest = int(SHORTEST_PAUSE * spacing * stride)
        self._model.status.may_hurry_from[unit] = row["number"] + rest
