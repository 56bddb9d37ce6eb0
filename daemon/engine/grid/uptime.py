"""Recognises a stamp that counts from a device's start, and turns it into a time.

A count of milliseconds is read as seconds since 1970, so it runs a thousand times as fast as the
arrivals. Once that is seen, the count still spaces the readings, which keeps a backlog whole, and
the arrivals only tell when the device started.
"""

from ....adapters.stamps import SECOND
from ....estimators.core import Record, inline, subroutine
from .state import DAY, NEVER, jump

SPEEDS = (1, 1_000, 1_000_000)  # Of a count of seconds, milliseconds and microseconds.
SHORTEST_LAP = SECOND // 2  # Over less, the jitter of arrivals hides a speed.
TOLERANCE = 0.25  # Of a lap's time.
LAPS = 2  # Running, at one speed. One alone may be a gap in a backlog.
OLDEST_BACKLOG = 5 * 365 * DAY
DRIFT = 1000  # A device's clock loses less than one part in so many.


@inline
def may_be_uptime(stamp: int, arrival: int) -> bool:
    return not arrival - OLDEST_BACKLOG < stamp < arrival + DAY


@subroutine
def recognise(model: Record, signal: Record, stamp: int, arrival: int) -> bool:
    """True if the signal's stamps have just proved to be an uptime."""
    elapsed = arrival - signal.lap_arrival
    if signal.lap_arrival != NEVER and elapsed < SHORTEST_LAP:
        return False
    speed = 0 if signal.lap_arrival == NEVER else _speed(model, signal, stamp, elapsed)
    signal.laps = signal.laps + 1 if speed else 0
    signal.lap_stamp = stamp
    signal.lap_arrival = arrival
    if signal.laps < LAPS:
        return False
    signal.laps = 0
    signal.speed = speed
    signal.started = arrival - stamp // speed
    return True


@inline
def _speed(model: Record, signal: Record, stamp: int, elapsed: int) -> int:
    """Or 0. Stamps that suit the model's rows stay as they are: a simulation may count from 0."""
    step = stamp - signal.lap_stamp
    left_behind = stamp < model.frontier - OLDEST_BACKLOG
    leaping = step > jump(model) and not -DAY < stamp - model.frontier <= jump(model)
    for speed in SPEEDS:
        unsuited = left_behind if speed == 1 else leaping
        if unsuited and abs(step // speed - elapsed) < TOLERANCE * elapsed:
            return speed
    return 0


@subroutine
def time_of(model: Record, signal: Record, stamp: int, arrival: int) -> int:
    uptime = stamp // signal.speed
    if abs(arrival - stamp) < min(jump(model), abs(arrival - signal.started - uptime)):
        signal.speed = 0  # The device has learnt the date.
        return stamp
    elapsed = arrival - signal.lap_arrival
    step = uptime - signal.lap_stamp // signal.speed
    if step < 0 and uptime > elapsed + jump(model):
        return signal.started + uptime  # Sent again: it is too high for a device that restarted.
    if step < 0:
        signal.started = arrival - uptime
    else:  # The reading that was quickest on its way tells the start best.
        signal.started = min(signal.started + min(step, elapsed) // DRIFT, arrival - uptime)
    signal.lap_stamp = stamp
    signal.lap_arrival = arrival
    return signal.started + uptime
