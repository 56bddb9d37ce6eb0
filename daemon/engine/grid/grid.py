"""Runs batches of readings through the grid."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ....adapters.readings import Readings
from ....estimators.core import Flags, Floats, Integers, inline, kernel
from ...config.columns import row_width
from ...config.types import Model
from . import saving
from .by_exception import Deadband, deadbands
from .freshness import Lapse, lapses, longest_rests
from .queues import with_room
from .release import release
from .stamps import take
from .state import FOREVER, LATE, NEVER, REASONS, STRAY, Rows, State, allocate

BUFFERED_VALUES = 1 << 16
DONE = -1


class Position(NamedTuple):
    rows: int  # How many a model has had.
    time: int | None  # Of the last.


@inline
def _touch(state: State, m: int) -> None:
    if not state.models[m].touched:
        state.models[m].touched = True
        state.touched[state.shared[0].touched] = m
        state.shared[0].touched += 1


@kernel
def _advance(
    state: State,
    signals: Integers,
    stamps: Integers,
    values: Floats,
    ends: Integers,
    arrivals: Integers,
    message: int,
    clock: int,
    expiring: bool,
    out: Rows,
) -> tuple[int, int, int]:
    """Stops if `out` fills. Returns the message to go on from, the rows, and the free nodes."""
    shared = state.shared[0]
    shared.rows = 0
    if expiring:
        shared.deadline = FOREVER
        for m in range(len(state.models)):
            if state.models[m].deadline <= clock:
                _touch(state, m)
            else:
                shared.deadline = min(shared.deadline, state.models[m].deadline)
    while True:
        while shared.touched:
            m = int(state.touched[shared.touched - 1])
            if not release(state, m, clock if expiring else NEVER, out):
                return message, shared.rows, shared.free_count
            state.models[m].touched = False
            shared.touched -= 1
        if message == len(ends):
            return DONE, shared.rows, shared.free_count
        # Rows go only between messages, or a row could leave before its own message is read out.
        for r in range(ends[message - 1] if message else 0, ends[message]):
            signal = state.signals[signals[r]]
            take(state, signal, stamps[r], values[r], arrivals[message], clock)
            _touch(state, signal.model)
        message += 1


class Grid:
    """`clock` is any steadily rising count of nanoseconds. Only waits are measured on it."""

    def __init__(self, models: Sequence[Model]) -> None:
        self._state = allocate(models)
        self._free = 0  # Nodes, as far as is known.
        self._deadline = self._state.shared["deadline"].view(np.ndarray)
        width = max(map(row_width, models))
        size = BUFFERED_VALUES // width
        owners, numbers, missed = np.zeros((3, size), np.int64)
        restarts, late = np.zeros((2, size), np.bool_)
        self._out = Rows(owners, numbers, restarts, missed, late, np.full((size, width), np.nan))

    def feed(self, readings: Readings, clock: int) -> Iterator[Rows]:
        """Yields the rows that the readings complete. Each batch is valid until the next."""
        return self._run(readings, clock, False)

    def expire(self, clock: int) -> Iterator[Rows]:
        """Yields the rows that have waited long enough."""
        return self._run(Readings(), clock, True)

    def flush(self) -> Iterator[Rows]:
        """Yields every waiting row: no more readings will come."""
        yield from self.expire(FOREVER - 1)
        signals = self._state.signals
        np.add.at(self._state.refused[:, STRAY], signals.model[signals.parked != NEVER], 1)
        signals.parked = NEVER

    @property
    def deadline(self) -> int:
        """Before this, `expire` has nothing to do."""
        return int(self._deadline[0])

    @property
    def rows(self) -> Integers:
        """How many each model has had."""
        return self._state.models.rows

    @property
    def last_seen(self) -> Integers:
        """When each model's last reading arrived, or 0."""
        return self._state.models.last_seen

    def position(self, m: int) -> Position:
        model = np.asarray(self._state.models)[m]
        next_row = int(model["next_row"])
        time = None if next_row == NEVER else (next_row - 1) * int(model["period"])
        return Position(int(model["rows"]), time)

    def arrivals(self) -> tuple[Integers, Integers]:
        """By signal: when its last reading arrived, or 0, and how long after its stamp."""
        signals = np.asarray(self._state.signals)
        return signals["heard"], np.where(signals["lag"] == FOREVER, 0, signals["lag"])

    def last_heard(self, m: int) -> Integers:
        """By column of a model, when its last reading arrived, or 0."""
        model = np.asarray(self._state.models)[m]
        return np.asarray(self._state.signals)["heard"][model["start"] : model["stop"]]

    def latest_stamps(self) -> dict[int, int]:
        """By signal, of those that have had one."""
        stamps = self._state.signals.newest.tolist()
        return {s: stamp for s, stamp in enumerate(stamps) if stamp != NEVER}

    def lapses(self, m: int | None = None, patience: int | None = None) -> list[Lapse]:
        """The signals that are of no use, of one model or of all."""
        return lapses(self._state, m, patience)

    def deadbands(self, m: int) -> list[Deadband]:
        """Of the model's outputs that report by exception."""
        return deadbands(self._state, m)

    @property
    def by_exception(self) -> Flags:
        """By signal: whether it is an output that reports by exception."""
        return self._state.signals.by_exception

    def longest_rests(self) -> Integers:
        """By model: for how long all its signals may rightly be silent, or 0."""
        return longest_rests(self._state)

    def reach(self, m: int) -> int:
        """How far past its time the inputs of the model's last row go. It waited for them."""
        return int(self._state.models.reach[m])

    def unheard(self) -> list[int]:
        """The signals that have never had a value."""
        signals = self._state.signals
        return np.flatnonzero((signals.newest == NEVER) & np.isnan(signals.held)).tolist()

    def save(self, m: int, names: Sequence[str]) -> dict[str, np.ndarray]:
        """`names` are those of the model's signals."""
        return saving.save(self._state, m, names)

    def restore(self, m: int, names: Sequence[str], saved: Mapping[str, np.ndarray]) -> None:
        self._state = saving.restore(self._state, m, names, saved)
        self._free = 0

    def take_over(self, earlier: Grid, heirs: Mapping[int, int]) -> None:
        """While it is new. `heirs` gives the numbers here of models of the `earlier` grid."""
        self._state = saving.take_over(self._state, earlier._state, heirs)

    def count_late(self, m: int) -> None:
        self._state.refused[m, LATE] += 1

    def refused(self, models: Sequence[int]) -> dict[str, Integers]:
        """The readings that were kept out, by reason and then for each of these models."""
        return dict(zip(REASONS, self._state.refused[models].T, strict=True))

    def _run(self, readings: Readings, clock: int, expiring: bool) -> Iterator[Rows]:
        if (needed := len(readings.signals) + len(self._state.signals)) > self._free:
            self._state = with_room(self._state, needed)
        arrays = (
            np.frombuffer(readings.signals, np.int64),
            np.frombuffer(readings.stamps, np.int64),
            np.frombuffer(readings.values),
            np.frombuffer(readings.ends, np.int64),
            np.frombuffer(readings.arrivals, np.int64),
        )
        message = 0
        while message != DONE:
            message, count, self._free = _advance(
                self._state, *arrays, message, clock, expiring, self._out
            )
            if count:
                yield self._out.part(slice(count))
