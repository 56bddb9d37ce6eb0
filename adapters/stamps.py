"""Reads time stamps into integer nanoseconds since the epoch."""

import time
from datetime import UTC, datetime, timedelta, tzinfo

SECOND = 1_000_000_000
LATEST = 4_000_000_000 * SECOND  # The year 2096. Sums of two stamps stay inside 64 bits.
_EPOCH = datetime.fromtimestamp(0, UTC)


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
        return _in_range(round(stamp * microseconds_per_unit(stamp)) * 1000)
    raise ValueError("not a time")


def _in_range(stamp: int) -> int:
    if abs(stamp) >= LATEST:
        raise ValueError("a time out of range")
    return stamp


class Clock:
    """Reads the stamps of live messages, where a local time may come without its zone."""

    def __init__(self, zone: tzinfo | None) -> None:
        self._zone = zone
        self._last: dict[str, int] = {}
        self.zoneless: str | None = None  # A topic whose times could not be used.

    def read(self, stamp: object, topic: str) -> int | None:
        """None for a local time when no zone is set."""
        if type(stamp) is not str or (":" not in stamp and "T" not in stamp):
            return read_stamp(stamp)
        if (moment := datetime.fromisoformat(stamp.strip())).tzinfo:
            return _since_epoch(moment)
        if not self._zone:
            self.zoneless = topic
            return None
        # The autumn's repeated hour: of its two readings, the one nearer the stamp before.
        both = [_since_epoch(moment.replace(tzinfo=self._zone, fold=fold)) for fold in (0, 1)]
        last = self._last.get(topic, time.time_ns())
        self._last[topic] = min(both, key=lambda candidate: abs(candidate - last))
        return self._last[topic]


def _since_epoch(moment: datetime) -> int:
    return _in_range((moment - _EPOCH) // timedelta(microseconds=1) * 1000)
