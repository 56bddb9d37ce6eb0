"""Commits and syncs the journal when due, and tells when the disk fails and when it recovers."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from typing import NamedTuple

from ...adapters.http.metrics import Traffic
from ..logs import log
from ..storage.database import StoreError
from ..storage.keeper import Keeper
from ..storage.packing import pack, unpack
from .acknowledgement import COMMIT_INTERVAL
from .backlog import Backlog
from .inbox import Inbox
from .outbox import Outbox
from .sink import Sink

SYNC_INTERVAL = 0.7  # Seconds. With a commit's interval, a power cut costs under one.
FULL_SAVE_RETRY = 10.0  # Seconds. Such a save is long, and fails again while the disk is full.
READERS = "readers"  # The fact that holds what the formats' readers remember.


class Tenure(NamedTuple):
    """On what terms the daemon holds its store."""

    check: Callable[[], None] = lambda: None  # Raises once another process has taken it over.
    durable: bool = False  # Each commit must reach the storage before it counts.


class Saving:
    """Times are monotonic seconds."""

    def __init__(
        self,
        keeper: Keeper,
        tenure: Tenure,
        inbox: Inbox,
        outbox: Outbox,
        sink: Sink,
        backlog: Backlog,
        traffic: Traffic,
    ) -> None:
        self.trouble: str | None = None
        self.tenure = tenure
        self._keeper = keeper
        self._inbox = inbox
        self._outbox = outbox
        self._sink = sink
        self._backlog = backlog
        self._traffic = traffic
        self._commit_at = 0.0
        self._sync_at = 0.0
        self._syncing: asyncio.Future[None] | None = None
        self._synced_entry = -1

    def restore_readers(self) -> None:
        if memory := self._keeper.database.fact(READERS):
            self._inbox.readers.restore(unpack(memory, bytes))

    def commit_is_due(self, now: float) -> bool:
        return now >= self._commit_at

    def sync_is_due(self, now: float) -> bool:
        return now >= self._sync_at and (not self._syncing or self._syncing.done())

    def commit(self) -> None:
        """Afterwards, unless there is `trouble`, all that was read may be acknowledged."""
        self._commit_at = time.monotonic() + COMMIT_INTERVAL
        try:
            self._write()
        except (StoreError, OSError) as error:
            if not self.trouble:
                self._set_trouble(f"cannot save to {self._keeper.database.file}: {error}")
                cure = "What is saved is safe, and messages are left with the broker"
                self._sink.tell("storage_failed", f"{self.trouble}. {cure}. Free some space.")
        else:
            if self.trouble:
                self._set_trouble(None)
                self._backlog.expect()  # The broker queued while nothing was acknowledged.
                self._sink.tell("storage_recovered", "saving works again")

    def sync(self, now: float) -> None:
        """On another thread. The next commit hears of a failure."""
        if self._keeper.entry > self._synced_entry:
            self._syncing = asyncio.ensure_future(asyncio.to_thread(self._keeper.database.sync))
            self._synced_entry = self._keeper.entry
            self._sync_at = now + SYNC_INTERVAL

    def check_tenure(self) -> None:
        """Storage that does not answer is left for the next commit to tell of."""
        with contextlib.suppress(OSError):
            self.tenure.check()

    def finish(self) -> None:
        try:
            self._keeper.save_all(self._outbox.unconfirmed())
        except (StoreError, OSError) as error:
            log.error("could not save at the stop: %s. The next start uses the journal.", error)
        self._keeper.database.close()

    def _write(self) -> None:
        if (syncing := self._syncing) and syncing.done():
            self._syncing = None
            syncing.result()
        if memory := self._inbox.readers.save():
            self._keeper.note(READERS, pack(memory))
        self._keeper.commit()
        if self._keeper.broken:
            self._commit_at += FULL_SAVE_RETRY
            self._keeper.save_all(self._outbox.unconfirmed())
        self.tenure.check()

    def _set_trouble(self, trouble: str | None) -> None:
        self.trouble = trouble
        self._traffic.saving = trouble is None
