"""Keeps an engine on disk.

Steps gather into numbered journal entries. The models take turns to be snapshotted, and entries
that every snapshot includes are dropped. A snapshot ends the chance to compute its entries'
results again, so it is written only once the broker has those.

A signal keeps its number in the journal for as long as its model is unchanged. So an edit writes
only the models that it touches.
"""

import contextlib
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from ...adapters.mqtt.messages import Outgoing, cleared_model
from ...adapters.readings import Step
from ...adapters.results import Event
from ..config.columns import signal_keys
from ..config.types import Model
from ..engine.engine import Engine
from .database import Database
from .edits import Succession, succeed
from .packing import pack, pack_arrays, pack_steps
from .recovery import Recovery, Stored
from .shelf import Aside, Shelf

# A snapshot is paid for by this much journal, which bounds both writing and recovery.
JOURNAL_PER_STATE = 1.5
LEAST_JOURNAL = 64 << 10
MOST_WAITING = 500  # Snapshots that wait for the broker.
MOST_UNWRITTEN = 32 << 20  # Bytes that wait for a failing disk.


class Snapshot(NamedTuple):
    model: int
    entry: int
    state: bytes


class Keeper:
    def __init__(self, database: Database, worker: Executor | None = None) -> None:
        self.database = database
        self.shelf = Shelf(database)
        self.engine: Engine | None = None
        self.entry = 0
        self.delivered = 0  # The broker has the results of all entries up to this.
        self.clock = 0
        self.unsent: list[Outgoing] = []  # What may not have reached it before the last stop.
        self.loss: Event | None = None  # What the recovery found missing.
        self.unreadable: list[Aside] = []  # Set aside by the next change of models.
        self.broken = False  # Entries were lost to a failing disk, so only `save_all` will do.
        self._worker = worker
        self._steps: list[Step] = []
        self._unwritten: list[tuple[int, bytes]] = []
        self._facts: dict[str, bytes] = {}  # Not yet written.
        self._unsent_at = 0  # The entry that the saved unsent messages are of.
        self._unmarked = False  # Readings have come since the watermark was written.
        self._stored: dict[str, Stored] = {}
        self._numbers = np.zeros(0, np.int64)  # By signal of the engine, its own in the journal.
        self._saved_at = np.zeros(0, np.int64)  # By model, the entry of its snapshot on disk.
        self._snapshots: deque[Snapshot] = deque()
        self._turns: deque[int] = deque()
        self._credit = 0.0

    @property
    def open_entry(self) -> int:
        """The one that the next steps will be part of."""
        return self.entry + 1

    def recover(self, batch: bool, salvage: bool = False) -> None:
        """Rebuilds the engine as it last ran. `batch` is how to encode `unsent`.

        A model that cannot be read is an error, or with `salvage` goes to `unreadable`.
        """
        with self.database.explaining(), self.database.transaction():
            found = Recovery(self.database, self._worker)
            if not salvage:
                found.refuse_unreadable()
            found.run_journal(batch)
            self.unreadable = found.unreadable_rows()
            self.loss = found.loss()
        self.entry = found.entry
        self.delivered = found.delivered
        self.clock = found.clock
        self.unsent = found.unsent
        self._unsent_at = found.unsent_at
        if found.engine:
            self._take(found.engine, found.stored, found.saved_at)

    def configure(self, models: Mapping[str, Model], unsent: Sequence[Outgoing]) -> list[Outgoing]:
        """Changes to these models. Returns the messages that clear what is no longer true."""
        old = self.engine
        if old and list(old.by_name.items()) == list(models.items()) and not self.unreadable:
            return []
        new = succeed(old, models, self.shelf, self._worker)
        learnt = {name for name, rows in zip(models, new.engine.grid.rows, strict=True) if rows}
        earlier = [*(old.names if old else ()), *(row.name for row in self.unreadable)]
        clearing = [
            cleared_model(name)
            for name in earlier
            if name not in learnt and name not in new.unchanged
        ]
        self.change_to(new, [*unsent, *clearing])
        return clearing

    def note_loss_told(self) -> None:
        """Its event is among the unsent messages, so the watermark may go back with their save."""
        self._unmarked |= self.loss is not None

    def add(self, step: Step) -> None:
        self._steps.append(step)
        self._unmarked = True
        self.clock = step.clock

    def note(self, key: str, value: bytes) -> None:
        """A fact that is saved together with the steps so far."""
        self._facts[key] = value

    def commit(self) -> None:
        """Writes the steps so far. After sqlite3.Error, a later call makes up for it."""
        if self._steps:
            self._seal()
        ready = [shot for shot in self._snapshots if shot.entry <= self.delivered]
        if self.broken or not (self._unwritten or self._facts or ready):
            return
        with self.database.transaction():
            self._write_journal(self._unwritten)
            saved_at = self._write_snapshots(ready) if ready else self._saved_at
        self._saved_at = saved_at
        for _ in ready:
            self._snapshots.popleft()
        self._note_written()

    def change_to(self, new: Succession, unsent: Sequence[Outgoing]) -> None:
        """Saves the new engine and goes on with it. After sqlite3.Error, all is as it was."""
        kept = () if self.broken else new.unchanged
        with self.database.transaction():
            stored = self._write_models(new.engine, kept, unsent)
            self.shelf.add([*self.unreadable, *new.aside])
            self.shelf.remove(new.revived)
        self.unreadable = []
        # The edit is committed, so the caller must go on with it. The next commit or sync tells
        # of a disk that still fails.
        with contextlib.suppress(OSError):
            self._go_on_with(new.engine, stored, kept)

    def save_all(self, unsent: Sequence[Outgoing]) -> None:
        """Replaces the journal by snapshots, in one transaction."""
        assert self.engine
        with self.database.transaction():
            stored = self._write_models(self.engine, (), unsent)
        self.note_loss_told()
        self._go_on_with(self.engine, stored, ())

    def _seal(self) -> None:
        assert self.engine
        blob = pack_steps(self._steps, self._numbers)
        self.entry += 1
        self._steps = []
        self._unwritten.append((self.entry, blob))
        if len(self._unwritten) > 1:
            self.broken |= sum(len(blob) for _, blob in self._unwritten) > MOST_UNWRITTEN
        if self.broken:
            self._unwritten.clear()
            return
        self._credit = min(self._credit, MOST_WAITING * LEAST_JOURNAL / 10) + len(blob)
        while self._credit > LEAST_JOURNAL and len(self._snapshots) < MOST_WAITING:
            m = self._turns[0]
            state = pack_arrays(self.engine.save(m))
            self._snapshots.append(Snapshot(m, self.entry, state))
            self._credit -= max(JOURNAL_PER_STATE * len(state), LEAST_JOURNAL)
            self._turns.rotate(-1)

    def _write_journal(self, entries: Sequence[tuple[int, bytes]]) -> None:
        for entry, blob in entries:
            self.database.run("INSERT INTO journal VALUES (?, ?, ?)", entry, self.delivered, blob)
        for key, value in self._facts.items():
            self.database.note(key, value)

    def _write_snapshots(self, snapshots: Sequence[Snapshot]) -> np.ndarray:
        assert self.engine
        run = self.database.run
        saved_at = self._saved_at.copy()
        for m, entry, state in snapshots:
            place = self._stored[self.engine.names[m]].place
            run("UPDATE models SET entry = ?, state = ? WHERE place = ?", entry, state, place)
            saved_at[m] = entry
        run("DELETE FROM journal WHERE entry < ?", int(saved_at.min()))
        if self.delivered >= self._unsent_at:
            run("DELETE FROM facts WHERE key IN ('unsent', 'unsent_at')")
        return saved_at

    def _write_models(
        self, engine: Engine, kept: Collection[str], unsent: Sequence[Outgoing]
    ) -> dict[str, Stored]:
        """As of the next entry. The rows of the `kept` models stay, and so the journal must."""
        database = self.database
        entry = self.open_entry
        stored = {name: self._stored[name] for name in kept}
        if stored:
            self._write_journal([*self._unwritten, (entry, pack_steps(self._steps, self._numbers))])
        else:
            database.run("DELETE FROM journal")
            self._write_journal([])
        staying = {row.place for row in stored.values()}
        for (place,) in database.run("SELECT place FROM models").fetchall():
            if place not in staying:
                database.run("DELETE FROM models WHERE place = ?", place)
        number = database.fact("signals") if stored else 0
        has_state = (engine.grid.last_seen | engine.grid.rows).tolist()
        for m, (name, model) in enumerate(engine.by_name.items()):
            if name not in stored:
                signals = {key: number + place for place, key in enumerate(signal_keys(model))}
                state = pack_arrays(engine.save(m)) if has_state[m] else None
                row = name, pack(model), entry, state, pack(signals)
                place = database.value(
                    "INSERT INTO models VALUES (NULL, ?, ?, ?, ?, ?) RETURNING place", *row
                )
                stored[name] = Stored(place, list(signals.values()))
                number += len(signals)
        database.note("signals", number)
        database.note("clock", self.clock)
        database.note("unsent", pack(unsent))
        database.note("unsent_at", entry)
        database.release_space()
        return stored

    def _go_on_with(self, engine: Engine, stored: dict[str, Stored], kept: Collection[str]) -> None:
        """Once `_write_models` has been committed."""
        self.entry = self._unsent_at = self.entry + 1
        saved_at = dict.fromkeys(engine.names, self.entry)
        if self.engine:
            before = zip(self.engine.names, self._saved_at.tolist(), strict=True)
            saved_at |= {name: entry for name, entry in before if name in kept}
        self.broken = False
        self._steps = []
        self._take(engine, stored, saved_at)
        self._note_written()
        self.database.sync()

    def _note_written(self) -> None:
        self._unwritten = []
        self._facts = {}
        if self._unmarked and self.engine and self.database.watermark:
            self.database.watermark.write(self.entry, int(self.engine.grid.rows.sum()))
            self._unmarked = False

    def _take(self, engine: Engine, stored: dict[str, Stored], saved_at: Mapping[str, int]) -> None:
        self.engine = engine
        self._stored = stored
        self._numbers = np.array([n for name in engine.names for n in stored[name].numbers])
        self._saved_at = np.array([saved_at[name] for name in engine.names])
        self._turns = deque(np.argsort(self._saved_at, kind="stable").tolist())
        self._snapshots.clear()
