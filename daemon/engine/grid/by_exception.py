"""Finds the outputs that are sent only once they have moved by a deadband. Silence is then rest.

Such an output comes at uneven times, and after a pause it has always moved by about the same.
A laboratory's results move by any amount, and a polled sensor keeps even times.
"""

import math
from typing import NamedTuple

import numpy as np

from ....estimators.core import Record, inline, subroutine
from .state import FOREVER, NEVER, State

PAUSE = 1.5  # Periods. Between readings in successive rows, a move may be of any size.
SAME_INTERVAL = 0.1  # The share by which a timer's intervals may differ.
UNEVEN = 5  # Times its interval. A regular signal's dropouts do not stretch its pace so far.
# Times the deadband. About a third of a free signal's moves lie between them.
LEAST_MOVE = 0.7
MOST_MOVE = 1.4
DEADBAND_MEMORY = 4  # Moves. It soon forgets a first one that overshot.
# Evidence grows by 1 for a move that fits. Rows for a silence do little harm, so they need little.
# Not to be called stale takes a run that a free signal has once in thousands of readings.
SUGGESTIVE = 2
CONVINCING = 8
MOST_EVIDENCE = 24  # So that a dozen readings tell when a gateway is changed to polling.
TOO_SMALL = 2  # Against it. A deadband forbids a small move, while a jump explains a large one.
MISSED_HEARTBEATS = 2.5  # One may be lost. After a second, silence is an outage.
LONGEST_REST = 3600  # Rows that one silence gives at most, since all are published at once.


class Deadband(NamedTuple):
    place: int  # Of the output in its model's rows.
    size: float
    heartbeat: int  # Nanoseconds, or 0 if none has been seen.


@inline
def note_move(model: Record, output: Record, stamp: int, value: float) -> None:
    """Before the reading replaces the output's last."""
    interval = stamp - output.used
    move = abs(value - output.held)
    if output.used == NEVER or not math.isfinite(move):
        return
    if interval > PAUSE * model.period or output.evidence:
        _weigh(output, interval, move, model.period)
    output.last_interval = interval


@subroutine
def _weigh(output: Record, interval: int, move: float, period: int) -> None:
    paused = interval > PAUSE * period
    # It passed the deadband at some time within the last period, and went on.
    least_move = move * (1 - period / interval)
    is_uneven = not _are_alike(interval, output.last_interval) or UNEVEN * interval < output.pace
    if move <= LEAST_MOVE * output.deadband:
        if paused and _are_alike(interval, output.idle_interval):
            output.heartbeat = max(output.heartbeat, interval)
        may_be_first_beat = interval >= output.pace
        if not (paused and (may_be_first_beat or _are_alike(interval, output.heartbeat))):
            output.evidence -= TOO_SMALL
        output.idle_interval = interval
    elif paused and least_move > MOST_MOVE * output.deadband:
        output.evidence -= 1
    elif paused and is_uneven and move <= MOST_MOVE * output.deadband:
        output.evidence = min(output.evidence + 1, MOST_EVIDENCE)
        output.deadband += (move - output.deadband) / DEADBAND_MEMORY
    output.by_exception |= output.evidence >= CONVINCING
    if output.evidence <= 0:  # The next guess is this move.
        output.evidence = 0
        output.by_exception = False
        output.deadband = move
        output.heartbeat = 0


@inline
def _are_alike(interval: int, other: int) -> bool:
    return abs(interval - other) <= SAME_INTERVAL * interval


@subroutine
def is_rest(state: State, model: Record, silence: int) -> bool:
    """Whether so long a silence of all its signals means that nothing has moved."""
    output_pace = 0
    polled_pace = FOREVER
    for s in range(model.start, model.stop):
        signal = state.signals[s]
        if signal.by_exception or signal.evidence >= SUGGESTIVE:
            output_pace = max(output_pace, signal.pace)
            if 0 < signal.heartbeat < silence / MISSED_HEARTBEATS:
                return False
        elif signal.polled:
            polled_pace = min(polled_pace, signal.pace)
    # A signal that only rides along in the output's messages looks polled, but pauses with it.
    return output_pace > 0 and polled_pace > output_pace // 2


def deadbands(state: State, m: int) -> list[Deadband]:
    model = np.asarray(state.models)[m]
    signals = np.asarray(state.signals)[model["start"] : model["stop"]]
    found = signals[signals["by_exception"]]
    return list(map(Deadband._make, found[["place", "deadband", "heartbeat"]].tolist()))
