"""An ordinary MQTT client, at QoS 0 and with no login. With it the demo plays the plant."""

import contextlib
from collections.abc import AsyncIterator, Iterable

import aiomqtt

from .broker import Broker


class SimpleClient:
    def __init__(self, client: aiomqtt.Client) -> None:
        self._client = client

    async def publish(self, topic: str, payload: bytes) -> None:
        await self._client.publish(topic, payload)

    async def subscribe(self, topics: Iterable[str]) -> None:
        await self._client.subscribe([(topic, 0) for topic in topics])

    async def fresh_payloads(self) -> AsyncIterator[bytes]:
        """Leaves out retained messages, which are from before the subscription."""
        async for message in self._client.messages:
            if not message.retain:
                yield message.payload


@contextlib.asynccontextmanager
async def simple_client(broker: Broker) -> AsyncIterator[SimpleClient]:
    """Raises MqttError if the connection fails."""
    async with aiomqtt.Client(broker.host, broker.port) as client:
        yield SimpleClient(client)
