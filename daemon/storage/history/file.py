"""The history's SQLite file, and the models that it knows."""

import contextlib
import sqlite3
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from . import chunks, events

FILE = "history.db"
FORMAT = 1
APPLICATION = 0x44554848  # "DUHH"
KEPT_AFTER_REMOVAL = 90 * 86400  # Seconds.
MODELS = """
-- `removed` is when it left the configuration.
CREATE TABLE models (name TEXT PRIMARY KEY, meaning TEXT, definition TEXT, removed REAL);
"""


class Digests(NamedTuple):
    meaning: str  # Of where its signals come from, which a renaming leaves as it is.
    definition: str  # Of all its settings.


class HistoryFile:
    """With no `path` it is a temporary one. Raises sqlite3.Error, and leaves a strange file alone.

    Only the thread that opens it may use it.
    """

    def __init__(self, path: Path | None) -> None:
        self._connection = sqlite3.connect(path or "", isolation_level=None)
        try:
            self._prepare()
        except sqlite3.Error:
            self.close()
            raise
        self.chunks = chunks.ChunkTable(self._connection)
        self.events = events.EventTable(self._connection)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        with self._connection:
            self._connection.execute("BEGIN")
            yield

    def configure(self, models: Mapping[str, Digests], now: float) -> list[str]:
        """Returns those that were edited. A renamed model takes its past along, and that of a
        removed one goes after a while."""
        run = self._connection.execute
        run("UPDATE models SET removed = coalesce(removed, ?)", [now])
        by_age = run("SELECT name, meaning, definition FROM models ORDER BY removed")
        known = {name: Digests(*digests) for name, *digests in by_age}
        # Of several with one meaning, the one that was removed last.
        former = {own.meaning: name for name, own in known.items() if name not in models}
        for name, own in models.items():
            if name not in known and (old := former.pop(own.meaning, None)):
                run("UPDATE chunks SET model = ? WHERE model = ?", [name, old])
                run("UPDATE events SET model = ? WHERE model = ?", [name, old])
                run("DELETE FROM models WHERE name = ?", [old])
                known[name] = known[old]
            run("REPLACE INTO models VALUES (?, ?, ?, NULL)", [name, *own])
        expired = "DELETE FROM models WHERE removed < ? RETURNING name"
        for name in run(expired, [now - KEPT_AFTER_REMOVAL]).fetchall():
            run("DELETE FROM chunks WHERE model = ?", name)
            run("DELETE FROM events WHERE model = ?", name)
        return [name for name, own in models.items() if known.get(name, own) != own]

    def adopt(self, other: Path, models: Collection[str]) -> None:
        """Copies their past from another shard's file."""
        run = self._connection.execute
        run("ATTACH ? AS other", [str(other)])
        with contextlib.ExitStack() as stack:
            stack.callback(run, "DETACH other")
            stack.enter_context(self.transaction())
            run("INSERT OR IGNORE INTO layouts SELECT * FROM other.layouts")
            for name in models:
                if not run("SELECT 1 FROM other.models WHERE name = ?", [name]).fetchall():
                    continue
                run("REPLACE INTO models SELECT * FROM other.models WHERE name = ?", [name])
                for table, fields in (("chunks", chunks.FIELDS), ("events", events.FIELDS)):
                    run(f"DELETE FROM {table} WHERE model = ?", [name])  # Of an earlier attempt.
                    run(
                        f"INSERT INTO {table} ({fields}) "
                        f"SELECT {fields} FROM other.{table} WHERE model = ? ORDER BY id",
                        [name],
                    )

    def close(self) -> None:
        self._connection.close()

    def _prepare(self) -> None:
        run = self._connection.execute
        if not run("SELECT 1 FROM sqlite_schema").fetchall():
            marks = f"PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {FORMAT};"
            tables = MODELS + chunks.SCHEMA + events.SCHEMA
            self._connection.executescript(f"BEGIN; {marks} {tables} COMMIT;")
        found = [run(f"PRAGMA {key}").fetchone()[0] for key in ("application_id", "user_version")]
        if found != [APPLICATION, FORMAT]:
            raise sqlite3.DatabaseError("it is from a newer duhamel, or from another program")
        run("PRAGMA journal_mode = WAL")
        run("PRAGMA synchronous = NORMAL")
        run(f"PRAGMA journal_size_limit = {8 << 20}")
