"""Finds the row that a reading belongs to, by following its signal's rhythm.

Rounding to the nearest row would drop and double the samples of a signal that jitters about half
a period off the grid. So each signal's offset, its phase, is tracked and taken off first.
"""

from ....estimators.core import Record, inline
from ...config.columns import HELD, SETTING
from .state import NEVER

FAST, REGULAR = 0.75, 0.9  # Mean intervals, in periods, at which a signal changes its class.
BENEFIT = 0.75  # Within this many periods of where the next reading is due, it is the next.
SETTLED = 15  # Readings in rhythm after which a phase is known better than its jitter.
PAUSE = 3  # Periods of silence after which a rhythm is in doubt.


@inline
def _slip(phase: int, period: int) -> int:
    """A drifting clock must gain or lose a row at some point. Well past half, it does so once."""
    return 0 if abs(phase) <= BENEFIT * period else 1 if phase > 0 else -1


@inline
def _nearest(phase: int, stamp: int, period: int) -> int:
    """The stamp's offset from the grid, taken the nearest way round to `phase`."""
    return phase + (stamp - phase + period // 2) % period - period // 2


@inline
def _find_phase(model: Record, signal: Record, stamp: int) -> None:
    """At a start or after a pause. It follows the model's, so that equal times share a row."""
    period = model.period
    if signal.beats == SETTLED:
        if abs(_nearest(signal.phase, stamp, period) - signal.phase) < period // 4:
            return
        if stamp > model.frontier + period:  # All paused, so the model's phase is as stale.
            model.phase = NEVER
    signal.phase = _nearest(0 if model.phase == NEVER else model.phase, stamp, period)
    signal.beats = 0
    if model.phase == NEVER and signal.kind not in (HELD, SETTING):
        model.phase = signal.phase


@inline
def place(model: Record, signal: Record, stamp: int) -> int:
    period = model.period
    if stamp > signal.newest + PAUSE * period:
        _find_phase(model, signal, stamp)
    row = (stamp - signal.phase + period // 2) // period
    if signal.newest != NEVER and stamp > signal.newest:
        interval = (stamp - signal.newest) / period
        signal.interval += (min(interval, 2.0) - signal.interval) / 8
        signal.fast = signal.interval < (REGULAR if signal.fast else FAST)
        lateness = stamp - signal.phase - (signal.newest_row + 1) * period
        benefit = BENEFIT if interval < 1.5 else 0.5  # Or a reading in between is missing.
        if not signal.fast and abs(lateness) < benefit * period and interval > 1 - BENEFIT:
            row = signal.newest_row + 1
            signal.beats = min(signal.beats + 1, SETTLED)
            signal.phase += int(lateness / (signal.beats + 1))
            if signal.beats == SETTLED:
                slip = _slip(signal.phase, period)
                signal.phase -= slip * period
                row += slip
                model.phase = signal.phase
    if signal.fast:  # A row averages the period that ends at its time.
        row = -(-stamp // period)
    if stamp > signal.newest:
        signal.newest = stamp
        signal.newest_row = row
    return row
