"""Runs the probes of an engine's models."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Iterable

from ...adapters.results import Block
from ..engine.engine import Engine
from .guard import Guard
from .probe import FAREWELL, HEARTBEAT, Host, Probe


class Probes:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._by_model: dict[int, list[Probe]] = {}
        self._engine: Engine | None = None
        self._changed = asyncio.Event()
        self._ending = False

    def configure(self, engine: Engine | None) -> None:
        if engine is self._engine:
            return
        self.halt("the configuration has changed")
        self._engine = engine
        self._host.traffic.probing = {}
        self._by_model = self._probes_of(engine) if engine else {}
        self._changed.set()

    def see(self, blocks: Iterable[Block]) -> None:
        if not (self._engine and self._by_model):
            return
        seen: set[Probe] = set()
        for block in blocks:
            for r, m in enumerate(block.models.tolist()):
                for probe in self._by_model.get(m, ()):
                    probe.guard.see(int(block.times[r]), block.rows[r], self._engine.grid.reach(m))
                    seen.add(probe)
        for probe in seen:
            probe.guard.tick(self._host.clock())
            probe.publish()

    def halt(self, reason: str) -> None:
        for probe in self._all():
            probe.guard.stop(reason)
            probe.publish()
            probe.over = True

    @contextlib.asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        task = asyncio.create_task(self._serve())
        try:
            yield
        finally:
            self.halt("the daemon has stopped")
            self._ending = True
            self._changed.set()
            await task

    async def _serve(self) -> None:
        """The old connections end before new ones take their client ids."""
        while not self._ending:
            self._changed.clear()
            tasks = [asyncio.create_task(probe.run()) for probe in self._all()]
            await self._changed.wait()
            if tasks:
                await asyncio.wait(tasks, timeout=HEARTBEAT + FAREWELL)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def _probes_of(self, engine: Engine) -> dict[int, list[Probe]]:
        by_model: dict[int, list[Probe]] = {}
        for m, (name, model) in enumerate(engine.by_name.items()):
            for source, signal in model.inputs.items():
                if signal.probe:
                    channels = functools.partial(engine.channels, m)
                    guard = Guard(model, source, channels, functools.partial(engine.fault_codes, m))
                    by_model.setdefault(m, []).append(Probe(self._host, name, source, guard))
        return by_model

    def _all(self) -> list[Probe]:
        return [probe for probes in self._by_model.values() for probe in probes]
