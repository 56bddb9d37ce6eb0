"""Finds the row that a reading belongs to, by following its signal's rhythm.

Rounding to the nearest row would drop and double the samples of a signal that jitters about half
a period off the grid. So each signal's offset, its phase, is tracked and taken off first.
"""

from ...estimators.compiled import Record, inline
from .state import NEVER

FAST, REGULAR = 0.75, 0.9  # Mean intervals, in periods, at which a signal changes its class.
BENEFIT = 0.75  # Within this many periods of where the next reading is due, it is the next.


@inline
def _slip(phase: int, period: int) -> int:
    """A drifting clock must gain or lose a row at some point. Well past half, it does so once."""
    return 0 if abs(phase) <= BENEFIT * period else 1 if phase > 0 else -1


@inline
def place(model: Record, signal: Record, stamp: int) -> int:
    period = model.period
    if signal.newest == NEVER:
        # The nearest way round to the first signal's phase, so that equal times share a row.
        reference = 0 if model.phase == NEVER else model.phase
        signal.phase = reference + (stamp - reference + period // 2) % period - period // 2
        signal.phase -= _slip(signal.phase, period) * period
        model.phase = signal.phase if model.phase == NEVER else model.phase
    row = (stamp - signal.phase + period // 2) // period
    if signal.newest != NEVER and stamp > signal.newest:
        interval = (stamp - signal.newest) / period
        signal.interval += (min(interval, 2.0) - signal.interval) / 8
        signal.fast = signal.interval < (REGULAR if signal.fast else FAST)
        lateness = stamp - signal.phase - (signal.newest_row + 1) * period
        if not signal.fast and abs(lateness) < BENEFIT * period and interval > 1 - BENEFIT:
            row = signal.newest_row + 1
            signal.beats = min(signal.beats + 1, 15)
            signal.phase += int(lateness / (signal.beats + 1))
            slip = _slip(signal.phase, period)
            signal.phase, row = signal.phase - slip * period, row + slip
    if signal.fast:  # A row averages the period that ends at its time.
        row = -(-stamp // period)
    if stamp > signal.newest:
        signal.newest, signal.newest_row = stamp, row
    return row
