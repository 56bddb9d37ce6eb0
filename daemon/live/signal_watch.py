"""Notices signals that fall silent or return, and clocks that are steadily off."""

from collections.abc import Iterator

import numpy as np

from ...adapters.results import Event, seconds
from ...adapters.stamps import SECOND
from ...estimators.core import Integers
from ..config.columns import every_column
from ..engine.engine import Engine

SKEW = 30 * SECOND  # Less may be a gateway's buffering.
SKEW_INTERVAL = 60 * SECOND
STEADY = SKEW // 6  # What a lag may change by in that time, and be a clock's.
NO_LIMIT = 2**62


class SignalWatch:
    """Times are the host's. Silence counts from `since` at the earliest."""

    def __init__(self, engine: Engine, now: int) -> None:
        self.since = now
        self._grid = engine.grid
        self._columns = every_column(engine.by_name)
        limits = [column.signal.longest_silence or NO_LIMIT for _, column in self._columns]
        self._longest_silences = np.array(limits)
        self._stale = np.zeros(len(limits), np.bool_)
        self._lags = np.zeros(len(limits), np.int64)
        self._lags_at = now
        self._skewed_models: set[str] = set()

    def look(self, now: int, behind: bool = False) -> Iterator[Event]:
        """While the daemon is `behind`, old stamps say nothing about the plant's clocks."""
        heard, lags = self._grid.arrivals()
        yield from self._silences(heard, now)
        if behind:
            self._lags_at = now
        elif now >= self._lags_at + SKEW_INTERVAL:
            yield from self._skews(heard, lags, now)

    def _silences(self, heard: Integers, now: int) -> Iterator[Event]:
        silences = now - np.where(self._stale, heard, np.maximum(heard, self.since))
        stale = silences > self._longest_silences
        for s in np.flatnonzero(stale != self._stale).tolist():
            model, column = self._columns[s]
            if stale[s]:
                kind = "signal_stale"
                news = f"has been silent for {seconds(int(self._longest_silences[s])):g} s"
            else:
                kind = "signal_returned"
                news = "is arriving again"
            yield Event(model, seconds(now), kind, f"{column.name} {news}", {"signal": column.name})
        self._stale = stale

    def _skews(self, heard: Integers, lags: Integers, now: int) -> Iterator[Event]:
        """A backlog's lag shrinks. A wrong clock's, or a wrong zone's, stays."""
        steady = (np.abs(lags - self._lags) < STEADY) & (heard > self._lags_at)
        self._lags = lags.copy()
        self._lags_at = now
        for s in np.flatnonzero(steady & (np.abs(lags) > SKEW)).tolist():
            model, column = self._columns[s]
            if model in self._skewed_models:
                continue
            self._skewed_models.add(model)
            lag = seconds(int(lags[s]))
            message = (
                f"the stamps of {column.name} are steadily {abs(lag):.0f} s "
                f"{'behind' if lag > 0 else 'ahead of'} this host's. Check both, and `timezone`"
            )
            details = {"signal": column.name, "lag": lag}
            yield Event(model, seconds(now), "clock_skew", message, details)
