"""A pool of one classical method, judged by the same review as `auto`.

The review changes no prediction. So it has no place in the rows' order, and is done on request.
"""

import math
from typing import Any

import numpy as np

from ...core.compiling import Floats, kernel
from ...core.vectors import copy_past, push
from ...identification import knowledge, record
from ...identification.job import Finding, Request, blank_model, review
from ...identification.response import Channel
from ...online.interface import Shape, Status, status
from ...online.periodic import Job
from ...online.pool import ALL, Pool
from ...online.stream import Track
from ...options import Classical, Impulse, LaggedMethod, Neural
from ..wrappers.inverse import allocate_regression, invert
from ..wrappers.lagged import Lagged, allocate_lagged, build_regressors, lagged_regressors
from ..wrappers.parallel import allocate_parallel
from ..wrappers.preprocessing import allocate_preprocessed
from ..wrappers.recorder import Witnessed
from .step_test import describe_by_test

FIRST_REVIEW, GROWTH = 60, 0.3  # Rows, and the share of the record that is new by the next.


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
        self._options, units = method, size * shape.outputs
        super().__init__(method, shape, size)
        self._track.fixed_wiring.columns.credulous = (
            isinstance(method, Impulse) and method.route != "ridge"
        )
        self._known = knowledge.allocate(units, shape.inputs)
        # As last described, for a scrape to read.
        self._figures = np.full((size, shape.outputs, shape.inputs, 4), np.nan)
        self._recovery = np.full((size, shape.outputs), np.nan)

    def _allocate(self, units: int) -> tuple[Any, int]:
        store = record.allocate_store(units, self.shape.inputs, self._options.evidence)
        return Witnessed(
            _allocate_model(self._options, units, self.shape), store
        ), self._options.depth

    def _describe_unit(self, unit: int, period: float) -> list[Channel]:
        judged = knowledge.describe(self._known, unit, period, self.shape.feedthrough)
        channels = [
            describe_by_test(self._track, self._model, self.shape, unit, index, period, verdict)
            for index, verdict in enumerate(judged)
        ]
        self._figures[divmod(unit, self.shape.outputs)] = [_in_rows(c, period) for c in channels]
        return channels

    def statuses(self, slot: int) -> list[Status]:
        found = [status(self._model, unit) for unit in self._unit_range(slot)]
        self._recovery[slot] = [one.get("recovery_error") for one in found]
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
        return self._figures[slots]

    def recovery_errors(self, slots: slice = ALL) -> Floats:
        return self._recovery[slots]

    def taught_by(self, slot: int) -> list[list[tuple[int, int, float]]]:
        return [knowledge.lessons(self._known, unit) for unit in self._unit_range(slot)]

    def conclude(self, slot: int) -> None:
        self.review(slot).run()

    def review_pause(self, slot: int) -> int:
        rows = int(np.asarray(self._track.row)[slot * self.shape.outputs]["number"])
        return max(FIRST_REVIEW - rows, int(GROWTH * min(rows, self._options.evidence)), 20)

    def review(self, slot: int) -> Job[dict[int, Finding | None]]:
        tick = int(np.asarray(self._track.row)[slot * self.shape.outputs]["tick"])
        requests = {unit: self._request(unit) for unit in self._unit_range(slot)}

        def compute() -> dict[int, Finding | None]:
            return {unit: review(request) for unit, request in requests.items()}

        def apply(findings: dict[int, Finding | None]) -> None:
            for unit, finding in findings.items():
                if finding:
                    list(knowledge.take(self._known, unit, finding, requests[unit].record, tick))

        return Job(compute, apply)

    def _request(self, unit: int) -> Request:
        samples, ticks, stride = record.excerpt(self._model.store, unit)
        blank = blank_model(self.shape.inputs)
        excerpt = record.Excerpt(samples.copy(), ticks.copy(), stride)
        return Request(
            excerpt, self._limits(unit), blank.channels, blank.noise, self.shape.feedthrough, True
        )


def _in_rows(channel: Channel, period: float) -> list[float]:
    shown = channel.gain_trusted, channel.gain_trusted, channel.trusted, channel.trusted
    figures = channel.gain, channel.slope, channel.dead_time, channel.time_constant
    return [
        value * period**power if trusted and value is not None else math.nan
        for trusted, value, power in zip(shown, figures, (0, 1, -1, -1), strict=True)
    ]
