"""Keeps a record of the rows beside a classical method, for the review that judges it."""

import math
from typing import Any, NamedTuple

from ...core import skips
from ...core.compiling import Floats, Record, implements, subroutine
from ...identification.record import INPUTS, MISSING_INPUTS, Store, append
from ...online.interface import absorb, wrapper

PARTS = 4


@wrapper
class Recorded(NamedTuple):
    model: Any
    store: Store


@subroutine
def _shed(store: Store, unit: int) -> None:
    """Drops the part in which the inputs moved least, where age counts against a part."""
    samples, ticks = store.samples[unit], store.ticks[unit]
    length = len(ticks) // PARTS
    dropped = 0
    least = math.inf
    for part in range(PARTS - 1):
        worth = 0.0
        for i in range(INPUTS, len(samples)):
            own = whole = 1e-200
            for k in range(8, len(ticks), 4):
                move = (
                    float(samples[i, k] - samples[i, k - 8]) ** 2
                    if ticks[k] - ticks[k - 8] == 8
                    else 0.0
                )
                whole += move
                own += move if part * length <= k < (part + 1) * length else 0.0
            worth += own / whole
        if worth * 3**part < least:
            dropped, least = part, worth * 3**part
    first = dropped * length
    for k in range(first, len(ticks) - length):
        ticks[k] = ticks[k + length]
    for signal in range(len(samples)):
        for k in range(first, len(ticks) - length):
            samples[signal, k] = samples[signal, k + length]
    store.status[unit].count -= length


@implements(absorb)
def _absorb(state: Recorded, unit: int, past: Floats, row: Record) -> None:
    if row.skip != skips.DISABLED and row.inputs_missed <= MISSING_INPUTS:
        if state.store.status[unit].count == state.store.ticks.shape[1]:
            _shed(state.store, unit)
        append(state.store, unit, past, row)
    absorb(state.model, unit, past, row)
