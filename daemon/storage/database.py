"""The SQLite file in the state folder. One that cannot be read is never written to."""

import contextlib
import os
import secrets
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...adapters.errors import UserError
from .packing import Damaged

FORMAT = 1
# Each commit writes whole pages, and each page costs system calls. So their size suits the load.
SMALL_PAGE, LARGE_PAGE, BUSY = 1024, 16_384, 4000  # Bytes, and readings a second.
APPLICATION = 0x44554841  # "DUHA"
SCHEMA = f"""
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE facts (key TEXT PRIMARY KEY, value);
-- When an entry was written, the broker had the results of all entries up to `delivered`.
CREATE TABLE journal (entry INTEGER PRIMARY KEY, delivered INTEGER NOT NULL, steps BLOB NOT NULL);
-- `state` includes all entries up to `entry`. It is NULL for a model that has seen nothing.
CREATE TABLE models (
    place INTEGER PRIMARY KEY, name TEXT NOT NULL, definition BLOB NOT NULL,
    entry INTEGER NOT NULL, state BLOB
);
CREATE TABLE aside (
    number INTEGER PRIMARY KEY, name TEXT NOT NULL, definition BLOB NOT NULL,
    time REAL NOT NULL, reason TEXT NOT NULL, samples INTEGER NOT NULL, state BLOB NOT NULL
);
PRAGMA journal_mode = WAL;
"""


class Database:
    """With `writing`, it is created if need be, and held against all other writers.

    With `durable`, each commit is synced at once. `rate` is the readings a second.
    """

    def __init__(self, folder: Path, writing: bool, durable: bool = False, rate: float = 0) -> None:
        self.file = folder / "duhamel.db"
        self._lock = None
        with self.explaining():
            if writing:
                folder.mkdir(parents=True, exist_ok=True)
                self._lock = _take_lock(folder)
                if not self.file.exists():
                    _create(self.file, LARGE_PAGE if rate >= BUSY else SMALL_PAGE)
            elif not self.file.exists():
                raise UserError(f"nothing has been saved in {folder} yet")
            self._connection = self._connect("ro")
            self._check()
            if writing:
                self._connection.close()
                self._connection = self._connect("rw")
                # Otherwise `sync` does that, off the main loop.
                self.run(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                self.run(f"PRAGMA wal_autocheckpoint = {(4 << 20) // self._pragma('page_size')}")
                self.run(f"PRAGMA journal_size_limit = {16 << 20}")

    def run(self, statement: str, *values: Any) -> sqlite3.Cursor:
        return self._connection.execute(statement, values)

    def fact(self, key: str) -> Any:
        (value,) = self.run("SELECT value FROM facts WHERE key = ?", key).fetchone() or [None]
        return value

    def note(self, key: str, value: Any) -> None:
        self.run("REPLACE INTO facts VALUES (?, ?)", key, value)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        with self._connection:
            self.run("BEGIN")
            yield

    def sync(self) -> None:
        """Makes all commits so far survive a power cut. Safe on another thread."""
        with contextlib.suppress(FileNotFoundError), Path(f"{self.file}-wal").open("r+b") as log:
            os.fsync(log.fileno())

    def close(self) -> None:
        self._connection.close()
        if self._lock:
            self._lock.close()

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        """Turns a failure to use the store into advice."""
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            cause = getattr(error, "strerror", None) or error
            raise UserError(
                f"cannot use {self.file}: {cause}. "
                "Check the folder's permissions and free space, or set `state` to another."
            ) from None
        except (sqlite3.DatabaseError, Damaged) as error:
            raise UserError(
                f"{self.file} is damaged: {error}. It was left as it is. Restore the folder from "
                "a backup, or move it away to start afresh."
            ) from None

    def _connect(self, mode: str) -> sqlite3.Connection:
        uri = f"{self.file.resolve().as_uri()}?mode={mode}"
        return sqlite3.connect(uri, uri=True, isolation_level=None)

    def _check(self) -> None:
        if not self.file.stat().st_size or self._pragma("application_id") != APPLICATION:
            raise Damaged("it is empty, or not duhamel's")
        if (found := self._pragma("user_version")) > FORMAT:
            raise UserError(
                f"{self.file} is from a newer duhamel (format {found}; this one reads up to "
                f"{FORMAT}). It was left as it is. Upgrade, or set `state` to another folder."
            )
        if (verdict := self._pragma("quick_check(1)")) != "ok":
            raise Damaged(" ".join(verdict.split()))

    def _pragma(self, name: str) -> Any:
        return self.run(f"PRAGMA {name}").fetchone()[0]


def _take_lock(folder: Path) -> sqlite3.Connection:
    """SQLite's own lock works on every platform, and ends with the process."""
    lock = sqlite3.connect(folder / "lock", timeout=1, isolation_level=None)
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB:
            raise UserError(f"{folder / 'lock'} should be empty. Delete that file.") from None
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        raise UserError(
            f"another duhamel is using the state folder {folder}. "
            "Stop it first, or set `state` to another folder."
        ) from None
    return lock


def _create(file: Path, page_size: int) -> None:
    """Under another name first, so that a file of this name is always whole."""
    if Path(f"{file}-wal").exists():
        raise Damaged("it is missing, but its write-ahead log is there")
    draft = file.with_suffix(".new")
    draft.unlink(missing_ok=True)
    with contextlib.closing(sqlite3.connect(draft, isolation_level=None)) as connection:
        connection.executescript(f"PRAGMA page_size = {page_size}; {SCHEMA}")
        connection.execute("INSERT INTO facts VALUES ('instance', ?)", [secrets.token_hex(4)])
    draft.replace(file)
