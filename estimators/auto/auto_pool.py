"""A pool of `auto` models: the compiled path of each row, with reviews in between.

A review's data are frozen at one row and its result takes effect at a fixed later row. So the
numbers do not depend on when, or on which thread, the work is done.
"""

import math
import zlib
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..core import state
from ..core.compiling import Floats, Integers, kernel
from ..identification import findings, knowledge, record, retention
from ..identification.description import Operation, describe, doubt_codes, trusted_figures
from ..identification.record import Excerpt, Store
from ..identification.response import Channel
from ..identification.review import Finding, Request, review
from ..online.interface import Shape
from ..online.periodic import Job
from ..online.pool import ALL, Change, Pool
from ..online.scoring import are_rare, restate
from ..online.stream import NEVER
from ..options import Method
from ..soft_sensor import fitting, installing
from ..soft_sensor.fitting import Channels, Fitted
from ..soft_sensor.strays import without_mistyped
from . import forecasts, learning, mixture  # noqa: F401  # They register what they implement.
from .contradiction import after_review, has_drifted, is_contradicted
from .late_results import file_result, score_result
from .simulation_model import CaughtUp, SimulationModel, catch_up, set_channels, tune_load
from .state import LONGEST_TRIAL, allocate, bank_reach

STAGGER = 30  # Rows. The first review begins between this and twice this.
GROWTH = 0.55  # Of the record between reviews, while it fills.
TRUSTED_GROWTH = 1.0  # A trusted model can wait, since a contradiction brings a review forward.
EARLY_GROWTH, FEW = 0.1, 150  # While rare measurements are so few, each teaches much.
SHORTEST_PAUSE = 200  # Measurements before surprises may bring a review forward.
LONGEST_PAUSE = 2048  # Samples.
LEAST_ROOM = 400  # Samples. With less, the next review would come too soon to be worth its cost.
LONGEST_DELAY = 64  # Rows from freezing a review to applying it.
URGENT_DELAY = 6  # The same, while predictions wait for a soft sensor.
SHARP = 0.02  # Of the gain. With a smaller standard error, more of the same data add nothing.
MOST_PASSES = 7  # Reviews in a row that a settled model may go without.
KEPT_ON_PASSING = 512  # The newest samples, whose inputs still drive the output.
ROUND_BITS = 4  # A length with so many digits is within an eighth of any other.


class Reviewed(NamedTuple):
    finding: Finding | None
    soft_sensor: Fitted | None


@kernel
def _catch_up(model: SimulationModel, store: Store, unit: int, watched: int) -> CaughtUp:
    return catch_up(model, store, unit, watched)


def _review_and_fit(request: Request, with_soft_sensor: bool) -> Reviewed:
    request = request._replace(record=without_mistyped(request.record))
    finding = review(request)
    if not with_soft_sensor:
        return Reviewed(finding, None)
    kept = request.record.since(finding.outdated if finding else 0)
    return Reviewed(finding, fitting.fit(kept, Channels.of(finding)))


def _has_few_results(kept: Excerpt) -> bool:
    return kept.spacing > 2 and len(kept.places()) < FEW


