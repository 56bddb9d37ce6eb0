"""Notices signals that fall silent, come in vain or return, and clocks that are steadily off."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ...adapters.results import Event, SignalTrouble, seconds
from ...adapters.stamps import SECOND
from ...estimators.core import Integers
from ..config.columns import every_column
from ..engine.engine import Engine
from ..engine.troubles import reports_by_exception, stopped_stamp

SKEW = 30 * SECOND  # Less may be a gateway's buffering.
SKEW_INTERVAL = 60 * SECOND
STEADY = SKEW // 6  # What a lag may change by in that time, and be a clock's.
LAPSE_INTERVAL = 2 * SECOND  # After an outage, the signals do not all return at one instant.
NO_LIMIT = 2**62


class SignalWatch:
    """Times are the host's. Silence counts from `since` at the earliest."""

    def __init__(self, engine: Engine, now: int) -> None:
        self.since = now
        self._engine = engine
        self._grid = engine.grid
        self._columns = every_column(engine.by_name)
        limits = [column.signal.longest_silence or NO_LIMIT for _, column in self._columns]
        self._longest_silences = np.array(limits)
        self._stale = np.zeros(len(limits), np.bool_)
        self._lags = np.zeros(len(limits), np.int64)
        self._lags_at = now
        self._skewed_models: set[str] = set()
        self.troubles = self._troubles_now()  # By model, as of the last look.
        self._by_exception = np.zeros(len(limits), np.bool_)  # As told.
        self._lapses_at = now
        # By model and signal.
        self._suspected: set[tuple[str, str]] = set()
        self._told: dict[tuple[str, str], str] = {}  # The cause.
        self._limited = {
            (model, column.name) for model, column in self._columns if column.signal.longest_silence
        }

    def look(self, now: int, behind: bool = False) -> Iterator[Event]:
        """While the daemon is `behind`, old stamps say nothing about the plant's clocks."""
        if self._limited:  # Otherwise a fleet's whole table would be read for nothing.
            heard, _ = self._grid.arrivals()
            yield from self._silences(heard, now)
        if now >= self._lapses_at + LAPSE_INTERVAL:
            self._lapses_at = now
            yield from self._lapses(seconds(now))
            yield from self._deadbands(seconds(now))
        if behind:
            self._lags_at = now
        elif now >= self._lags_at + SKEW_INTERVAL:
            yield from self._skews(*self._grid.arrivals(), now)

    def stopped_stamps(self, signals: Iterable[int], now: int) -> Iterator[Event]:
        for s in signals:
            model, column = self._columns[s]
            details = {"signal": column.name}
            yield Event(model, seconds(now), "stamp_stopped", stopped_stamp(column.name), details)

    def _troubles_now(self) -> dict[str, list[SignalTrouble]]:
        return {self._engine.names[m]: own for m, own in self._engine.troubles().items()}

    def _lapses(self, now: float) -> Iterator[Event]:
        """Each is told once, when two looks running have found it."""
        self.troubles = self._troubles_now()
        found = {
            (model, trouble.signal): trouble
            for model, troubles in self.troubles.items()
            for trouble in troubles
            if not self._is_told_elsewhere(model, trouble)
        }
        for key, trouble in found.items():
            if key in self._suspected and key not in self._told:
                self._told[key] = trouble.cause
                kind = "signal_stale" if trouble.cause == "silent" else "signal_unused"
                details = {"signal": trouble.signal, "cause": trouble.cause, "since": trouble.since}
                yield Event(key[0], now, kind, trouble.message, details)
        for model, signal in sorted(self._told.keys() - found.keys() - self._suspected):
            cause = self._told.pop((model, signal))
            news = "is arriving again" if cause == "silent" else "is of use again"
            yield Event(model, now, "signal_returned", f"{signal} {news}", {"signal": signal})
        self._suspected = set(found)

    def _deadbands(self, now: float) -> Iterator[Event]:
        """Each is told once for each start."""
        for s in np.flatnonzero(self._grid.by_exception & ~self._by_exception).tolist():
            self._by_exception[s] = True
            model, column = self._columns[s]
            found = self._engine.by_exception(self._engine.places[model])[column.name]
            message = reports_by_exception(column.name, found)
            details = {"signal": column.name, "deadband": found.deadband}
            yield Event(model, now, "reports_by_exception", message, details)

    def _is_told_elsewhere(self, model: str, trouble: SignalTrouble) -> bool:
        """By the subscriptions, or as a silence with a stated limit."""
        limited = (model, trouble.signal) in self._limited
        return trouble.cause == "unheard" or (trouble.cause == "silent" and limited)

    def _silences(self, heard: Integers, now: int) -> Iterator[Event]:
        silences = now - np.where(self._stale, heard, np.maximum(heard, self.since))
        stale = silences > self._longest_silences
        for s in np.flatnonzero(stale != self._stale).tolist():
            model, column = self._columns[s]
            details: dict[str, Any] = {"signal": column.name}
            if stale[s]:
                details["since"] = seconds(int(heard[s])) or None
                kind = "signal_stale"
                news = f"has been silent for {seconds(int(self._longest_silences[s])):g} s"
            else:
                kind = "signal_returned"
                news = "is arriving again"
            yield Event(model, seconds(now), kind, f"{column.name} {news}", details)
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
