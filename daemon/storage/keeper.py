"""Keeps an engine on disk, and brings it back.

Steps gather into numbered journal entries. The models take turns to be snapshotted, and entries
that every snapshot includes are dropped. A snapshot ends the chance to compute its entries'
results again, so it is written only once the broker has those.
"""

from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor

import numpy as np

from ...adapters.messages import Outgoing, cleared_model, event_message
from ...adapters.readings import Step
from ..config import Model
from ..engine import Engine
from ..layout import columns
from . import edits
from .database import Database
from .packing import pack, pack_arrays, pack_steps, unpack, unpack_steps

# A snapshot is paid for by this much journal, which bounds both writing and recovery.
JOURNAL_PER_STATE, LEAST_JOURNAL = 1.5, 64 << 10
MOST_WAITING = 500  # Snapshots that wait for the broker.
MOST_UNWRITTEN = 32 << 20  # Bytes that wait for a failing disk.


class Keeper:
    """`unsent` holds what may not have reached the broker before the last stop."""

    def __init__(self, database: Database, worker: Executor | None = None) -> None:
        self.database, self._worker = database, worker
        self.engine: Engine | None = None
        self.entry = self.delivered = self.clock = 0
        self.unsent: list[Outgoing] = []
        self.broken = False  # Entries were lost to a failing disk, so only `save_all` will do.
        self._steps: list[Step] = []
        self._unwritten: list[tuple[int, bytes]] = []
        self._snapshots: deque[tuple[int, int, bytes]] = deque()  # Model, entry and state.
        self._saved_at = np.zeros(0, np.int64)  # By model, the entry of its snapshot on disk.
        self._turns: deque[int] = deque()
        self._credit = 0.0

    def recover(self, batch: bool) -> None:
        """Rebuilds the engine as it last ran. `batch` is how to encode `unsent`."""
        with self.database.explaining(), self.database.transaction():
            rows = self.database.run("SELECT name, definition FROM models ORDER BY place")
            if models := {name: unpack(definition, Model) for name, definition in rows}:
                self._recover(Engine(models, self._worker), batch)

    def _recover(self, engine: Engine, batch: bool) -> None:
        run, saved_at = self.database.run, np.zeros(len(engine.names), np.int64)
        for m, entry, state in run("SELECT place, entry, state FROM models"):
            saved_at[m] = entry
            if state:
                edits.restore(engine, m, state)
        self.entry, self.clock = int(saved_at.max()), self.database.fact("clock")
        self.delivered = run("SELECT max(delivered) FROM journal").fetchone()[0] or 0
        if blob := self.database.fact("unsent"):
            self.unsent = unpack(blob, list[Outgoing]) if self.delivered < saved_at.min() else []
        encoder = engine.encoder(batch)
        owners = np.repeat(saved_at, [len(list(columns(model))) for model in engine.models])
        for entry, blob in run("SELECT entry, steps FROM journal ORDER BY entry"):
            wanted, steps = owners < entry, unpack_steps(blob)
            blocks = engine.run(steps if wanted.all() else [step.only(wanted) for step in steps])
            events = engine.take_events()
            if entry > self.delivered:
                self.unsent += (Outgoing(*m) for block in blocks for m in encoder.messages(block))
                self.unsent += map(event_message, events)
            self.entry, self.clock = max(self.entry, entry), max(self.clock, steps[-1].clock)
        self._take(engine, saved_at)

    def configure(self, models: Mapping[str, Model], unsent: Sequence[Outgoing]) -> list[Outgoing]:
        """Changes to these models. Returns the messages that clear what is no longer true."""
        old = self.engine
        if old and list(old.by_name.items()) == list(models.items()):
            return []
        new = edits.succeed(old, models, self.database, self._worker)
        learnt = {name for name, rows in zip(models, new.engine.grid.rows, strict=True) if rows}
        gone = [name for name in old.names if name not in learnt] if old else []
        clearing = list(map(cleared_model, gone))
        self.save_all([*unsent, *clearing], new)
        return clearing

    def add(self, step: Step) -> None:
        """It will be part of entry `entry` + 1."""
        self._steps.append(step)
        self.clock = step.clock

    def commit(self) -> None:
        """Writes the steps so far. After sqlite3.Error, a later call makes up for it."""
        if self._steps:
            self._seal()
        ready = [shot for shot in self._snapshots if shot[1] <= self.delivered]
        if self.broken or not (self._unwritten or ready):
            return
        saved_at, run = self._saved_at.copy(), self.database.run
        with self.database.transaction():
            for entry, blob in self._unwritten:
                run("INSERT INTO journal VALUES (?, ?, ?)", entry, self.delivered, blob)
            for m, entry, state in ready:
                run("UPDATE models SET entry = ?, state = ? WHERE place = ?", entry, state, m)
                saved_at[m] = entry
            if ready:
                run("DELETE FROM journal WHERE entry < ?", int(saved_at.min()))
                run("DELETE FROM facts WHERE key = 'unsent'")
        self._unwritten, self._saved_at = [], saved_at
        for _ in ready:
            self._snapshots.popleft()

    def _seal(self) -> None:
        assert self.engine
        self.entry, blob, self._steps = self.entry + 1, pack_steps(self._steps), []
        self._unwritten.append((self.entry, blob))
        self.broken |= (
            len(self._unwritten) > 1 and sum(len(b) for _, b in self._unwritten) > MOST_UNWRITTEN
        )
        if self.broken:
            self._unwritten.clear()
            return
        self._credit = min(self._credit + len(blob), MOST_WAITING * LEAST_JOURNAL / 10 + len(blob))
        while self._credit > LEAST_JOURNAL and len(self._snapshots) < MOST_WAITING:
            m, state = self._turns[0], pack_arrays(self.engine.save(self._turns[0]))
            self._snapshots.append((m, self.entry, state))
            self._credit -= max(JOURNAL_PER_STATE * len(state), LEAST_JOURNAL)
            self._turns.rotate(-1)

    def save_all(self, unsent: Sequence[Outgoing], new: edits.Succession | None = None) -> None:
        """Replaces the journal by snapshots, in one transaction. With `new`, of that engine."""
        engine, run, entry = new.engine if new else self.engine, self.database.run, self.entry + 1
        assert engine
        with self.database.transaction():
            run("DELETE FROM journal")
            run("DELETE FROM models")
            seen = (engine.grid.last_seen | engine.grid.rows).tolist()
            for m, (name, model) in enumerate(engine.by_name.items()):
                state = pack_arrays(engine.save(m)) if seen[m] else None
                run("INSERT INTO models VALUES (?, ?, ?, ?, ?)", m, name, pack(model), entry, state)
            for row in new.aside if new else ():
                run("INSERT INTO aside VALUES (NULL, ?, ?, ?, ?, ?, ?)", *row)
            for number in new.revived if new else ():
                run("DELETE FROM aside WHERE number = ?", number)
            self.database.note("clock", self.clock)
            self.database.note("unsent", pack(unsent))
            run("PRAGMA incremental_vacuum").fetchall()
        self.database.sync()
        self.entry, self.broken, self._steps, self._unwritten = entry, False, [], []
        self._take(engine, np.full(len(engine.names), entry))

    def _take(self, engine: Engine, saved_at: np.ndarray) -> None:
        self.engine, self._saved_at = engine, saved_at
        self._turns = deque(np.argsort(saved_at, kind="stable").tolist())
        self._snapshots.clear()
