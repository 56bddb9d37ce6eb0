"""A model's rows and figures, in chunks of many lines. What is in a chunk is not known here."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

SCHEMA = """
-- The names of a chunk's columns. They go by a digest, which is the same in every file.
CREATE TABLE layouts (digest INTEGER PRIMARY KEY, names BLOB NOT NULL);
CREATE TABLE chunks (
    id INTEGER PRIMARY KEY, model TEXT NOT NULL, kind TEXT NOT NULL, tier INTEGER NOT NULL,
    start REAL NOT NULL, end REAL NOT NULL, size INTEGER NOT NULL,
    layout INTEGER NOT NULL, lines BLOB NOT NULL
);
CREATE INDEX chunks_by_series ON chunks (model, kind, tier);
"""
FIELDS = "model, kind, tier, start, end, size, layout, lines"
OF_CHUNK = "tier, start, end, size, layout, lines"
OF_SERIES = "FROM chunks WHERE model = ? AND kind = ?"


class Series(NamedTuple):
    model: str
    kind: str


class Chunk(NamedTuple):
    tier: int  # From 0, which is not thinned.
    start: float
    end: float
    size: int  # In lines.
    names: tuple[str, ...]
    lines: bytes


class ChunkTable:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute
        self._digests: dict[tuple[str, ...], int] = {}
        self._names: dict[int, tuple[str, ...]] = {}

    def add(self, series: Series, chunk: Chunk) -> None:
        tier, start, end, size, names, lines = chunk
        self._run(
            f"INSERT INTO chunks ({FIELDS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [*series, tier, start, end, size, self._digest_of(names), lines],
        )

    def count(self, series: Series, tier: int) -> int:
        """Of lines."""
        query = f"SELECT total(size) {OF_SERIES} AND tier = ?"
        return int(self._run(query, [*series, tier]).fetchone()[0])

    def extent(self, series: Series) -> tuple[float, float] | None:
        start, end = self._run(f"SELECT min(start), max(end) {OF_SERIES}", series).fetchone()
        return None if start is None else (start, end)

    def between(self, series: Series, start: float, end: float) -> list[Chunk]:
        """Those that reach into that time, the oldest first."""
        query = f"SELECT {OF_CHUNK} {OF_SERIES} AND end >= ? AND start <= ? ORDER BY tier DESC, id"
        return list(self._chunks(self._run(query, [*series, start, end])))

    def newest(self, series: Series, lines: int) -> list[Chunk]:
        """The fewest that hold so many lines, unthinned. The oldest comes first."""
        query = f"SELECT {OF_CHUNK} {OF_SERIES} AND tier = 0 ORDER BY id DESC"
        found: list[Chunk] = []
        for chunk in self._chunks(self._run(query, series)):
            found.append(chunk)
            if (lines := lines - chunk.size) <= 0:
                break
        return found[::-1]

    def take_oldest(self, series: Series, tier: int, lines: int) -> list[Chunk]:
        """Removes and returns as many as hold no more than so many lines."""
        of_tier = f"{OF_SERIES} AND tier = ?"
        last = -1
        for number, size in self._run(f"SELECT id, size {of_tier} ORDER BY id", [*series, tier]):
            if (lines := lines - size) < 0:
                break
            last = number
        values = [*series, tier, last]
        rows = self._run(f"SELECT {OF_CHUNK} {of_tier} AND id <= ? ORDER BY id", values).fetchall()
        self._run(f"DELETE {of_tier} AND id <= ?", values)
        return list(self._chunks(rows))

    def forget_layouts(self) -> None:
        """After a rollback, which may have taken some back."""
        self._digests.clear()

    def _chunks(self, rows: Iterable[tuple]) -> Iterator[Chunk]:
        for tier, start, end, size, digest, lines in rows:
            if digest not in self._names:
                (names,) = self._run("SELECT names FROM layouts WHERE digest = ?", [digest])
                self._names[digest] = msgspec.json.decode(names[0], type=tuple[str, ...])
            yield Chunk(tier, start, end, size, self._names[digest], lines)

    def _digest_of(self, names: tuple[str, ...]) -> int:
        if names not in self._digests:
            text = msgspec.json.encode(names)
            digest = int.from_bytes(hashlib.sha256(text).digest()[:8], signed=True)
            self._run("INSERT OR IGNORE INTO layouts VALUES (?, ?)", [digest, text])
            self._digests[names] = digest
        return self._digests[names]
