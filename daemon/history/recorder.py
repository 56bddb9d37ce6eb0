"""Hands a running engine's rows, figures and events to the history's thread, in batches."""

import asyncio
import contextlib
import hashlib
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from concurrent.futures import Future
from pathlib import Path

import msgspec

from ...adapters.results import Block, Event, ModelReport
from ...estimators.core import Floats
from ..config.types import Model
from ..engine.engine import Engine
from ..storage.history import EDITED, NEWS, Digests
from .archive import FIGURES, ROWS
from .columns import signal_column
from .figures import figures_of, has_moved
from .rows import RowBuffers, believable
from .thinning import compile_thinning
from .trace import Trace
from .writer import Past, Writer

BATCH = 1.0  # Seconds from one write to the next.
ROUND = 10.0  # Seconds, at least, from one emptying of a model's buffer to the next.
EMPTIED = 20  # Buffers in each batch, beside those that are full.
EDIT_MESSAGE = "its configuration was edited, so its figures may differ from here on"
MOST_BATCHES = 60  # That wait for a stalled disk. Later ones lose their rows.


class Recorder:
    def __init__(self, folder: Path) -> None:
        self.forecasts: dict[int, Floats] = {}  # By model, from its last row.
        self.last_news: dict[str, float] = {}  # By model, when its plant last changed.
        self._writer = Writer(folder)
        self._engine: Engine | None = None
        self._noted: dict[str, Floats] = {}  # By model, its last line of figures.
        self._rows: list[tuple[int, Floats]] = []
        self._figures: list[tuple[str, Trace]] = []
        self._events: list[Event] = []
        self._batches: deque[Future[None]] = deque()
        self._due: deque[int] = deque()

    @property
    def trouble(self) -> str | None:
        return self._writer.trouble

    def configure(self, engine: Engine) -> None:
        if engine is self._engine:
            return
        self._write_all()
        self._engine = engine
        self._buffers = RowBuffers(engine.models)
        compile_thinning()
        self._due.clear()
        self._noted.clear()
        self.forecasts = {}

        def follow_edit(past: Past) -> None:
            now = time.time()
            digests = {name: _digests(model) for name, model in engine.by_name.items()}
            edited = past.file.configure(digests, now)
            past.events.add([Event(name, now, EDITED, EDIT_MESSAGE) for name in edited])
            past.archive.forget()
            for name, moment in past.events.last_news().items():
                self.last_news.setdefault(name, moment)

        self._writer.write(follow_edit)

    def add_rows(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            self._rows += self._buffers.add(block)
            if block.forecasts.size:
                last_rows = {m: r for r, m in enumerate(block.models.tolist())}
                self.forecasts |= {m: block.forecasts[r].copy() for m, r in last_rows.items()}

    def add_events(self, events: Sequence[Event]) -> None:
        self._events += events
        for event in events:
            if event.model and event.kind in NEWS:
                self.last_news[event.model] = event.time

    def add_report(self, report: ModelReport) -> None:
        assert self._engine
        trace = figures_of(self._engine.by_name[report.model], report)
        if trace and has_moved(trace.lines[0], self._noted.get(report.model)):
            self._noted[report.model] = trace.lines[0]
            self._figures.append((report.model, trace))

    @contextlib.asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        """Meanwhile it writes now and then."""
        writing = asyncio.create_task(self._keep_writing())
        try:
            yield
        finally:
            writing.cancel()

    def unwritten_rows(self, m: int) -> Trace:
        """Those that a `read` would not find now."""
        assert self._engine
        return believable(self._engine, m, self._buffers.lines(m))

    def read[T](self, job: Callable[[Past], T]) -> asyncio.Future[T]:
        self._write_batch()
        return self._writer.read(job)

    def close(self) -> None:
        self._write_all()
        self._writer.close()

    async def _keep_writing(self) -> None:
        next_round = 0.0
        while True:
            await asyncio.sleep(BATCH)
            if not self._due and time.monotonic() >= next_round:
                next_round = time.monotonic() + ROUND
                self._due.extend(self._buffers.holding())
            for _ in range(min(EMPTIED, len(self._due))):
                m = self._due.popleft()
                self._rows.append((m, self._buffers.take(m)))
            self._write_batch()

    def _write_all(self) -> None:
        """The buffers must not be used afterwards, since the thread empties them."""
        self._write_batch()
        if engine := self._engine:
            buffers = self._buffers
            rows = ((m, buffers.take(m)) for m in buffers.holding())
            self._writer.write(lambda past: _write_rows(past, engine, rows))

    def _write_batch(self) -> None:
        engine, rows, figures, events = self._engine, self._rows, self._figures, self._events
        if not (engine and (rows or figures or events)):
            return
        self._rows, self._figures, self._events = [], [], []
        while self._batches and self._batches[0].done():
            self._batches.popleft()
        if len(self._batches) >= MOST_BATCHES:
            rows.clear()

        def write(past: Past) -> None:
            for model, trace in figures:
                past.archive.add(model, FIGURES, trace)
            _write_rows(past, engine, rows)

        if events:  # On their own, so that no trouble with rows can lose them.
            self._writer.write(lambda past: past.events.add(events))
        self._batches.append(self._writer.write(write))


def _write_rows(past: Past, engine: Engine, rows: Iterable[tuple[int, Floats]]) -> None:
    for m, lines in rows:
        if len(lines):
            past.archive.add(engine.names[m], ROWS, believable(engine, m, lines))


def _digests(model: Model) -> Digests:
    sources = sorted(signal_column(model, name) for name in (*model.inputs, *model.outputs))
    # Names of signals may come in any order, and mean the same.
    definition = msgspec.json.encode(model, order="sorted")
    texts = "".join(sources).encode(), definition
    return Digests(*(hashlib.sha256(text).hexdigest()[:16] for text in texts))
