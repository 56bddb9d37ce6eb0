"""Gives values their time: the message's own or, if it is fresh, that of its arrival."""

from array import array
from collections.abc import Container
from dataclasses import dataclass
from itertools import compress
from typing import Any

from ..readings import UNDATED, Readings
from ..stamps import SECOND, Clock
from .values import ABSENT, Refusal

# A stamp has stopped if values change so often, and for so long, under it. Fewer changes may be
# corrections, and a shorter time is a stamp in whole seconds.
STOPPED_CHANGES = 3
STOPPED_TIME = 2 * SECOND


@dataclass
class _Standstill:
    stamp: int
    since: int
    values: bytes
    changes: int = 0
    stopped: bool = False


class Stamper:
    def __init__(self, clock: Clock, held: Container[int]) -> None:
        self._clock = clock
        self.held = held  # The signals whose value stands until it changes.
        # These go by the first of the signals that share a stamp.
        self.last_stamps: dict[int, int] = {}
        self._standstills: dict[int, _Standstill] = {}
        self.stopped: list[int] = []  # Signals whose stamp has stopped, until someone tells of it.

    def read(self, time: Any, topic: str) -> int | None:
        """None if the message has no time that can be used."""
        try:
            return None if time is None else self._clock.read(time, topic)
        except ValueError:
            found = "nothing at `time_field`" if time is ABSENT else f"{time!r:.60}"
            cause = f"expected an epoch time or ISO 8601, found {found}"
            raise Refusal("bad_time", cause) from None

    def add(
        self,
        signals: array,
        values: array,
        stamp: int | None,
        stale: str | None,
        arrival: int,
        readings: Readings,
    ) -> None:
        """Of a stale message without a stamp, only the held signals are of use."""
        if stamp is not None and stamp != UNDATED:
            if stamp != self.last_stamps.get(signals[0]):
                self.last_stamps[signals[0]] = stamp
            elif self._has_stopped(signals, values, stamp, stale, arrival):
                stamp = None
        if stamp is None and stale:
            is_held = [signal in self.held for signal in signals]
            signals = only(signals, is_held)
            values = only(values, is_held)
            if not values:
                raise Refusal(stale, f"a {stale} value without a time may be of any age")
            stamp = UNDATED
        readings.signals += signals
        readings.values += values
        readings.stamps += array("q", (arrival if stamp is None else stamp,)) * len(values)

    def _has_stopped(
        self, signals: array, values: array, stamp: int, stale: str | None, arrival: int
    ) -> bool:
        """For a stamp that is the same as the one before."""
        content = values.tobytes()
        still = self._standstills.setdefault(signals[0], _Standstill(stamp, arrival, content))
        if stamp != still.stamp:
            # One that has stopped before, as a stamp in whole minutes does, needs no new proof.
            still.stamp = stamp
            still.since = arrival
            still.values = content
            still.changes = 0
        elif content != still.values:
            still.values = content
            still.changes += 1
        proved = still.changes >= STOPPED_CHANGES and arrival - still.since > STOPPED_TIME
        if proved and not (stale or still.stopped):
            still.stopped = True
            self.stopped += signals
        return still.stopped and still.changes > 0


def only(column: array, wanted: list[bool]) -> array:
    return array(column.typecode, compress(column, wanted))
