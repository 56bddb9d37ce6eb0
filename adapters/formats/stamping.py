"""Gives values their time: the message's own or, if it is fresh, that of its arrival."""

from array import array
from collections.abc import Container
from itertools import compress
from typing import Any

from ..readings import UNDATED, Readings
from ..stamps import Clock
from .values import ABSENT, Refusal


class Stamper:
    def __init__(self, clock: Clock, held: Container[int]) -> None:
        self._clock = clock
        self.held = held  # The signals whose value stands until it changes.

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


def only(column: array, wanted: list[bool]) -> array:
    return array(column.typecode, compress(column, wanted))
