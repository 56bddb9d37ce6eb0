"""Many models of one method and shape, in shared arrays, advanced by one compiled call."""

import functools
from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..core import skips, state
from ..core.compiling import (
    Flags,
    Floats,
    Integers,
    address_of,
    call_at,
    inline,
    kernel,
    was_never_compiled,
)
from ..core.migration import as_array, as_text, upgraded
from ..core.summaries import places_of
from ..identification import doubts, informative_spans, knowledge
from ..identification.description import Operation
from ..identification.record import INPUTS, OUTPUT, Excerpt, excerpt
from ..identification.rehearsal import compile_review
from ..identification.response import NO_DATA, Channel, explained, is_starved
from ..options import Method, read_method
from .false_starts import audit
from .forecasts import Room, forecast
from .interface import Shape, Status
from .periodic import Job, Jobs
from .prefetching import plan_prefetching, prefetch_ahead
from .screening import refused_codes
from .stream import ROWS_FREE, Track, Wiring, allocate_track, step

NO_PLANS, NO_TICKS = np.empty((0, 0, 0)), np.empty(0, np.int64)
ALL = slice(None)
LEGENDS = (skips.LEGEND, doubts.LEGEND)
OUTLAST_A_FALSE_START = ("past", "gates.", "holding.", "row.", "skipped", "model.store.")


class Predictions(NamedTuple):
    """Arrays by row and output. `forecasts` adds the path, its low and its high, by lead.

    `rows_free` counts from the last row with a measurement, and is 0 in such a row.
    """

    predicted: Floats
    low: Floats
    high: Floats
    next: Floats
    forecasts: Floats
    rows_free: Floats


class Change(NamedTuple):
    """A channel that is no longer what it was. `old` and `new` hold `KeyFigures`, in rows."""

    slot: int
    output: int
    tick: int
    input: int
    integrating: bool
    old: Floats
    new: Floats
    began: int  # A tick, like that at which it was found.


class TrustedFigures(NamedTuple):
    """Names the last axis of `Pool.trusted_figures`: `TrustedFigures(*figures[slot, y, u])`.

    Times are in rows. A figure that is not trusted, or that the channel does not have, is NaN.
    """

    gain: float
    slope: float  # Of an integrating channel, in a row.
    dead_time: float  # Known just when the whole channel is trusted.
    time_constant: float


class Errors(NamedTuple):
    """Names the last axis of `Pool.errors`: `Errors(*errors[slot, y])`. Recent RMS, or NaN."""

    predicting: float
    holding: float  # Of taking the last measurement for the next.


class _Batch(NamedTuple):
    slots: Integers
    rows: Floats
    restarts: Flags
    ticks: Integers
    plans: Floats
    results: Floats
    forecasts: Floats
    prefetching: Integers
    is_due: Flags  # After each row, for an alarm or an audit.
    forecaster: Any  # The address of `_forecast`, which only a horizon needs compiled.


@kernel
def _advance(track: Track, model: Any, shape: Shape, batch: _Batch, room: Room, start: int) -> int:
    """Fills the batch from `start`, until a row whose model must be attended to first.

    Returns that row, or the number of rows.
    """
    for r in range(start, len(batch.rows)):
        if r > start and _is_due(track, shape, batch.slots[r]):
            return r
        prefetch_ahead(batch.prefetching, model.store, batch.slots[r:], shape.outputs)
        for output in range(shape.outputs):
            unit = batch.slots[r] * shape.outputs + output
            row = track.row[unit]
            restart = batch.restarts[r]
            if len(batch.ticks):
                restart |= batch.ticks[r] != row.tick + 1  # It may have been set aside for a while.
                row.tick = batch.ticks[r]
            elif row.number > 0:
                row.tick += 1 + restart
            step(
                track, model, shape, unit, batch.rows[r], output, restart, batch.results[r, output]
            )
        if shape.horizon:
            slot = np.int64(batch.slots[r])
            inputs = batch.plans[r] if len(batch.plans) else room.plan[:0]
            call_at(batch.forecaster, (track, model, shape, slot, inputs, room, batch.forecasts[r]))
        batch.is_due[r] = _is_due(track, shape, batch.slots[r])
    return len(batch.rows)


@inline
def _is_due(track: Track, shape: Shape, slot: int) -> bool:
    for unit in range(slot * shape.outputs, (slot + 1) * shape.outputs):
        row = track.row[unit]
        if row.number >= min(row.alarm, row.audit):
            return True
    return False


