"""The parallel model: it learns and predicts from its own earlier outputs, not the measured."""

from typing import Any, NamedTuple

import numpy as np

from ...core.compiling import Floats, Record, Records, implements, records, subroutine
from ...core.vectors import copy, copy_past, fill, push
from ...online.interface import absorb, expect, wrapper
from ..shared.bias_update import allocate_biases, update_bias


@wrapper
class Parallel(NamedTuple):
    model: Any
    outputs: Floats
    ranges: Records
    biases: Records
    scratch_past: Floats


def allocate_parallel(model: Any, units: int, inputs: int, depth: int) -> Parallel:
    ranges = records(units, lowest=0.0, highest=0.0)
    past = np.zeros((1 + inputs, depth))
    return Parallel(model, np.zeros((units, depth)), ranges, allocate_biases(units), past)


@subroutine
def _look(state: Parallel, unit: int, past: Floats) -> None:
    copy_past(past, state.scratch_past)
    copy(state.outputs[unit], state.scratch_past[0])


@implements(expect)
def _expect(state: Parallel, unit: int, past: Floats) -> float:
    bias = state.biases[unit]
    _look(state, unit, past)
    own = expect(state.model, unit, state.scratch_past)
    return own + bias.persistence * bias.error


@implements(absorb)
def _absorb(state: Parallel, unit: int, past: Floats, row: Record) -> None:
    seen = state.ranges[unit]
    if row.sound_rows < past.shape[1] and row.measured:
        copy(past[0], state.outputs[unit])
    if row.restarted:
        fill(state.outputs[unit], row.output)
    _look(state, unit, past)
    own = expect(state.model, unit, state.scratch_past)
    absorb(state.model, unit, state.scratch_past, row)
    if row.measured:
        seen.lowest = min(seen.lowest, row.output)
        seen.highest = max(seen.highest, row.output)
    margin = (seen.highest - seen.lowest) / 2  # Nothing else keeps such learning stable.
    push(state.outputs[unit], min(max(own, seen.lowest - margin), seen.highest + margin))
    update_bias(state.biases[unit], row.output - own, row.measured)
