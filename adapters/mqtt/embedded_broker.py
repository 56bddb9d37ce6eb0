"""A broker inside the process, for the demo and for tests. It speaks MQTT 3.1.1 only."""

import asyncio
import contextlib
import logging
import socket
from collections.abc import AsyncIterator
from importlib.util import find_spec

from ..errors import UserError

FAREWELL = 3.0  # Seconds. amqtt's shutdown sometimes never ends, and it has nothing to save.


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def require_amqtt() -> None:
    if not find_spec("amqtt"):
        raise UserError(
            "the embedded broker is not installed. Run `pip install amqtt`, "
            "or name your own with --broker mqtt://HOST."
        )


@contextlib.asynccontextmanager
async def embedded_broker(port: int) -> AsyncIterator[str]:
    """Listens on loopback, and gives its URL."""
    from amqtt.broker import Broker

    for name in ("amqtt", "transitions"):  # They log every connection's end as an error.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    broker = Broker(
        {
            "listeners": {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}},
            "plugins": {
                "amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}
            },
        }
    )
    await broker.start()
    try:
        yield f"mqtt://127.0.0.1:{port}"
    finally:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(broker.shutdown(), FAREWELL)
