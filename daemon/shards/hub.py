"""Shows all shards as one fleet, and tells Prometheus where they are."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator, Callable, Sequence
from http import HTTPStatus
from typing import Any, NamedTuple

import aiohttp
import msgspec
from prometheus_client import CollectorRegistry

from ...adapters.errors import Unavailable, UserError
from ...adapters.http import server
from ...adapters.http.server import NotFound, Query
from ...adapters.results import Event
from ..storage.history import Listing, merged
from ..view.loop_ranking import LoopRanking, joined_rankings
from ..view.queries import read_event_query, similar_name
from ..view.summaries import NEWEST_EVENTS, Summary, worst_first

PATIENCE = 4.0  # Seconds.
LOOK_EVERY = 1.0  # Seconds.
MOST_CAUSES = 3  # Shards that the fleet's trouble names.

Addresses = Callable[[], dict[str, str | None]]  # HOST:PORT by shard, where known.


class _Fleet(msgspec.Struct):
    models: list[Summary]
    events: list[Event]


class _Answer(NamedTuple):
    status: int
    body: bytes

    @property
    def ok(self) -> bool:
        return self.status == HTTPStatus.OK


class Hub:
    def __init__(self, session: aiohttp.ClientSession, addresses: Addresses) -> None:
        self._session = session
        self._addresses = addresses
        self._fleets: dict[str, _Fleet] = {}
        self._notice: str | None = None  # Of any shard.
        self.trouble: str | None = "the shards are starting"

    async def answer(self, topic: str, query: Query) -> Any:
        if topic in ("model", "loop", "what-if") or (topic == "events" and "name" in dict(query)):
            return await self._of_one_model(topic, query)
        wanted = read_event_query(query)
        answers = await self._ask_all(f"/api/{topic}", query)
        bodies = [answer.body for answer in answers.values() if answer.ok]
        if topic == "status":
            notices = (msgspec.json.decode(one)["notice"] for one in bodies)
            self._notice = next(filter(None, notices), None)
            return {"trouble": self.trouble, "notice": self._notice}
        if topic == "models":
            return await asyncio.to_thread(self._fleet, answers)
        if topic == "loops":
            whole = joined_rankings([msgspec.json.decode(one, type=LoopRanking) for one in bodies])
        else:
            whole = merged([msgspec.json.decode(one, type=Listing) for one in bodies], wanted)
        down = [shard for shard, answer in answers.items() if not answer.ok]
        return msgspec.structs.asdict(whole) | {"unlisted_shards": down}

    async def _of_one_model(self, topic: str, query: Query) -> msgspec.Raw:
        """From the shard that has it, without waiting for one that hangs."""
        asking = {
            shard: asyncio.create_task(self._ask(address, f"/api/{topic}", query))
            for shard, address in self._addresses().items()
        }
        try:
            for next_answer in asyncio.as_completed(asking.values()):
                if (answer := await next_answer).ok:
                    return msgspec.Raw(answer.body)
        finally:
            for task in asking.values():
                task.cancel()
        answers = {shard: task.result() for shard, task in asking.items()}
        raise self._refusal(dict(query).get("name", ""), answers)

    def _fleet(self, answers: dict[str, _Answer]) -> dict[str, Any]:
        """A shard that does not answer keeps its models in the list, with nothing said of them."""
        fleets = {shard: fleet for shard, fleet in self._fleets.items() if shard in answers}
        for shard, answer in answers.items():
            if answer.ok:
                fleets[shard] = msgspec.json.decode(answer.body, type=_Fleet)
            elif shard in fleets:
                fleets[shard].models = list(map(_unreachable, fleets[shard].models))
        self._fleets = fleets
        models = [model for fleet in fleets.values() for model in fleet.models]
        events = [event for fleet in fleets.values() for event in fleet.events]
        return {
            "trouble": self.trouble,
            "notice": self._notice,
            "unlisted_shards": [shard for shard in answers if shard not in fleets],
            "models": sorted(models, key=worst_first),
            "events": sorted(events, key=lambda event: event.time)[-NEWEST_EVENTS:],
        }

    def _refusal(self, name: str, answers: dict[str, _Answer]) -> UserError:
        """Why no shard has answered for a model."""
        for answer in answers.values():
            if answer.status == HTTPStatus.BAD_REQUEST:
                return UserError(msgspec.json.decode(answer.body)["error"])
        homes = {one.model: shard for shard, fleet in self._fleets.items() for one in fleet.models}
        down = [shard for shard, one in answers.items() if one.status != HTTPStatus.NOT_FOUND]
        if homes.get(name) in down:
            return Unavailable(f"{name!r} is on shard {homes[name]}, which does not answer.")
        if down:
            return Unavailable(
                f"{name!r} may be on shard {', '.join(down)}, which does not answer."
            )
        return NotFound(f"There is no model {name!r}. {similar_name(name, list(homes))}".strip())

    def targets(self) -> list[dict[str, Any]]:
        """For Prometheus' discovery by HTTP. A shard keeps its `instance` wherever it runs."""
        known = ((shard, address) for shard, address in self._addresses().items() if address)
        return [
            {"targets": [address], "labels": {"instance": f"shard {shard}"}}
            for shard, address in known
        ]

    async def watch(self) -> None:
        while True:
            answers = await self._ask_all("/readyz")
            causes = [
                f"shard {shard}: {answer.body.decode(errors='replace').strip()}"
                for shard, answer in answers.items()
                if not answer.ok
            ]
            self.trouble = "; ".join(causes[:MOST_CAUSES]) or None
            await asyncio.sleep(LOOK_EVERY)

    async def _ask_all(
        self, path: str, query: Sequence[tuple[str, str]] = ()
    ) -> dict[str, _Answer]:
        addresses = self._addresses()
        answers = await asyncio.gather(*(self._ask(one, path, query) for one in addresses.values()))
        return dict(zip(addresses, answers, strict=True))

    async def _ask(
        self, address: str | None, path: str, query: Sequence[tuple[str, str]]
    ) -> _Answer:
        with contextlib.suppress(aiohttp.ClientError, TimeoutError):
            if address:
                async with self._session.get(f"http://{address}{path}", params=query) as answer:
                    return _Answer(answer.status, await answer.read())
        return _Answer(HTTPStatus.SERVICE_UNAVAILABLE, b"it does not answer")


def _unreachable(last: Summary) -> Summary:
    return Summary(
        model=last.model,
        trusted=0,
        channels=last.channels,
        code=None,
        skill=None,
        state=None,
        age=None,
        stale=True,
        verdict="unreachable",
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
