"""The SQLite file in the state folder. One that cannot be read is never written to."""

import contextlib
import errno
import os
import secrets
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ...adapters.errors import Unavailable, UserError
from ...estimators.core import FORMAT
from ..logs import log
from . import history
from .migration import upgrade
from .packing import Damaged
from .watermark import Watermark

FILE = "duhamel.db"
# Each commit writes whole pages, and each page costs system calls. So their size suits the load.
SMALL_PAGE, LARGE_PAGE, BUSY = 1024, 16_384, 4000  # Bytes, and readings a second.
APPLICATION = 0x44554841  # "DUHA"
PASSING_TROUBLES = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_BUSY", "SQLITE_LOCKED")
StoreError = sqlite3.Error  # For the callers, which know no SQL.
SCHEMA = f"""
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE facts (key TEXT PRIMARY KEY, value);
-- When an entry was written, the broker had the results of all entries up to `delivered`.
CREATE TABLE journal (entry INTEGER PRIMARY KEY, delivered INTEGER NOT NULL, steps BLOB NOT NULL);
-- `state` includes all entries up to `entry`. It is NULL for a model that has seen nothing.
-- `signals` gives the number that each of its signals has in the journal, by name.
CREATE TABLE models (
    place INTEGER PRIMARY KEY, name TEXT NOT NULL, definition BLOB NOT NULL,
    entry INTEGER NOT NULL, state BLOB, signals BLOB
);
-- `part` is empty for a whole model.
CREATE TABLE aside (
    number INTEGER PRIMARY KEY, name TEXT NOT NULL, definition BLOB NOT NULL,
    time REAL NOT NULL, reason TEXT NOT NULL, samples INTEGER NOT NULL, state BLOB NOT NULL,
    part TEXT NOT NULL DEFAULT ''
);
PRAGMA journal_mode = WAL;
"""


