"""Averages an input over the period in which it drives the next row's outputs.

A model takes a row's input to act from that row's measurement to the next. A mean of outputs
stands for the middle of its readings, so the input's period begins there. Means over the same
readings would make every input seem half a period late, and the dead time as much too short.
"""

import math

from ....estimators.core import Record, inline, subroutine
from ....estimators.online import is_fault_code
from ...config.columns import HELD
from .state import NONE, State, holds

CENTRE_MEMORY = 8  # Rows. A lost reading must not shake the inputs' periods.
FLURRY_END = 3  # Usual intervals of silence, after which a held input has stopped moving.
LONGEST_EFFECT = 1.5  # Periods that a regular reading stands for: to the next, with jitter.


@inline
def has_means(state: State, model: Record) -> bool:
    """Inputs that act within their row must keep to the outputs' own period."""
    found = False
    for s in range(model.start, model.stop):
        signal = state.signals[s]
        found |= signal.fast and (signal.is_input or signal.is_output)
    return found and not model.feedthrough


@inline
def reach_of(model: Record) -> int:
    """From a row's time to the end of its inputs' period."""
    return model.centre + model.period


@subroutine
def is_incomplete(state: State, model: Record, signal: Record, row: int) -> bool:
    """Whether more of this input may come for the row's period."""
    end = row * model.period + reach_of(model)
    interval = int(signal.interval * model.period)
    if signal.fast and signal.first != NONE:
        is_moving = signal.newest + FLURRY_END * interval >= min(model.frontier, end)
        if is_moving or signal.kind != HELD:
            return signal.newest + interval < end
    # A held input may change at any time. Only fast outputs soon tell that it has not.
    for s in range(model.start, model.stop):
        output = state.signals[s]
        if holds(signal) and output.is_output and output.fast and output.first != NONE:
            return model.frontier < end
    return False


@inline
def note_centre(state: State, model: Record, output: Record, row: int) -> None:
    """Before the output's readings for `row` leave their queue."""
    total = 0
    count = 0
    node = output.first
    while node != NONE and state.nodes[node].row <= row:
        total += state.nodes[node].stamp - row * model.period
        count += 1
        node = state.nodes[node].after
    if count:
        model.centre += (total // count - model.centre) // min(model.rows + 1, CENTRE_MEMORY)


@subroutine
def acting_mean(state: State, model: Record, signal: Record, row: int) -> float:
    """Each reading stands until the next. NaN without any, or if a fault code would be blurred."""
    end = row * model.period + reach_of(model)
    time = end - model.period
    is_recent = time - signal.used < LONGEST_EFFECT * model.period
    value = signal.held if is_recent or holds(signal) else math.nan
    level = math.nan  # Sums are taken from here, so that a still input stays exactly still.
    area = 0.0
    covered = 0
    node = signal.first
    while time < end:
        until = end if node == NONE else min(state.nodes[node].stamp, end)
        if until > time and math.isfinite(value):
            if is_fault_code(value):
                return math.nan
            level = level if covered else value
            area += (value - level) * (until - time)
            covered += until - time
        time = max(time, until)
        if node != NONE:
            value = state.nodes[node].value
            node = state.nodes[node].after
    return level + area / covered if covered else math.nan
