"""Stays connected to the broker, and says why when it cannot."""

import asyncio
import contextlib
import random
import time
from collections.abc import Awaitable, Callable

from aiomqtt import MqttError

from ..adapters.broker import Broker
from ..adapters.messages import Outgoing
from ..adapters.mqtt import Link, VersionRefused
from .logs import Throttle

FIRST_RETRY, LONGEST_RETRY = 0.25, 5.0
BRIEF = 20.0  # Seconds. Several connections in a row that end sooner point to a rival.
RIVAL_RETRY = 15.0


async def stay_connected(
    broker: Broker,
    will: Outgoing | None,
    converse: Callable[[Link], Awaitable[None]],
    report: Callable[[str], None],
) -> None:
    """Runs `converse` on one connection after another, until it returns."""
    delay, cut_short, throttle = FIRST_RETRY, 0, Throttle()
    while True:
        connected_at = None
        try:
            async with contextlib.AsyncExitStack() as stack:
                link = await open_link(stack, broker, will)
                connected_at = time.monotonic()
                return await converse(link)
        except MqttError as error:
            cause = str(error)
        brief = connected_at is not None and time.monotonic() - connected_at < BRIEF
        cut_short = cut_short + 1 if brief else 0
        delay = FIRST_RETRY if connected_at and not brief else min(2 * delay, LONGEST_RETRY)
        if cut_short >= 3:
            delay = RIVAL_RETRY
            cause += (
                f"; another client probably uses the id {broker.client_id!r}: "
                "give each daemon its own `state` folder, `instance` and `mqtt.client_id`"
            )
        report(reason := f"no connection to the broker at {broker}: {cause}")
        throttle.warn(cause, "%s. Retrying.", reason)
        await asyncio.sleep(delay * random.uniform(0.5, 1))


async def open_link(
    stack: contextlib.AsyncExitStack, broker: Broker, will: Outgoing | None
) -> Link:
    try:
        return await stack.enter_async_context(Link(broker, broker.version != "3.1.1", will))
    except VersionRefused:
        if broker.version != "auto":
            raise
        return await stack.enter_async_context(Link(broker, False, will))
