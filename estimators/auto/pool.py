"""A pool of `auto` models: the compiled path of each row, with reviews in between.

A review's data are frozen at one row and its result takes effect at a fixed later row. So the
numbers do not depend on when, or on which thread, the work is done.
"""

import math
import zlib
from concurrent.futures import Future
from typing import Any

import numpy as np

from ..core.compiling import Floats, kernel
from ..identification import doubts, keeping, knowledge, record
from ..identification.job import Finding, Request, review
from ..identification.process import DELAY, INTEGRATING, sampled, stretched
from ..identification.record import insert_late
from ..identification.response import Channel
from ..online.interface import Shape
from ..online.pool import ALL, Change, Pool
from ..online.scoring import record_error
from ..online.screening import FRESH, screen
from ..online.stream import Track
from ..options import Method
from . import (
    forecasts,  # noqa: F401  # Importing registers what they implement.
    mixture,  # Importing registers what they implement.
)
from .mixture import State
from .twin import catch_up

STAGGER = 30  # Rows. The first review begins between this and twice this.
GROWTH = 0.3  # Of the record between reviews, while it fills.
SHORTEST_PAUSE, LONGEST_PAUSE, LONGEST_DELAY = 200, 2048, 64  # Samples.


@kernel
def _install(state: State, unit: int, channels: Floats) -> None:
    for i in range(len(channels)):
        channel = state.twin.channels[unit, i]
        channel.delay = int(channels[i, DELAY])
        channel.b0, channel.b1, channel.b2, channel.a1, channel.a2 = sampled(
            channels[i], channel.delay
        )
    catch_up(state.twin, state.store, unit, -1)


@kernel
def _take_late(track: Track, state: State, unit: int, tick: int, reading: float) -> bool:
    gate = track.gates[unit, 0]
    last, blind = gate.value, min(gate.missed, 1000)
    if screen(gate, reading, False) > FRESH:
        return False
    gate.doubted, gate.missed = math.nan, track.row[unit].tick - tick
    sample = insert_late(state.store, unit, tick, gate.value)
    if sample < 0:
        return False
    status = state.status[unit]
    status.lowest, status.highest = gate.lowest, gate.highest
    surprise = catch_up(state.twin, state.store, unit, sample)
    if not math.isnan(surprise):
        record_error(track.score[unit], surprise, gate.value - last, blind)
    return True


