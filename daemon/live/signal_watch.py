"""Notices signals that fall silent or return, and clocks that are steadily off."""

from collections.abc import Iterator

import numpy as np

from ...adapters.results import Event, seconds
from ...adapters.stamps import SECOND
from ..config.columns import every_column
from ..engine.engine import Engine

SKEW, SKEW_INTERVAL = 30 * SECOND, 60 * SECOND


class Watch:
    """Times are the host's. Silence counts from `now` at the earliest."""

    def __init__(self, engine: Engine, now: int) -> None:
        self._engine, self.since = engine, now
        self._columns = every_column(engine.by_name)
        limits = [column.signal.longest_silence or 2**62 for _, column in self._columns]
        self._limits, self._stale = np.array(limits), np.zeros(len(limits), np.bool_)
        self._lags, self._lags_at, self._skewed = np.zeros(len(limits), np.int64), now, set[str]()

    def look(self, now: int, behind: bool = False) -> Iterator[Event]:
        """While the daemon is `behind`, old stamps say nothing about the plant's clocks."""
        heard, lags = self._engine.grid.arrivals()
        stale = now - np.where(self._stale, heard, np.maximum(heard, self.since)) > self._limits
        for s in np.flatnonzero(stale != self._stale).tolist():
            model, column = self._columns[s]
            kind, text = "signal_returned", "is arriving again"
            if stale[s]:
                kind, text = (
                    "signal_stale",
                    f"has been silent for {seconds(int(self._limits[s])):g} s",
                )
            yield Event(model, seconds(now), kind, f"{column.name} {text}", {"signal": column.name})
        self._stale = stale
        if behind:
            self._lags_at = now
        elif now >= self._lags_at + SKEW_INTERVAL:
            # A backlog's lag shrinks. A wrong clock's, or a wrong zone's, stays.
            steady = (np.abs(lags - self._lags) < SKEW / 6) & (heard > self._lags_at)
            self._lags, self._lags_at = lags.copy(), now
            for s in np.flatnonzero(steady & (np.abs(lags) > SKEW)).tolist():
                yield from self._skew(s, seconds(int(lags[s])), now)

    def _skew(self, s: int, lag: float, now: int) -> Iterator[Event]:
        model, column = self._columns[s]
        if model not in self._skewed:
            self._skewed.add(model)
            message = (
                f"the stamps of {column.name} are steadily {abs(lag):.0f} s "
                f"{'behind' if lag > 0 else 'ahead of'} this host's. Check both, and `timezone`"
            )
            yield Event(
                model, seconds(now), "clock_skew", message, {"signal": column.name, "lag": lag}
            )