class Database:
    """With `writing`, it is created or upgraded if need be, and held against all other writers.

    With `durable`, each commit is synced at once. `rate` is the readings a second.
    """

    def __init__(self, folder: Path, writing: bool, durable: bool = False, rate: float = 0) -> None:
        self.file = folder / FILE
        self.watermark: Watermark | None = None
        with self.explaining(), contextlib.ExitStack() as opened:
            if writing:
                folder.mkdir(parents=True, exist_ok=True)
                opened.callback(_take_lock(folder).close)
                if not self.file.exists():
                    _create(self.file, LARGE_PAGE if rate >= BUSY else SMALL_PAGE)
            elif not self.file.exists():
                raise UserError(f"nothing has been saved in {folder} yet")
            self._connection = _connect(self.file, "ro")
            opened.callback(lambda: self._connection.close())
            found = self._check()
            if writing:
                self._open_for_writing(found, durable)
                self.watermark = Watermark(folder, self.fact("instance"))
                opened.callback(self.watermark.close)
            elif found < FORMAT:
                self._open_upgraded_copy(found)
            self._opened = opened.pop_all()

    def run(self, statement: str, *values: Any) -> sqlite3.Cursor:
        return self._connection.execute(statement, values)

    def value(self, statement: str, *values: Any) -> Any:
        """The one value that a statement gives, or None."""
        rows = self.run(statement, *values).fetchall()
        return rows[0][0] if rows else None

    def fact(self, key: str) -> Any:
        return self.value("SELECT value FROM facts WHERE key = ?", key)

    def note(self, key: str, value: Any) -> None:
        self.run("REPLACE INTO facts VALUES (?, ?)", key, value)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        with self._connection:
            self.run("BEGIN")
            yield

    def release_space(self) -> None:
        self.run("PRAGMA incremental_vacuum").fetchall()

    def sync(self) -> None:
        """Makes all commits so far survive a power cut. Safe on another thread."""
        with contextlib.suppress(FileNotFoundError), Path(f"{self.file}-wal").open("r+b") as wal:
            os.fsync(wal.fileno())

    def close(self) -> None:
        self._opened.close()

    def explaining(self) -> contextlib.AbstractContextManager[None]:
        return _explaining(self.file)

    def _check(self) -> int:
        """Returns the format."""
        if not self.file.stat().st_size or self.value("PRAGMA application_id") != APPLICATION:
            raise Damaged("it is empty, or not duhamel's")
        if (found := self.value("PRAGMA user_version")) > FORMAT:
            raise UserError(
                f"{self.file} is from a newer duhamel (format {found}; this one reads up to "
                f"{FORMAT}). It was left as it is. Upgrade, or set `state` to another folder."
            )
        if (verdict := self.value("PRAGMA quick_check(1)")) != "ok":
            raise Damaged(" ".join(verdict.split()))
        return found

    def _open_for_writing(self, found: int, durable: bool) -> None:
        self._connection.close()
        self._connection = _connect(self.file, "rw")
        self.run("PRAGMA journal_mode = WAL")  # A copy by VACUUM INTO comes without.
        if found < FORMAT:
            way_back = self.file.with_suffix(f".format-{found}.db")
            _copy(self._connection, way_back)
            with contextlib.closing(_connect(way_back, "rw")) as copy:
                copy.execute("PRAGMA journal_mode = WAL")  # Format 1's release does not set it.
            upgrade(self._connection, found)
            log.info("upgraded %s to format %d; %s is as it was", self.file, FORMAT, way_back.name)
        # Otherwise `sync` does that, off the main loop.
        self.run(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
        self.run(f"PRAGMA wal_autocheckpoint = {(4 << 20) // self.value('PRAGMA page_size')}")
        self.run(f"PRAGMA journal_size_limit = {16 << 20}")

    def _open_upgraded_copy(self, found: int) -> None:
        """The release that wrote the store may still be running on it."""
        with contextlib.closing(self._connection) as original:
            self._connection = sqlite3.connect("", isolation_level=None)  # A temporary file.
            original.backup(self._connection)
        upgrade(self._connection, found)


def back_up(stores: Mapping[Path, Path], target: Path) -> None:
    """Copies each store's folder to its place within `target`, which appears whole or not at all.

    Each copy is of one moment, even while a daemon writes.
    """
    if target.exists():
        raise UserError(f"{target} exists already. Name a new folder.")
    try:
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            draft = Path(scratch, "state")
            for place, folder in stores.items():
                (draft / place).mkdir(parents=True)
                with contextlib.closing(_connect(folder / FILE, "ro")) as original:
                    _copy(original, draft / place / FILE)
                if (folder / history.FILE).exists():
                    with contextlib.closing(_connect(folder / history.FILE, "ro")) as original:
                        _copy(original, draft / place / history.FILE)
            draft.rename(target)
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise UserError(f"cannot copy the state to {target}: {cause}") from None


def is_passing(error: OSError | sqlite3.Error) -> bool:
    """Whether a later try may succeed with no change to the configuration."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return getattr(error, "sqlite_errorname", "").startswith(PASSING_TROUBLES)


@contextlib.contextmanager
def _explaining(file: Path) -> Iterator[None]:
    """Turns a failure to use the store into advice."""
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        cause = getattr(error, "strerror", None) or error
        raise (Unavailable if is_passing(error) else UserError)(
            f"cannot use {file}: {cause}. "
            "Check the folder's permissions and free space, or set `state` to another."
        ) from None
    except (sqlite3.DatabaseError, Damaged) as error:
        raise UserError(
            f"{file} is damaged: {error}. It was left as it is. Restore the folder from "
            "a backup, or move it away to start afresh."
        ) from None


def _connect(file: Path, mode: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{file.resolve().as_uri()}?mode={mode}", uri=True, isolation_level=None)


def _copy(original: sqlite3.Connection, target: Path) -> None:
    """SQLite's `.backup` starts again at each write, and so never ends on a busy store."""
    draft = target.with_suffix(".new")
    draft.unlink(missing_ok=True)
    try:
        original.execute("VACUUM INTO ?", [str(draft.resolve())])
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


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
        raise Unavailable(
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
