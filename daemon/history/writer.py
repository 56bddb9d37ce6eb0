"""The thread that has the history's file. No trouble of its own ever reaches the models."""

import asyncio
import shutil
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from ..logs import log
from ..storage.database import StoreError
from ..storage.history import FILE, EventTable, HistoryFile
from .archive import Archive

REMEDY = "Move that file away while the daemon is stopped."
RESERVE = 64 << 20  # Bytes of disk that are left to the journal.


class Past(NamedTuple):
    archive: Archive
    events: EventTable
    file: HistoryFile

    @classmethod
    def opened(cls, path: Path | None) -> Past:
        file = HistoryFile(path)
        return cls(Archive(file.chunks), file.events, file)


class Writer:
    """Jobs are done in the order given, so a reading sees all that was written before it."""

    def __init__(self, folder: Path) -> None:
        self.trouble: str | None = None  # Why the history is not being kept.
        self._path = folder / FILE
        self._is_set_aside = False
        self._thread = ThreadPoolExecutor(1, "history")
        self._past = self._thread.submit(self._open).result()

    def write(self, job: Callable[[Past], object]) -> Future[None]:
        return self._thread.submit(self._write, job)

    def read[T](self, job: Callable[[Past], T]) -> asyncio.Future[T]:
        return asyncio.wrap_future(self._thread.submit(self._read, job))

    def close(self) -> None:
        self._thread.submit(lambda: self._past.file.close())
        self._thread.shutdown()

    def _open(self) -> Past:
        try:
            return Past.opened(self._path)
        except StoreError as error:
            return self._set_aside(error)

    def _set_aside(self, error: Exception) -> Past:
        """The page goes on from a temporary file."""
        self._is_set_aside = True
        self._tell(
            f"{self._path} cannot be read: {error}. It was left as it is, and the history lasts "
            f"only until the next stop. {REMEDY}"
        )
        return Past.opened(None)

    def _write(self, job: Callable[[Past], object]) -> None:
        try:
            if shutil.disk_usage(self._path.parent).free < RESERVE:
                raise OSError("the disk is nearly full")
            with self._past.file.transaction():
                job(self._past)
        except Exception as error:  # Nobody waits for a write, so nobody else would tell.
            self._past.archive.forget()
            self._tell(f"The history is not being written to {self._path}: {error}.")
        else:
            if not self._is_set_aside:
                self.trouble = None

    def _read[T](self, job: Callable[[Past], T]) -> T:
        try:
            return job(self._past)
        except StoreError as error:
            self._tell(f"Some of the history in {self._path} cannot be read: {error}. {REMEDY}")
            blank = Past.opened(None)
            try:
                return job(blank)
            finally:
                blank.file.close()

    def _tell(self, trouble: str) -> None:
        if trouble != self.trouble:
            log.warning("%s", trouble)
        self.trouble = trouble
