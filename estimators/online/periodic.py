"""Periodic work: frozen at one row, computed anywhere, and applied at a later row.

Whoever owns the work names both rows. So the numbers do not depend on when it is computed, on
which thread, or on how the rows were split into batches.
"""

from collections.abc import Callable, Hashable
from concurrent.futures import Executor, Future
from typing import Any, NamedTuple


class Job[Result](NamedTuple):
    compute: Callable[[], Result]  # From data that no later row changes.
    apply: Callable[[Result], None]

    def run(self) -> None:
        self.apply(self.compute())


class Jobs:
    """Those that are frozen and not yet applied. A `worker` computes them ahead of time."""

    def __init__(self, worker: Executor | None = None) -> None:
        self.worker = worker
        self._started: dict[Hashable, tuple[Job[Any], Future[Any] | None]] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._started

    def start(self, key: Hashable, job: Job[Any]) -> None:
        """In place of any other under this key."""
        self.drop(key)
        self._started[key] = job, self.worker.submit(job.compute) if self.worker else None

    def finish(self, key: Hashable) -> None:
        """Applies the job. If the worker has not begun it, it is computed here."""
        job, future = self._started.pop(key)
        job.apply(job.compute() if future is None or future.cancel() else future.result())

    def drop(self, key: Hashable) -> None:
        _, future = self._started.pop(key, (None, None))
        if future:
            future.cancel()
