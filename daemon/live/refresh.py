"""Chooses which models to describe next, a few at a time, so that no prediction waits long."""

import time
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from ...adapters.results import ModelReport
from ..engine.engine import Engine

BUSY_SHARE = 0.004  # Of the time, at most, goes into describing. A fleet's round takes longer.
SLICE = 0.002  # Seconds of it at a stretch.


class Refresher:
    """`interval` is the seconds from one round over all changed models to the next."""

    def __init__(self, engine: Engine, interval: float) -> None:
        self._engine = engine
        self._interval = interval
        self._due: deque[int] = deque()
        self._next_round = 0.0
        self._next_slice = 0.0
        self.forget()

    def forget(self) -> None:
        """The broker may have lost its retained messages: describe every model again."""
        self._described_rows = np.zeros(len(self._engine.names), np.int64)

    def renew(self, names: Iterable[str]) -> None:
        """Describe these again, if they have had any rows."""
        self._described_rows[[self._engine.places[name] for name in names]] = 0

    def some(self) -> Iterator[ModelReport]:
        began = time.monotonic()
        if not self._due and began >= self._next_round and self._find_due():
            self._next_round = began + self._interval
        if self._due and began >= self._next_slice:
            worked = time.thread_time()  # By the wall clock, a stall would count a hundredfold.
            yield from self._describe(SLICE)
            self._next_slice = began + (time.thread_time() - worked) / BUSY_SHARE

    def rest(self, seconds: float) -> Iterator[ModelReport]:
        """All that have changed, as far as time allows."""
        self._find_due()
        return self._describe(seconds)

    def _find_due(self) -> bool:
        self._due = deque(np.flatnonzero(self._engine.grid.rows != self._described_rows).tolist())
        return bool(self._due)

    def _describe(self, seconds: float) -> Iterator[ModelReport]:
        until = time.monotonic() + seconds
        while self._due and time.monotonic() < until:
            m = self._due.popleft()
            report = self._engine.report(m)
            self._described_rows[m] = report.samples
            yield report
