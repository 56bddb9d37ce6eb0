"""A command's short visit to a broker: connect, subscribe, poll, and say goodbye."""

import asyncio
import contextlib
import dataclasses
import secrets
from collections.abc import AsyncIterator, Callable, Sequence

from ..errors import UserError
from .broker import Broker
from .connecting import open_link
from .errors import MqttError
from .link import Grants, Incoming, Link
from .messages import Outgoing

POLL = 0.02  # Seconds.


class Visit:
    def __init__(self, link: Link, subscribing: asyncio.Task[Grants]) -> None:
        self.link = link
        self._subscribing = subscribing

    async def poll(self) -> list[Incoming]:
        """Sends what is queued, and gives what has come. It acknowledges nothing."""
        await asyncio.sleep(0)  # The subscription's turn.
        self.link.flush()
        return await self.link.receive(POLL)

    @property
    def subscribed(self) -> bool:
        """Whether the broker has answered for every topic, with a grant or a refusal."""
        return self._subscribing.done()

    def check_granted(self) -> None:
        """Raises UserError if the broker has answered, and has refused a topic."""
        if self.subscribed and (refused := self._subscribing.result().refused):
            raise UserError(f"the broker refused {refused[0].topic}. {refused[0].advice}.")


@contextlib.asynccontextmanager
async def visiting(
    broker: Broker,
    topics: Sequence[str],
    *,
    will: Outgoing | None = None,
    farewell_seconds: float = 1,
    remedy: str = "",
) -> AsyncIterator[Visit]:
    """A connection that fails raises UserError, with the sentence `remedy` at its end."""
    try:
        async with contextlib.AsyncExitStack() as stack:
            link = await open_link(stack, broker, will)
            subscribing = asyncio.create_task(link.subscribe_all(topics))
            try:
                yield Visit(link, subscribing)
            finally:
                subscribing.cancel()
            await link.finish(farewell_seconds)
    except MqttError as error:
        cause = f"no connection to the broker at {broker}: {error}"
        raise UserError(f"{cause}. {remedy}" if remedy else cause) from None


async def listen(
    broker: Broker,
    topics: Sequence[str],
    take: Callable[[Incoming], None],
    seconds: float,
    stop: asyncio.Event,
) -> None:
    """Publishes nothing, and has an id of its own, so that a running daemon is not disturbed."""
    broker = dataclasses.replace(broker, client_id=f"duhamel-{secrets.token_hex(6)}", session=0)
    async with visiting(broker, topics) as visit:
        asyncio.get_running_loop().call_later(seconds, stop.set)
        while not stop.is_set():
            messages = await visit.poll()
            for message in messages:
                take(message)
            visit.link.acknowledge([message.ticket for message in messages if message.ticket])
            visit.check_granted()
