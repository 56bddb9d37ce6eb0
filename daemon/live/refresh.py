"""Chooses which models to describe next, a few at a time, so that no prediction waits long."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future

import numpy as np

from ...adapters.results import ModelReport
from ..engine.engine import Engine

BUSY_SHARE = 0.004  # Of the time, at most, goes into describing. A fleet's round takes longer.
SLICE = 0.002
REVIEW_SHARE, REVIEW_CREDIT = 0.004, 0.1  # Likewise for judging classical methods, after a burst.
ASKED_AT_ONCE = 20


class Refresher:
    def __init__(self, engine: Engine, interval: float, worker: Executor) -> None:
        self._worker, self._turn, self._review_at = worker, 0, 0.0
        self._review: tuple[int, Future[tuple[list[Callable[[], None]], float]]] | None = None
        self._engine, self._interval = engine, interval
        self._due: deque[int] = deque()
        self._next_round = self._resume = 0.0
        self.forget()

    def forget(self) -> None:
        """The broker may have lost its retained messages: describe every model again."""
        self._described = np.zeros(len(self._engine.names), np.int64)

    def some(self) -> Iterator[ModelReport]:
        began = time.monotonic()
        if began >= self._review_at:
            self._tend_reviews(began)
        if not self._due and began >= self._next_round and self._find_due():
            self._next_round = began + self._interval
        if self._due and began >= self._resume:
            worked = time.thread_time()  # By the wall clock, a stall would count a hundredfold.
            yield from self._describe(SLICE)
            self._resume = began + (time.thread_time() - worked) / BUSY_SHARE

    def rest(self, seconds: float) -> Iterator[ModelReport]:
        """All that have changed, as far as time allows."""
        self._find_due()
        return self._describe(seconds)

    def _tend_reviews(self, now: float) -> None:
        """One model at a time, in turns, off the main thread."""
        if self._review and self._review[1].done():
            (m, finished), self._review = self._review, None
            results, cost = finished.result()
            for take in results:
                take()
            self._described[m] = -1
            earned = max(self._review_at, now - REVIEW_CREDIT / REVIEW_SHARE)
            self._review_at = earned + cost / REVIEW_SHARE
        for _ in range(min(ASKED_AT_ONCE, len(self._described))):
            if self._review or now < self._review_at:
                return
            self._turn = (self._turn + 1) % len(self._described)
            if works := self._engine.due_reviews(self._turn):
                self._review = self._turn, self._worker.submit(_timed, works)
        if not self._review and len(self._described) > ASKED_AT_ONCE:
            self._review_at = now + 0.1

    def _find_due(self) -> bool:
        self._due = deque(np.flatnonzero(self._engine.grid.rows != self._described).tolist())
        return bool(self._due)

    def _describe(self, seconds: float) -> Iterator[ModelReport]:
        until = time.monotonic() + seconds
        while self._due and time.monotonic() < until:
            m = self._due.popleft()
            report = self._engine.report(m)
            self._described[m] = report.samples
            yield report


def _timed(works: list[Callable[[], Callable[[], None]]]) -> tuple[list[Callable[[], None]], float]:
    began = time.thread_time()
    return [work() for work in works], time.thread_time() - began
