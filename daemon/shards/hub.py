"""Shows all shards as one fleet, and tells Prometheus where they are."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator, Callable
from typing import Any

import aiohttp
import msgspec
from prometheus_client import CollectorRegistry

from ...adapters.http import server
from ...adapters.results import Event
from ..view.summaries import NEWEST_EVENTS, Summary, worst_first

PATIENCE, LOOK_EVERY = 4.0, 1.0  # Seconds.

Addresses = Callable[[], dict[str, str | None]]  # HOST:PORT by shard, where known.


class _Fleet(msgspec.Struct):
    models: list[Summary]
    events: list[Event]


class Hub:
    def __init__(self, session: aiohttp.ClientSession, addresses: Addresses) -> None:
        self._session, self._addresses = session, addresses
        self._fleets: dict[str, _Fleet] = {}
        self.trouble: str | None = "the shards are starting"

    async def fleet(self) -> dict[str, Any]:
        """A shard that does not answer keeps its models in the list, as stale."""
        answers = await self._ask_all("/api/models")
        self._fleets = {shard: fleet for shard, fleet in self._fleets.items() if shard in answers}
        for shard, (status, body) in answers.items():
            if status == 200:
                self._fleets[shard] = msgspec.json.decode(body, type=_Fleet)
            for summary in (
                self._fleets[shard].models if status != 200 and shard in self._fleets else ()
            ):
                summary.stale, summary.age = True, None
        models = sorted(
            (one for fleet in self._fleets.values() for one in fleet.models), key=worst_first
        )
        events = sorted(
            (one for fleet in self._fleets.values() for one in fleet.events), key=lambda e: e.time
        )
        return {
            "trouble": self.trouble,
            "notice": None,
            "models": models,
            "events": events[-NEWEST_EVENTS:],
        }

    async def model(self, name: str) -> Any:
        answers = await self._ask_all("/api/model", name=name)
        return next((msgspec.Raw(body) for status, body in answers.values() if status == 200), None)

    def targets(self) -> list[dict[str, Any]]:
        """For Prometheus' discovery by HTTP. A shard keeps its `instance` wherever it runs."""
        known = ((shard, address) for shard, address in self._addresses().items() if address)
        return [
            {"targets": [address], "labels": {"instance": f"shard {shard}"}}
            for shard, address in known
        ]

    async def watch(self) -> None:
        while True:
            answers = (await self._ask_all("/readyz")).items()
            causes = [
                f"shard {shard}: {body.decode(errors='replace').strip()}"
                for shard, (status, body) in answers
                if status != 200
            ]
            self.trouble = "; ".join(causes[:3]) or None
            await asyncio.sleep(LOOK_EVERY)

    async def _ask_all(self, path: str, **query: str) -> dict[str, tuple[int, bytes]]:
        async def ask(address: str | None) -> tuple[int, bytes]:
            with contextlib.suppress(aiohttp.ClientError, TimeoutError):
                if address:
                    async with self._session.get(f"http://{address}{path}", params=query) as answer:
                        return answer.status, await answer.read()
            return 0, b"it does not answer"

        addresses = self._addresses()
        return dict(
            zip(addresses, await asyncio.gather(*map(ask, addresses.values())), strict=True)
        )


@contextlib.asynccontextmanager
async def serve_hub(listener: socket.socket, addresses: Addresses) -> AsyncIterator[Hub]:
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(PATIENCE)) as session:
        hub = Hub(session, addresses)
        watching = asyncio.create_task(hub.watch())
        try:
            async with server.serve(
                listener, CollectorRegistry(), lambda: hub.trouble, hub, hub.targets
            ):
                yield hub
        finally:
            watching.cancel()
