"""Rebuilds an engine from its snapshots, and runs the journal through it again."""

import time
from concurrent.futures import Executor
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from ...adapters.errors import UserError
from ...adapters.mqtt.messages import Outgoing, event_message
from ...adapters.results import Event
from ...estimators.core import Integers
from ..config.columns import signal_keys
from ..config.types import Model
from ..engine.engine import Engine
from .database import Database
from .packing import Damaged, unpack, unpack_arrays, unpack_steps
from .shelf import UNREADABLE, Aside


class Stored(NamedTuple):
    """Where the store has a model."""

    place: int  # Its row.
    numbers: list[int]  # Of its signals in the journal, in the order of its columns.


class Recovery:
    """All that a store holds. A model that cannot be read is only named, in `unreadable`."""

    def __init__(self, database: Database, worker: Executor | None) -> None:
        self._database = database
        self.engine: Engine | None = None
        self.stored: dict[str, Stored] = {}
        self.saved_at: dict[str, int] = {}  # The entry of each model's snapshot.
        self.unreadable: dict[str, str] = {}  # With the cause.
        self.entry: int = database.value("SELECT max(entry) FROM models") or 0
        self.delivered: int = database.value("SELECT max(delivered) FROM journal") or 0
        self.clock: int = database.fact("clock") or 0
        self.unsent_at: int = database.fact("unsent_at") or 0
        self.unsent: list[Outgoing] = []
        if self.delivered < self.unsent_at:
            self.unsent = unpack(database.fact("unsent"), list[Outgoing])
        models = self._definitions()
        while models and not self.engine:
            self.engine = self._restored(Engine(models, worker))
            models = {name: model for name, model in models.items() if name not in self.unreadable}

    def refuse_unreadable(self) -> None:
        for name, cause in self.unreadable.items():
            raise UserError(
                f"what is saved for {name!r} cannot be read: {cause}. It was left as it is. "
                "Restore a backup, or let that model start afresh with `duhamel state reset`."
            )

    def unreadable_rows(self) -> list[Aside]:
        """As they are, for the shelf."""
        query = "SELECT definition, coalesce(state, x'') FROM models WHERE name = ?"
        rows = ((name, *self._database.run(query, name).fetchone()) for name in self.unreadable)
        return [
            Aside(name, definition, time.time(), UNREADABLE, 0, state)
            for name, definition, state in rows
        ]

    def run_journal(self, batch: bool) -> None:
        """`batch` is how to encode the results that may not have reached the broker."""
        self._check_journal()
        self.entry = max(self.entry, self._database.value("SELECT max(entry) FROM journal") or 0)
        if not (engine := self.engine):
            return
        encoder = engine.encoder(batch)
        signals, included_to = self._journal_signals(engine)
        for entry, blob in self._database.run("SELECT entry, steps FROM journal ORDER BY entry"):
            steps = unpack_steps(blob)
            wanted = np.where(included_to < entry, signals, -1)
            blocks = engine.run([step.renumbered(wanted) for step in steps])
            events = engine.take_events()
            if entry > max(self.delivered, self.unsent_at):
                self.unsent += (Outgoing(*m) for block in blocks for m in encoder.messages(block))
                self.unsent += map(event_message, events)
            self.clock = max([self.clock, *(step.clock for step in steps)])

    def loss(self) -> Event | None:
        """Tells of what had been acknowledged, and is no longer in the store."""
        mark = self._database.watermark and self._database.watermark.read()
        if not mark or mark.entry <= self.entry:
            return None
        rows = max(mark.rows - (int(self.engine.grid.rows.sum()) if self.engine else 0), 0)
        until = datetime.fromtimestamp(mark.time, UTC)
        message = (
            f"readings that were acknowledged up to {until:%F %T} UTC are gone from "
            f"{self._database.file}, and {rows:,} row(s) with them. The models go on from before. "
            "Unless the power failed or a backup was restored, its write-ahead log was damaged: "
            "check the disk"
        )
        return Event(None, time.time(), "rows_lost", message, {"rows": rows, "end": mark.time})

    def _definitions(self) -> dict[str, Model]:
        models = {}
        query = "SELECT place, name, definition, entry, signals FROM models ORDER BY place"
        for place, name, definition, entry, signals in self._database.run(query):
            try:
                model = unpack(definition, Model)
                by_key = unpack(signals, dict[str, int])
                numbers = [by_key[key] for key in signal_keys(model)]
            except (Damaged, KeyError) as error:
                self.unreadable[name] = str(error)
                continue
            models[name] = model
            self.stored[name] = Stored(place, numbers)
            self.saved_at[name] = entry
        return models

    def _restored(self, engine: Engine) -> Engine | None:
        """None if a snapshot does not fit, since it may have been taken in part."""
        sound = True
        query = "SELECT name, state FROM models WHERE state IS NOT NULL"
        for name, state in self._database.run(query):
            try:
                if name in engine.places:
                    engine.restore(engine.places[name], unpack_arrays(state))
            except (Damaged, ValueError, KeyError) as error:
                self.unreadable[name] = str(error)
                del self.stored[name], self.saved_at[name]
                sound = False
        return engine if sound else None

    def _check_journal(self) -> None:
        """A damaged write-ahead log can also lay old pages over new ones."""
        oldest = self._database.value("SELECT min(entry) FROM models") or 0
        query = "SELECT count(*), coalesce(max(entry), 0) FROM journal WHERE entry > ?"
        count, last = self._database.run(query, oldest).fetchone()
        if count < max(last, self.entry) - oldest:
            raise Damaged("entries of its journal are missing")

    def _journal_signals(self, engine: Engine) -> tuple[Integers, Integers]:
        """By number in the journal: the engine's signal or -1, and the last entry that it has."""
        numbers = [number for name in engine.names for number in self.stored[name].numbers]
        signals = np.full(self._database.fact("signals"), -1)
        signals[numbers] = range(len(numbers))
        included_to = np.zeros_like(signals)
        for name, stored in self.stored.items():
            included_to[stored.numbers] = self.saved_at[name]
        return signals, included_to
