"""Reads time stamps into integer nanoseconds since the epoch."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta, tzinfo

SECOND = 1_000_000_000
LATEST = 4_000_000_000 * SECOND  # The year 2096. Sums of two stamps stay inside 64 bits.
_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)
_NEAR = 15 * 60 * SECOND  # A quarter of the repeated hour, so only one of its passes is so near.
# Too late for seconds and too early for milliseconds, as an uptime of over 46 days is.
_NO_DATES = range(LATEST // SECOND, 10**11)


def microseconds_per_unit(stamp: float) -> float:
    """Seconds, milliseconds, microseconds and nanoseconds differ in size since 1973."""
    return 1e6 if stamp < 1e11 else 1e3 if stamp < 1e14 else 1.0 if stamp < 1e17 else 1e-3


def read_stamp(stamp: object, zone: tzinfo = UTC) -> int:
    """From a number or ISO 8601. Raises ValueError for anything else."""
    if type(stamp) is str:
        try:
            stamp = float(stamp)
        except ValueError:
            moment = datetime.fromisoformat(str(stamp).strip())
            return _since_epoch(moment if moment.tzinfo else moment.replace(tzinfo=zone))
    if (type(stamp) is float or type(stamp) is int) and abs(stamp) < LATEST:
        nanoseconds = round(stamp * microseconds_per_unit(stamp)) * 1000
        if abs(nanoseconds) < LATEST:  # Nearly every message passes here, so it is spared a call.
            return nanoseconds
    raise ValueError("not a time")


def _in_range(stamp: int) -> int:
    if abs(stamp) >= LATEST:
        raise ValueError("a time out of range")
    return stamp


class Clock:
    """Reads the stamps of live messages, where a local time may come without its zone."""

    def __init__(self, zone: tzinfo | None) -> None:
        self._zone = zone
        self._last: dict[str, int] = {}  # By topic.
        self._previous: int | None = None  # On any topic.
        self.zoneless: str | None = None  # A topic whose times could not be used.

    def resume(self, last_stamps: Mapping[str, int]) -> None:
        """By topic, from before a restart: a backlog goes on from there."""
        self._last.update(last_stamps)

    def read(self, stamp: object, topic: str) -> int | None:
        """None for a local time when no zone is set, and for a count that can be no date."""
        if type(stamp) is int and stamp in _NO_DATES:
            return None
        if type(stamp) is not str or (":" not in stamp and "T" not in stamp):
            return read_stamp(stamp)
        if (moment := datetime.fromisoformat(stamp.strip())).tzinfo:
            return _since_epoch(moment)
        if not self._zone:
            self.zoneless = topic
            return None
        first, second = (_since_epoch(moment.replace(tzinfo=self._zone, fold=n)) for n in (0, 1))
        chosen = first if first == second else self._which_pass(first, second, topic)
        self._last[topic] = self._previous = chosen
        return chosen

    def _which_pass(self, first: int, second: int, topic: str) -> int:
        """Of the autumn's repeated hour. A rare signal goes by the other topics, or the present."""
        last = self._last.get(topic)
        for reference in (last, self._previous, time.time_ns()):
            for candidate in (first, second):
                if reference is not None and abs(candidate - reference) < _NEAR:
                    return candidate
        # In doubt the first: that may leave a gap, but it makes no later stamp seem old.
        return second if last is not None and last > first else first


def _since_epoch(moment: datetime) -> int:
    return _in_range((moment - _EPOCH) // _MICROSECOND * 1000)
