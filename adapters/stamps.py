"""Reads time stamps into integer nanoseconds since the epoch."""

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
            moment = moment if moment.tzinfo else moment.replace(tzinfo=zone)
            return _in_range((moment - _EPOCH) // timedelta(microseconds=1) * 1000)
    if (type(stamp) is float or type(stamp) is int) and abs(stamp) < LATEST:
        return _in_range(round(stamp * microseconds_per_unit(stamp)) * 1000)
    raise ValueError("not a time")


def _in_range(stamp: int) -> int:
    if abs(stamp) >= LATEST:
        raise ValueError("a time out of range")
    return stamp