class AutoPool(Pool):
    _legends = (*Pool._legends, doubts.LEGEND)

    def __init__(self, method: Method, shape: Shape, size: int) -> None:
        self._known = knowledge.allocate(size * shape.outputs, shape.inputs)
        self._started: dict[int, Future[Finding | None]] = {}
        super().__init__(method, shape, size)
        self._track.row.alarm = STAGGER

    def _allocate(self, units: int) -> tuple[Any, int]:
        return mixture.allocate(units, self.shape), 1

    def _parts(self) -> dict[str, Any]:
        return super()._parts() | {"known.": self._known}

    def take_late(self, slot: int, tick: int, outputs: Floats) -> int:
        taken = 0
        for unit, reading in enumerate(outputs.tolist(), slot * self.shape.outputs):
            if math.isfinite(reading) and _take_late(self._track, self._model, unit, tick, reading):
                taken += 1
                self._start(unit)  # A review under way must include it.
        return taken

    def conclude(self, slot: int) -> None:
        for unit in self._unit_range(slot):
            self._started.pop(unit, None)
            self._known.status.frozen[unit] = count = self._model.store.status.count[unit]
            self._apply(unit, review(self._request(unit, count, True)), True)

    def restore(self, slot: int, saved: Any) -> None:
        super().restore(slot, saved)
        for unit in self._unit_range(slot):
            self._start(unit)

    def _describe_unit(self, unit: int, period: float) -> list[Channel]:
        return knowledge.describe(self._known, unit, period, self.shape.feedthrough)

    def trusted_figures(self, slots: slice = ALL) -> Floats:
        known = knowledge.Knowledge._make(self._by_slot(array)[slots] for array in self._known)
        return knowledge.trusted_figures(known, self.shape.feedthrough)

    def taught_by(self, slot: int) -> list[list[tuple[int, int, float]]]:
        return [knowledge.lessons(self._known, unit) for unit in self._unit_range(slot)]

    def _attend(self, unit: int) -> None:
        status, row = np.asarray(self._known.status)[unit], np.asarray(self._track.row)[unit]
        count = int(np.asarray(self._model.store.status)[unit]["count"])
        if row["alarm"] == STAGGER:
            row["alarm"] += 1 + self._stagger(unit)
        elif status["frozen"]:
            request, started = self._request(unit, status["frozen"]), self._started.pop(unit, None)
            finding = review(request) if started is None or started.cancel() else started.result()
            self._apply(unit, finding, request.thorough)
        elif count != status["reviewed"]:
            status["frozen"], self._model.status.may_hurry_from[unit] = count, 2**62
            row["alarm"] += min(max(count // 4, 24), LONGEST_DELAY)
            self._start(unit)
        else:
            row["alarm"] += STAGGER

    def _stagger(self, unit: int) -> int:
        """Spreads a fleet's reviews. It rests on the data alone, so that a replay agrees."""
        samples = record.excerpt(self._model.store, unit).samples
        rises = samples[:, 1:] > samples[:, :-1]  # Subtracting would warn of MANUAL, an infinity.
        return zlib.crc32(rises.tobytes()) % STAGGER

    def _start(self, unit: int) -> None:
        if stale := self._started.pop(unit, None):
            stale.cancel()
        if self.worker and (count := np.asarray(self._known.status)[unit]["frozen"]):
            self._started[unit] = self.worker.submit(review, self._request(unit, count))

    def _request(self, unit: int, count: int, thorough: bool = False) -> Request:
        known = self._known
        status = np.asarray(known.status)[unit]
        news = status["unsearched"] + count - status["reviewed"]
        return Request(
            record.excerpt(self._model.store, unit, count),
            self._limits(unit),
            known.processes[unit],
            known.noise[unit],
            self.shape.feedthrough,
            thorough
            or news
            >= min(0.6 * count, 2 * LONGEST_PAUSE * (1 + knowledge.all_trusted(known, unit))),
            knowledge.shows_nothing(known, unit),
        )

    def _apply(self, unit: int, finding: Finding | None, searched: bool) -> None:
        store, known = self._model.store, self._known
        status, row = np.asarray(known.status)[unit], np.asarray(self._track.row)[unit]
        news = status["frozen"] - status["reviewed"]
        status["unsearched"] = 0 if searched else status["unsearched"] + news
        before = record.excerpt(store, unit)
        if finding:
            for change in knowledge.take(known, unit, finding, before, int(row["tick"])):
                self.changes.append(
                    Change(*divmod(unit, self.shape.outputs), int(row["tick"]), *change)
                )
            self._tune_twin(unit, finding, before.stride)
        keeping.make_room(store, unit, finding, 2 * LONGEST_DELAY)
        after = record.excerpt(store, unit)
        if (
            len(after.ticks) < len(before.ticks) - (finding.outdated if finding else 0)
            and after.stride == before.stride
        ):
            known.channels.turned_over[unit] = True
        if after.stride != before.stride:
            known.processes[unit] = stretched(known.processes[unit], before.stride / after.stride)
        _install(
            self._model, unit, stretched(known.processes[unit], after.stride) * self._heeded(unit)
        )
        count = len(after.ticks)
        status["reviewed"], status["frozen"] = (
            max(count - len(before.ticks) + status["frozen"], 0),
            0,
        )
        pause = min(
            max(int(GROWTH * count), 16), LONGEST_PAUSE, record.CAPACITY - LONGEST_DELAY - count
        )
        row["alarm"] = row["number"] + max(pause, 1) * after.stride
        self._model.status.may_hurry_from[unit] = row["number"] + SHORTEST_PAUSE * after.stride

    def _heeded(self, unit: int) -> Floats:
        """Zeroes the gain of each channel that shows no response."""
        factors = np.ones_like(self._known.processes[unit])
        factors[:, 0] = np.asarray(self._known.channels)[unit]["responds"]
        return factors

    def _tune_twin(self, unit: int, finding: Finding, stride: int) -> None:
        """From the slowest roots of the noise filter."""
        load, verdicts = np.asarray(self._model.twin.load)[unit], finding.verdicts
        load["responds"] = any(verdict.responds for verdict in verdicts)
        load["sound"] = load["responds"] and all(v.gain_trusted for v in verdicts if v.responds)
        load["trusted"] = load["responds"] and all(not v.responds or not v.doubt for v in verdicts)
        load["ramps"] = any(
            v.responds and c[INTEGRATING] for v, c in zip(verdicts, finding.channels, strict=True)
        )
        f1, f2, c1, c2 = finding.noise.tolist()
        decay, memory = (
            min(max((math.sqrt(max(a * a - 4 * b, 0)) - a) / 2, 1e-6), 1)
            for a, b in ((f1, f2), (c1, c2))
        )
        rows = stride * finding.spacing
        load["decay"] = 1 if load["ramps"] else decay ** (1 / rows)
        load["trust"] = 1 - min(memory / decay, 0.995) ** (1 / rows)