class AutoPool(Pool):
    runs_free = True

    def __init__(self, method: Method, shape: Shape, size: int) -> None:
        super().__init__(method, shape, size)
        self._track.row.alarm = STAGGER
        self._forecast_fits: dict[int, tuple[tuple[int, ...], Fitted | None]] = {}

    def _allocate(self, units: int) -> tuple[Any, int]:
        return allocate(units, self.shape), 1

    def take_late(self, slot: int, tick: int, outputs: Floats) -> int:
        taken = 0
        for unit, reading in enumerate(outputs.tolist(), slot * self.shape.outputs):
            if not math.isfinite(reading):
                continue
            filed = file_result(self._track, self._model, unit, tick, reading)
            if filed.sample < 0:
                continue
            taken += 1
            self._forecast_fits.pop(unit, None)
            surprise = self._catch_up(unit, filed.sample if filed.is_new else -1)
            if math.isfinite(surprise):
                score_result(self._track, unit, filed, surprise)
            self._work_ahead(unit)  # A review under way must include it.
        return taken

    def conclude(self, slot: int) -> None:
        for unit in self._unit_range(slot):
            self._jobs.drop(unit)
            self._freeze(unit)
            self._frozen_review(unit, thorough=True).run()

    def prepare_free_run(self, slot: int) -> None:
        self._model.status.needs_soft_sensor[self._units(slot)] = True
        self.conclude(slot)

    def forecast(self, slot: int, inputs: Floats) -> Floats:
        """A long one borrows a soft sensor, where no missing measurement has called for one."""
        is_ready = self._model.soft_sensor.runners.status.ready
        is_long = len(inputs) > bank_reach(self._model)
        borrowers = [unit for unit in self._unit_range(slot) if is_long and not is_ready[unit]]
        for unit in borrowers:
            if fitted := self._forecast_fit(unit):
                self._install_soft_sensor(unit, fitted)
                self._catch_soft_sensor_up(unit)
        bands = super().forecast(slot, inputs)
        is_ready[borrowers] = False
        return bands

    def _forecast_fit(self, unit: int) -> Fitted | None:
        """It rests on the record up to a round length, so that asking often costs little."""
        status = np.asarray(self._known.status)[unit]
        count = int(self._model.store.status.count[unit])
        count -= count % (1 << max(count.bit_length() - ROUND_BITS, 0))
        kept = record.excerpt(self._model.store, unit, count)
        key = (count, int(status["reviewed"]), int(kept.ticks[-1:].sum()))
        if unit not in self._forecast_fits or self._forecast_fits[unit][0] != key:
            self._forecast_fits[unit] = key, fitting.fit(kept, self._channels(unit))
        return self._forecast_fits[unit][1]

    def restore(self, slot: int, saved: Mapping[str, Any]) -> None:
        super().restore(slot, saved)
        for unit in self._unit_range(slot):
            self._forecast_fits.pop(unit, None)
            self._work_ahead(unit)

    def _completed(self, saved: state.Saved) -> state.Saved:
        """Format 1 kept no regressors and had no soft sensor. Each is made when it is needed."""
        if "model.regressors" in saved:
            return saved
        blanks = state.fields(allocate(self.shape.outputs, self.shape), "model.")
        new = ("model.soft_sensor.", "model.regress")
        return saved | {name: array for name, array in blanks if name.startswith(new)}

    def _describe_unit(self, unit: int, period: float) -> list[Channel]:
        return describe(self._known, unit, self._operation(unit), period, self.shape.feedthrough)

    def trusted_figures(self, slots: slice = ALL) -> Floats:
        units = self._units_of(slots)
        figures = trusted_figures(
            self._known, units, self._operation(units), self.shape.feedthrough
        )
        return self._by_slot(figures)

    def _doubt_codes(self, units: slice) -> Integers:
        return doubt_codes(self._known, units, self._operation(units))

    def _operation(self, units: int | slice) -> Operation:
        contradicted = is_contradicted(np.asarray(self._model.watch)[units])
        return super()._operation(units)._replace(contradicted=contradicted)

    def _attend(self, unit: int) -> None:
        status = np.asarray(self._known.status)[unit]
        row = np.asarray(self._track.row)[unit]
        count = int(np.asarray(self._model.store.status)[unit]["count"])
        if row["alarm"] == STAGGER:
            row["alarm"] += 1 + self._stagger(unit)
        elif self._asks_for_soft_sensor(unit):
            self._begin_review(unit, URGENT_DELAY)
        elif status["frozen"]:
            if unit not in self._jobs:
                self._jobs.start(unit, self._frozen_review(unit))
            self._jobs.finish(unit)
        elif count == status["reviewed"]:
            row["alarm"] += STAGGER
        elif self._is_settled(unit, count):
            self._pass_over_settled(unit, count)
        elif self._model.status.has_news[unit]:
            is_urgent = _has_few_results(record.excerpt(self._model.store, unit))
            self._begin_review(
                unit, URGENT_DELAY if is_urgent else min(max(count // 4, 24), LONGEST_DELAY)
            )
        else:
            self._pass_over(unit)

    def _begin_review(self, unit: int, delay: int) -> None:
        row = np.asarray(self._track.row)[unit]
        self._freeze(unit)
        row["alarm"] = row["number"] + delay
        self._work_ahead(unit)

    def _asks_for_soft_sensor(self, unit: int) -> bool:
        own = np.asarray(self._model.status)[unit]
        return bool(own["may_ask"] and own["needs_soft_sensor"])

    def _freeze(self, unit: int) -> None:
        own = np.asarray(self._model.status)[unit]
        self._known.status.frozen[unit] = self._model.store.status.count[unit]
        # Trusted channels forecast well enough alone, as far as trials can set their band.
        leads_served = LONGEST_TRIAL if knowledge.all_trusted(self._known, unit) else 1
        own["fits_soft_sensor"] = own["needs_soft_sensor"] or self.shape.horizon > leads_served
        own["needs_soft_sensor"] = own["has_news"] = own["may_rest"] = False
        # A drift may go on, at a pace that the next rows alone would not show.
        own["passes"] = MOST_PASSES if has_drifted(np.asarray(self._model.watch)[unit]) else 0
        own["may_ask"] = not own["fits_soft_sensor"]
        own["may_hurry_from"] = NEVER

    def _pass_over(self, unit: int) -> None:
        """With no new measurement, all that is known stays. Only the record needs room."""
        retention.make_room(self._model.store, unit, None, LEAST_ROOM, may_halve=False)
        kept = record.excerpt(self._model.store, unit)
        self._known.status.reviewed[unit] = min(self._known.status.reviewed[unit], len(kept.ticks))
        self._schedule(unit, kept, 1)

    def _is_settled(self, unit: int, count: int) -> bool:
        """The model is known well, and the rows since its last review have all borne it out.

        With several inputs, a weak one's drift could hide behind the others.
        """
        own = np.asarray(self._model.status)[unit]
        if not own["rests"] or own["passes"] >= MOST_PASSES or self.shape.inputs > 1:
            return False
        (gain, *_), (error, *_) = self._known.figures[unit, 0]
        is_full = count > record.CAPACITY - LEAST_ROOM
        unreviewed = count - np.asarray(self._known.status)[unit]["reviewed"]
        return bool(
            error < SHARP * abs(gain)
            and not has_drifted(np.asarray(self._model.watch)[unit])
            and not (own["needs_soft_sensor"] or own["fits_soft_sensor"])
            and not (is_full and unreviewed < KEPT_ON_PASSING + LEAST_ROOM)
        )

    def _pass_over_settled(self, unit: int, count: int) -> None:
        """Rows that brought no news make room first."""
        store = self._model.store
        np.asarray(self._model.status)[unit]["passes"] += 1
        if count > record.CAPACITY - LEAST_ROOM:
            reviewed = int(np.asarray(self._known.status)[unit]["reviewed"])
            record.drop(store, unit, reviewed, count - KEPT_ON_PASSING)
            np.asarray(self._known.channels)[unit]["turned_over"] = True
        row = np.asarray(self._track.row)[unit]
        row["alarm"] = row["number"] + self._pause(unit, record.excerpt(store, unit))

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

    def _frozen_review(self, unit: int, thorough: bool = False) -> Job[Reviewed]:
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
        # A soft sensor on a trusted plant has little to learn between thorough reviews.
        is_settled = request.trusted and not (request.thorough or _has_few_results(request.record))
        is_wanted = bool(self._model.status.fits_soft_sensor[unit])
        keeps = is_wanted and is_settled and self._model.soft_sensor.runners.status.ready[unit]
        compute = partial(_review_and_fit, request, is_wanted and not keeps)
        return Job(compute, partial(self._apply, unit, request.thorough, keeps))

    def _apply(
        self, unit: int, searched: bool, keeps_soft_sensor: bool, reviewed: Reviewed
    ) -> None:
        finding, fitted = reviewed
        status = np.asarray(self._known.status)[unit]
        news = status["frozen"] - status["reviewed"]
        status["unsearched"] = 0 if searched else status["unsearched"] + news
        before = record.excerpt(self._model.store, unit)
        if finding:
            self._take(unit, finding, before)
        after = self._make_room(unit, finding, before)
        channels = self._channels(unit)
        is_resampled = after.stride != before.stride
        is_outdated = is_resampled or not channels.sound or bool(finding and finding.outdated)
        if (fitted and is_resampled) or (keeps_soft_sensor and is_outdated):
            self._adopt(unit, fitting.fit(after, channels))
        elif not keeps_soft_sensor:
            self._adopt(unit, fitted)
        set_channels(
            self._model.simulation, unit, [one.stretched(after.stride) for one in channels.models]
        )
        self._catch_up(unit)
        is_plain = all(one.is_plain for one in channels.models)
        is_trusted = np.asarray(self._model.simulation.load)[unit]["trusted"]
        np.asarray(self._model.status)[unit]["may_rest"] = is_plain and is_trusted
        dropped = len(before.ticks) - len(after.ticks)
        status["reviewed"] = max(status["frozen"] - dropped, 0)
        status["frozen"] = 0
        self._schedule(unit, after, finding.spacing if finding else 1)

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

    def _channels(self, unit: int) -> Channels:
        load = np.asarray(self._model.simulation.load)[unit]
        responding = np.asarray(self._known.channels)[unit]["responds"]
        models = knowledge.channel_models(self._known, unit)
        return Channels.responding(models, responding, load["sound"], load["in_loop"])

    def _adopt(self, unit: int, fitted: Fitted | None) -> None:
        """Where results are rare, the errors so far were mostly those of fits that knew less."""
        self._install_soft_sensor(unit, fitted)
        score = np.asarray(self._track.score)[unit]
        if fitted and are_rare(score):
            restate(score, fitted.surprises(), fitted.changes)

    def _install_soft_sensor(self, unit: int, fitted: Fitted | None) -> None:
        stride = int(self._model.store.status.stride[unit])
        installing.install(self._model.soft_sensor, unit, fitted, stride)

    def _catch_up(self, unit: int, watched: int = -1) -> float:
        """Brings the models to the present. Returns the surprise at the sample `watched`."""
        surprise, driven = _catch_up(self._model.simulation, self._model.store, unit, watched)
        if self._model.soft_sensor.runners.status.ready[unit]:
            return self._catch_soft_sensor_up(unit, watched, driven)
        return surprise

    def _catch_soft_sensor_up(
        self, unit: int, watched: int = -1, driven: float = math.nan
    ) -> float:
        kept = record.excerpt(self._model.store, unit)
        models = self._channels(unit).models
        return installing.catch_up(self._model.soft_sensor, unit, kept, models, watched, driven)

    def _schedule(self, unit: int, kept: Excerpt, spacing: float) -> None:
        row = np.asarray(self._track.row)[unit]
        row["alarm"] = row["number"] + self._pause(unit, kept)
        rest = int(SHORTEST_PAUSE * spacing * kept.stride)
        np.asarray(self._model.status)[unit]["may_hurry_from"] = row["number"] + rest

    def _pause(self, unit: int, kept: Excerpt) -> int:
        """Rows until the next review."""
        samples = len(kept.ticks)
        room = record.CAPACITY - LONGEST_DELAY - samples
        growth = TRUSTED_GROWTH if knowledge.all_trusted(self._known, unit) else GROWTH
        if _has_few_results(kept):
            growth = EARLY_GROWTH
        return max(min(max(int(growth * samples), 16), LONGEST_PAUSE, room), 1) * kept.stride