@kernel
def _forecast(
    track: Track, model: Any, shape: Shape, slot: int, inputs: Floats, room: Room, bands: Floats
) -> None:
    for output in range(shape.outputs):
        forecast(track, model, shape, slot * shape.outputs + output, inputs, room, bands[output])


def is_first_start() -> bool:
    """No estimator is in the compile cache."""
    return was_never_compiled(_advance)


# An address holds only in this process, so a pool that is pickled must not take it along.
_forecasters: WeakKeyDictionary[Pool, Any] = WeakKeyDictionary()


class Pool:
    """What `AutoPool` and `ClassicalPool` share."""

    runs_free = False  # It learns and predicts with few measurements, or none.

    def __init__(self, method: Method, shape: Shape, size: int) -> None:
        self.method, self.shape = method, shape
        self.changes: list[Change] = []  # For the caller to take.
        self._jobs = Jobs()
        self._known = knowledge.allocate(size * shape.outputs, shape.inputs)
        self._model, depth = self._allocate(size * shape.outputs)
        self._track = allocate_track(size * shape.outputs, shape, depth, self.runs_free)
        self._room = Room.of(shape.horizon, shape.inputs)
        self._prefetching = plan_prefetching(size * shape.outputs, self._track, self._model)

    @property
    def worker(self) -> Executor | None:
        """May do periodic work ahead of time."""
        return self._jobs.worker

    @worker.setter
    def worker(self, worker: Executor | None) -> None:
        self._jobs.worker = worker

    def _allocate(self, units: int) -> tuple[Any, int]:
        """The estimator's state, and how many rows of the past it reads."""
        raise NotImplementedError

    def wiring(self, slot: int) -> Wiring:
        """By output, for the caller to fill in."""
        return Wiring._make(array[self._units(slot)] for array in self._track.fixed_wiring)

    def compile(self) -> None:
        """Loads or compiles now what later calls would stall on."""
        spare = type(self)(self.method, Shape(1, 1, horizon=min(self.shape.horizon, 1)), 1)
        rng = np.random.default_rng(0)
        rows = rng.normal(size=(120, 1)).cumsum(axis=0) * [1, 1]
        rows[:, 1] = np.roll(rows[:, 1], 2) + rng.normal(size=len(rows))
        spare.update(np.zeros(len(rows), np.int64), rows, np.zeros(len(rows), np.bool_))
        spare.prepare_free_run(0)
        spare.take_late(0, len(rows) - 1, rows[-1, 1:])
        spare.conclude(0)
        spare.describe(0, 1.0)
        spare.statuses(0)
        compile_review()

    def update(
        self,
        slots: Integers,
        rows: Floats,
        restarts: Flags,
        ticks: Integers = NO_TICKS,
        plans: Floats = NO_PLANS,
    ) -> Predictions:
        """Predicts each row, then learns from it. Row r belongs to the model in `slots[r]`.

        A row holds the inputs, the outputs and what `wiring` names; NaN is a missing value.
        `restarts` marks the rows after a long gap, and `ticks` numbers them on the time grid.
        Forecasts hold the inputs, or follow `plans[r]`, the inputs of the rows after r.
        """
        results = np.empty((len(rows), self.shape.outputs, ROWS_FREE + 1))
        forecasts = np.empty((len(rows), self.shape.outputs, 3, self.shape.horizon))
        plans = np.ascontiguousarray(plans, np.float64)  # As `_forecaster` was compiled for.
        forecaster = self._forecaster() if self.shape.horizon else 0
        is_due = np.empty(len(rows), np.bool_)
        batch = _Batch(
            slots,
            rows,
            restarts,
            ticks,
            plans,
            results,
            forecasts,
            self._prefetching,
            is_due,
            forecaster,
        )
        done = 0
        while done < len(rows):
            start = done
            done = _advance(self._track, self._model, self.shape, batch, self._room, start)
            for r in places_of(is_due[start:done]).tolist():
                self._see_to(int(slots[start + r]))
        predicted, low, high, following, rows_free = results.transpose(2, 0, 1)
        return Predictions(predicted, low, high, following, forecasts, rows_free)

    def _see_to(self, slot: int) -> None:
        for unit in self._unit_range(slot):
            row = np.asarray(self._track.row)[unit]
            if row["number"] >= row["audit"]:
                self._audit(unit)
            if row["number"] >= row["alarm"]:
                self._attend(unit)

    def _forecaster(self) -> Any:
        if self not in _forecasters:
            inputs, bands = np.empty((0, 0)), np.empty((0, 0, 0))
            arguments = self._track, self._model, self.shape, 0, inputs, self._room, bands
            _forecasters[self] = address_of(_forecast, *arguments)
        return _forecasters[self]

    def forecast(self, slot: int, inputs: Floats) -> Floats:
        """The path, its low and its high for each output, over the rows of `inputs`."""
        bands = np.empty((self.shape.outputs, 3, len(inputs)))
        room = Room.of(len(inputs), self.shape.inputs)
        _forecast(self._track, self._model, self.shape, slot, inputs, room, bands)
        return bands

    def describe(self, slot: int, period: float) -> list[list[Channel]]:
        """The channels by output and input, with `period` as the time between rows."""
        return [
            explained(self._describe_unit(unit, period), self._track.skipped[unit])
            for unit in self._unit_range(slot)
        ]

    def _describe_unit(self, unit: int, period: float) -> list[Channel]:
        raise NotImplementedError

    def trusted_figures(self, slots: slice = ALL) -> Floats:
        """By slot, output and input, the fields of `TrustedFigures`."""
        raise NotImplementedError

    def doubts(self, slots: slice = ALL) -> list[list[list[str | None]]]:
        """By slot, output and input, the code that `describe` would give, at far less cost."""
        units = self._units_of(slots)
        codes = np.array(doubts.CODES, object)[self._doubt_codes(units)]
        has_no_fit = np.isnan(self._known.figures[units, :, 0]).any(axis=-1)
        is_undescribed = has_no_fit | np.isin(codes, [*doubts.MISLEADING, "no_response"])
        codes[is_undescribed & is_starved(self._track.skipped[units])[:, None]] = NO_DATA
        return self._by_slot(codes).tolist()

    def _doubt_codes(self, units: slice) -> Integers:
        """By unit and input, places in `doubts.CODES`."""
        raise NotImplementedError

    def taught_by(self, slot: int) -> list[list[tuple[int, int, float]]]:
        """By output, the first and last tick of each stretch that taught it, and its share."""
        return list(map(informative_spans.listed, self._known.informative_spans[self._units(slot)]))

    def statuses(self, slot: int) -> list[Status]:
        """By output, what is particular to the method."""
        return [{} for _ in self._unit_range(slot)]

    def recovery_errors(self, slots: slice = ALL) -> Floats:
        """By slot and output, for a method that has them."""
        return np.full(self._by_slot(self._track.row)[slots].shape, np.nan)

    def input_for(self, slot: int, wanted: Floats) -> Floats:
        """By output, the first input's newest value that would give `wanted` in the next row."""
        raise ValueError("this needs a regression method with the option inverse=True")

    def review(self, slot: int) -> Job[Any] | None:
        """Frozen now, for a method that leaves its reviews to the caller. None for any other."""

    def review_pause(self, slot: int) -> int | None:
        """The rows until such a review is worth its cost. None for any other method."""

    def take_late(self, slot: int, tick: int, outputs: Floats) -> int:
        """Learns from measurements of an earlier row. Returns how many it could use."""
        return 0

    def conclude(self, slot: int) -> None:
        """Does all periodic work now, so that `describe` rests on every row so far."""

    def prepare_free_run(self, slot: int) -> None:
        """Fits now, to every row so far, what a long run without measurements needs."""

    def _attend(self, unit: int) -> None:
        """Does a unit's periodic work, and sets its next alarm."""

    def _audit(self, unit: int) -> None:
        """After a false start, the estimator begins anew. The sound part of its record stays."""
        if not audit(self._track, self._model.store, unit, self.shape.feedthrough):
            return
        self._jobs.drop(unit)
        blank = type(self)(self.method, self.shape, 1)
        for name, array in self._arrays.items():
            if not name.startswith(OUTLAST_A_FALSE_START):
                array[unit] = blank._arrays[name][0]
        self._track.row.alarm[unit] = self._track.row.number[unit] + blank._track.row.alarm[0]

    def record(self, slot: int, output: int) -> tuple[Excerpt, Floats]:
        """A copy of the rows that it keeps, and their origins: the output's, then the inputs'."""
        unit = slot * self.shape.outputs + output
        samples, ticks, stride = excerpt(self._model.store, unit)
        origins = np.asarray(self._track.gates)[unit]["origin"].copy()
        return Excerpt(samples.copy(), ticks.copy(), stride), origins

    def skipped(self, slots: slice = ALL) -> dict[str, Integers]:
        """The rows not learnt from, by reason, then by slot and output."""
        counts = self._by_slot(self._track.skipped)[slots]
        return {name: counts[:, :, code].copy() for code, name in skips.REASONS.items()}

    def levels(self, slot: int) -> Floats:
        """By input and then output, the last, lowest and highest value believed, or NaN."""
        gates = self._gates_by_column(slot)
        levels = np.column_stack([gates["value"], gates["lowest"], gates["highest"]])
        return levels + np.where(gates["readings"] > 0, gates["origin"], np.nan)[:, None]

    def usual_ranges(self, slot: int) -> list[tuple[float, float] | None]:
        """Likewise, the range that holds nine tenths of the samples that it keeps."""
        records = [excerpt(self._model.store, unit).samples for unit in self._unit_range(slot)]
        signals = [*records[0][INPUTS:], *(samples[OUTPUT] for samples in records)]
        ranges: list[tuple[float, float] | None] = []
        for values, origin in zip(signals, self._gates_by_column(slot)["origin"], strict=True):
            ordered = np.sort(values[np.isfinite(values)])
            tail = len(ordered) // 20
            ends = (origin + ordered[[tail, -1 - tail]]).tolist() if tail else None
            ranges.append(ends and (ends[0], ends[1]))
        return ranges

    def fault_codes(self, slot: int, rows: Floats) -> Flags:
        """Which inputs and outputs of `rows` are codes that screening does not believe."""
        gates = self._gates_by_column(slot)
        return refused_codes(gates, rows[..., : len(gates)])

    def _gates_by_column(self, slot: int) -> np.ndarray:
        gates = np.asarray(self._track.gates)[self._units(slot)]
        # Each output's unit screens the inputs too, and they see the same readings.
        return np.concatenate([gates[0, 1:], gates[:, 0]])

    def errors(self, slots: int | slice = ALL) -> Floats:
        """By slot and output, the fields of `Errors`."""
        score = self._by_slot(self._track.score)[slots]
        squares = np.stack([score["squared"], score["squared_holding"]], axis=-1)
        return np.where(score["errors"][..., None] > 0, np.sqrt(squares), np.nan)

    def save(self, slot: int) -> state.Saved:
        saved = state.save(self._arrays, self._units(slot))
        saved["method"] = as_array(self.method.spelt_out)
        saved["feedthrough"] = np.array(self.shape.feedthrough)
        for legend in LEGENDS:
            saved |= legend.save()
        return saved

    def restore(self, slot: int, saved: Mapping[str, Any]) -> None:
        """Raises ValueError, and changes nothing, if `saved` is of another method or structure."""
        saved = self._completed(upgraded(saved))
        # Arrays of the same sizes can mean different things. The daemon's format 1 did not say.
        if "method" in saved and (
            read_method(as_text(saved["method"])).structure != self.method.structure
            or saved["feedthrough"] != self.shape.feedthrough
        ):
            raise ValueError("the saved state is of another estimator or shape: see its options")
        for legend in LEGENDS:
            saved = legend.renumbered(saved)
        state.restore(self._arrays, self._units(slot), saved)

    def _completed(self, saved: state.Saved) -> state.Saved:
        """With whatever stands in for arrays that an earlier release did not save."""
        return saved

    def _limits(self, unit: int) -> Floats:
        """The inputs' limits, as distances from their origins."""
        origins = np.asarray(self._track.gates)[unit, 1:]["origin"]
        return self._track.fixed_wiring.limits[unit] - origins[:, None]

    def _operation(self, units: int | slice) -> Operation:
        gates = np.asarray(self._track.gates)[units, 1:]
        return Operation(gates["value"], gates["origin"])

    def _parts(self) -> dict[str, Any]:
        return {"": self._track, "model.": self._model, "known.": self._known}

    @functools.cached_property
    def _arrays(self) -> dict[str, np.ndarray]:
        return dict(
            pair for prefix, part in self._parts().items() for pair in state.fields(part, prefix)
        )

    def _by_slot(self, by_unit: np.ndarray) -> np.ndarray:
        """A view in which the axis of the units is split into slot and output."""
        return np.asarray(by_unit).reshape(-1, self.shape.outputs, *by_unit.shape[1:])

    def _unit_range(self, slot: int) -> range:
        return range(slot * self.shape.outputs, (slot + 1) * self.shape.outputs)

    def _units_of(self, slots: slice) -> slice:
        first, stop, _ = slots.indices(len(self._track.row) // self.shape.outputs)
        return slice(first * self.shape.outputs, stop * self.shape.outputs)

    def _units(self, slot: int) -> slice:
        return slice(slot * self.shape.outputs, (slot + 1) * self.shape.outputs)
