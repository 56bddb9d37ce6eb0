"""A pool of one classical method, judged by the same review as `auto`.

The review changes no prediction. So it has no place in the rows' order, and is done on request.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..core import state
from ..core.compiling import Flags, Floats, Integers, kernel
from ..core.vectors import copy_past, push
from ..identification import doubts, findings, knowledge, record
from ..identification.description import describe, doubt_codes
from ..identification.response import Channel
from ..identification.review import Finding, Request, blank_model, review
from ..methods.wrappers.inverse import allocate_regression, invert
from ..methods.wrappers.lagged import Lagged, allocate_lagged, build_regressors, lagged_regressors
from ..methods.wrappers.parallel import allocate_parallel
from ..methods.wrappers.preprocessing import allocate_preprocessed
from ..methods.wrappers.recorder import Recorded
from ..online.interface import Shape, Status, status
from ..online.periodic import Job
from ..online.pool import ALL, Pool, TrustedFigures
from ..online.stream import Track
from ..options import Classical, Impulse, LaggedMethod, Neural
from .step_test import describe_by_test

FIRST_REVIEW = 60  # Rows.
GROWTH = 0.3  # The share of the record that is new by the next review.
SHORTEST_PAUSE = 20  # Rows.
UNDESCRIBED = -1  # In place of a doubt's code, since the start.


class Standing(NamedTuple):
    """By unit. The figures are as last described, so that reading them costs no step test."""

    figures: Floats  # By input, the fields of `TrustedFigures`.
    recovery_error: Floats
    review_owed: Flags  # It was restored from a state that held no verdicts.


def _allocate_standing(units: int, inputs: int) -> Standing:
    return Standing(
        figures=np.full((units, inputs, len(TrustedFigures._fields)), np.nan),
        recovery_error=np.full(units, np.nan),
        review_owed=np.zeros(units, np.bool_),
    )


@kernel
def _input_for(track: Track, model: Lagged, shape: Shape, unit: int, wanted: float) -> float:
    past, gates = track.scratch_past, track.gates[unit]
    copy_past(track.past[unit], past)
    for signal in range(1, len(past) if shape.feedthrough else 0):
        push(past[signal], past[signal, 0])
    target = wanted - gates[0].origin - build_regressors(model.lags, past, model.scratch_x)
    return gates[1].origin + invert(model.regression, unit, model.scratch_x, target)


def _allocate_model(method: Classical, units: int, shape: Shape) -> Any:
    if isinstance(method, LaggedMethod):
        regression = allocate_regression(method, units, lagged_regressors(method, shape.inputs))
        model = allocate_lagged(method, regression, units, shape.inputs)
    else:
        model = method.module.allocate(method, units, shape)
    if isinstance(method, Neural) and method.error == "output":
        model = allocate_parallel(model, units, shape.inputs, method.depth)
    if method.detrend or method.filter < 1:
        model = allocate_preprocessed(method, model, units, shape.inputs)
    return model


class ClassicalPool(Pool):
    def __init__(self, method: Classical, shape: Shape, size: int) -> None:
        self._options = method
        super().__init__(method, shape, size)
        self._track.fixed_wiring.columns.credulous = (
            isinstance(method, Impulse) and method.route != "ridge"
        )
        self._standing = _allocate_standing(size * shape.outputs, shape.inputs)
        self._codes = np.full((size * shape.outputs, shape.inputs), UNDESCRIBED)

    def _allocate(self, units: int) -> tuple[Any, int]:
        model = _allocate_model(self._options, units, self.shape)
        store = record.allocate_store(units, self.shape.inputs, self._options.evidence)
        return Recorded(model, store), self._options.depth

    def _parts(self) -> dict[str, Any]:
        return super()._parts() | {"standing.": self._standing}

    def _completed(self, saved: state.Saved) -> state.Saved:
        """Format 1 kept no verdicts on a classical method."""
        if "known.channels.code" in saved:
            return saved
        known = knowledge.allocate(self.shape.outputs, self.shape.inputs)
        standing = _allocate_standing(self.shape.outputs, self.shape.inputs)
        standing.review_owed[:] = True
        blanks = [*state.fields(known, "known."), *state.fields(standing, "standing.")]
        return saved | dict(blanks) | doubts.LEGEND.save()

    def describe(self, slot: int, period: float) -> list[list[Channel]]:
        if self._standing.review_owed[self._units(slot)].any():
            self.conclude(slot)
        return super().describe(slot, period)

    def _describe_unit(self, unit: int, period: float) -> list[Channel]:
        judged = describe(self._known, unit, self._operation(unit), period, self.shape.feedthrough)
        channels = [
            describe_by_test(self._track, self._model, self.shape, unit, index, period, verdict)
            for index, verdict in enumerate(judged)
        ]
        self._standing.figures[unit] = np.array([_in_rows(c, period) for c in channels])
        self._codes[unit] = [doubts.CODES.index(channel.code) for channel in channels]
        return channels

    def statuses(self, slot: int) -> list[Status]:
        found = [status(self._model, unit) for unit in self._unit_range(slot)]
        self._standing.recovery_error[self._units(slot)] = [
            one.get("recovery_error") for one in found
        ]
        if (wanted := getattr(self.method, "wanted", None)) is not None:
            for one, value in zip(
                found, self.input_for(slot, np.full(len(found), wanted)), strict=True
            ):
                one["input_for_wanted"] = float(value) if math.isfinite(value) else None
        return found

    def input_for(self, slot: int, wanted: Floats) -> Floats:
        if not getattr(self.method, "inverse", False):
            return super().input_for(slot, wanted)
        pairs = zip(self._unit_range(slot), wanted.tolist(), strict=True)
        return np.array(
            [_input_for(self._track, self._model.model, self.shape, *pair) for pair in pairs]
        )

    def trusted_figures(self, slots: slice = ALL) -> Floats:
        return self._by_slot(self._standing.figures)[slots]

    def _doubt_codes(self, units: slice) -> Integers:
        """As last described. Until then, the review's doubt or the method's saved verdict tells."""
        judged = doubt_codes(self._known, units, self._operation(units))
        dead_times = self._standing.figures[units, :, TrustedFigures._fields.index("dead_time")]
        trusted = doubts.CODES.index(None)
        judged[(judged == trusted) & np.isnan(dead_times)] = doubts.CODES.index("disagrees")
        return np.where(self._codes[units] == UNDESCRIBED, judged, self._codes[units])

    def recovery_errors(self, slots: slice = ALL) -> Floats:
        return self._by_slot(self._standing.recovery_error)[slots]

    def conclude(self, slot: int) -> None:
        self.review(slot).run()

    def review_pause(self, slot: int) -> int:
        rows = int(np.asarray(self._track.row)[slot * self.shape.outputs]["number"])
        return max(
            FIRST_REVIEW - rows, int(GROWTH * min(rows, self._options.evidence)), SHORTEST_PAUSE
        )

    def review(self, slot: int) -> Job[dict[int, Finding | None]]:
        tick = int(np.asarray(self._track.row)[slot * self.shape.outputs]["tick"])
        requests = {
            unit: self._request(slot, output) for output, unit in enumerate(self._unit_range(slot))
        }

        def compute() -> dict[int, Finding | None]:
            return {unit: review(request) for unit, request in requests.items()}

        def apply(found: dict[int, Finding | None]) -> None:
            for unit, finding in found.items():
                self._standing.review_owed[unit] = False
                if finding:  # Only `auto` announces the changes that this returns.
                    findings.take(self._known, unit, finding, requests[unit].record, tick)
                    self._describe_unit(unit, 1.0)  # So that its standing does not lag.

        return Job(compute, apply)

    def _request(self, slot: int, output: int) -> Request:
        kept, _ = self.record(slot, output)
        limits = self._limits(slot * self.shape.outputs + output)
        blank = blank_model(self.shape.inputs)
        return Request(
            kept, limits, blank.channels, blank.noise, self.shape.feedthrough, thorough=True
        )


def _in_rows(channel: Channel, period: float) -> TrustedFigures:
    def shown(value: float | None, trusted: bool, unit: float) -> float:
        return value * unit if trusted and value is not None else math.nan

    return TrustedFigures(
        gain=shown(channel.gain, channel.gain_trusted, 1),
        slope=shown(channel.slope, channel.gain_trusted, period),
        dead_time=shown(channel.dead_time, channel.trusted, 1 / period),
        time_constant=shown(channel.time_constant, channel.trusted, 1 / period),
    )
