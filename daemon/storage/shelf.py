"""Learnt state that is out of use, and kept in case an edit or a reset is undone."""

import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...adapters.errors import UserError
from ...estimators.core import Saved
from ..config.types import Model
from ..engine.engine import Engine
from .database import Database
from .packing import Damaged, pack, pack_arrays, unpack, unpack_arrays

# Why a whole model was set aside.
EDITED = "edited"
RESET = "reset"
REPLACED = "replaced"  # By a warm start.
UNDONE = "undone"  # By `state restore`.
UNREADABLE = "unreadable"


class Aside(NamedTuple):
    """A row of the table of that name."""

    name: str
    definition: bytes
    time: float
    reason: str
    samples: int
    state: bytes
    part: str = ""  # The prefix of the one part that it holds, if it is not the whole model.


class Label(NamedTuple):
    """A row without its state."""

    number: int
    name: str
    definition: bytes
    time: float
    reason: str
    samples: int
    part: str

    def model(self) -> Model:
        try:
            return unpack(self.definition, Model)
        except Damaged as error:
            raise self.unreadable(error) from None

    def unreadable(self, error: Exception) -> UserError:
        return UserError(
            f"what is set aside for {self.name!r} as number {self.number} cannot be read: {error}. "
            "`duhamel state purge` deletes it."
        )


def set_aside(engine: Engine, m: int, reason: str) -> list[Aside]:
    """Nothing for a model that has learnt nothing."""
    if not (samples := int(engine.grid.rows[m])):
        return []
    definition = pack(engine.models[m])
    state = pack_arrays(engine.save(m))
    return [Aside(engine.names[m], definition, time.time(), reason, samples, state)]


class Shelf:
    def __init__(self, database: Database) -> None:
        self._run = database.run

    def labels(self) -> list[Label]:
        """The oldest first."""
        rows = self._run(f"SELECT {', '.join(Label._fields)} FROM aside ORDER BY number")
        return list(map(Label._make, rows))

    def state(self, label: Label) -> Saved:
        (blob,) = self._run("SELECT state FROM aside WHERE number = ?", label.number).fetchone()
        try:
            return unpack_arrays(blob)
        except Damaged as error:
            raise label.unreadable(error) from None

    def rows(self) -> Iterator[Aside]:
        rows = self._run(f"SELECT {', '.join(Aside._fields)} FROM aside ORDER BY number")
        return map(Aside._make, rows)

    def add(self, rows: Iterable[Aside]) -> None:
        for row in rows:
            self._run("INSERT INTO aside VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", *row)

    def remove(self, labels: Iterable[Label]) -> None:
        for label in labels:
            self._run("DELETE FROM aside WHERE number = ?", label.number)
