"""Removes the trend and filters, alike on every signal, for any dynamic model.

The model sees only the filtered signals. Its outputs go back through the filter's inverse.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core.compiling import (
    Flags,
    Floats,
    Record,
    Records,
    implements,
    inline,
    records,
    subroutine,
)
from ...core.vectors import copy_past, fill, push
from ...online.interface import absorb, expect, simulate, wrapper
from ...options import Classical


@wrapper
class Preprocessed(NamedTuple):
    model: Any
    filters: Records  # By unit and signal. Like `past`, as they stood before the newest row.
    past: Floats
    begun: Flags
    trend_share: float
    filter_share: float
    scratch_filters: Records
    scratch_past: Floats


def allocate_preprocessed(method: Classical, model: Any, units: int, inputs: int) -> Preprocessed:
    filters = records((units, 1 + inputs), trend=0.0, value=0.0)
    past = np.zeros((units, 1 + inputs, method.depth))
    shares = 1 / method.detrend if method.detrend else 0.0, float(method.filter)
    begun = np.zeros(units, np.bool_)
    return Preprocessed(model, filters, past, begun, *shares, filters[0].copy(), past[0].copy())


@inline
def _filtered(state: Preprocessed, own: Record, raw: float) -> float:
    own.trend += state.trend_share * (raw - own.trend)
    own.value += state.filter_share * (raw - own.trend - own.value)
    return own.value


@inline
def _raw(state: Preprocessed, own: Record, filtered: float) -> float:
    """The value that `_filtered` would turn into this one."""
    away = own.value + (filtered - own.value) / state.filter_share
    raw = own.trend + away / (1 - state.trend_share)
    _filtered(state, own, raw)
    return raw


@subroutine
def _look(state: Preprocessed, unit: int, past: Floats) -> None:
    copy_past(state.past[unit], state.scratch_past)
    for signal in range(len(past)):
        state.scratch_filters[signal] = state.filters[unit, signal]
        own = state.scratch_filters[signal]
        push(state.scratch_past[signal], _filtered(state, own, past[signal, 0]))


@implements(expect)
def _expect(state: Preprocessed, unit: int, past: Floats) -> float:
    _look(state, unit, past)
    return _raw(state, state.scratch_filters[0], expect(state.model, unit, state.scratch_past))


@implements(absorb)
def _absorb(state: Preprocessed, unit: int, past: Floats, row: Record) -> None:
    for signal in range(len(past) if row.restarted else 0):
        own = state.filters[unit, signal]
        if not state.begun[unit]:
            # Later the trends stay: a restart in mid-transient would take that for the level.
            own.trend = past[signal, 0] if state.trend_share else 0.0
        own.value = past[signal, 0] - own.trend
        fill(state.past[unit, signal], own.value)
    state.begun[unit] |= row.measured and not row.restarted
    _look(state, unit, past)
    copy_past(state.scratch_past, state.past[unit])
    for signal in range(len(past)):
        state.filters[unit, signal] = state.scratch_filters[signal]
    output, expected = row.output, row.expected
    row.output = _filtered(state, state.scratch_filters[0], output)
    row.expected = row.output - state.filter_share * (output - expected)
    absorb(state.model, unit, state.scratch_past, row)
    row.output, row.expected = output, expected


@implements(simulate)
def _simulate(state: Preprocessed, unit: int, past: Floats, plan: Floats, path: Floats) -> None:
    _look(state, unit, past)
    for h in range(len(plan)):
        for i in range(plan.shape[1]):
            plan[h, i] = _filtered(state, state.scratch_filters[1 + i], plan[h, i])
    simulate(state.model, unit, state.scratch_past, plan, path)
    _look(state, unit, past)
    for h in range(len(path)):
        path[h] = _raw(state, state.scratch_filters[0], path[h])
    for h in range(len(plan)):  # The caller uses it again.
        for i in range(plan.shape[1]):
            plan[h, i] = _raw(state, state.scratch_filters[1 + i], plan[h, i])
