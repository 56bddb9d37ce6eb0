"""Opens a connection, with the newest version of MQTT and the best will that the broker takes."""

import contextlib
import dataclasses

from .broker import Broker
from .errors import Code, MqttError, Unanswered, VersionRefused, WillRefused
from .limits import HiddenSizeLimit, Limits
from .link import Link
from .messages import Outgoing
from .wire import Wire

# What a will may ask of a broker, from the most to the least. Retaining matters more than QoS.
WILL_TERMS = (Limits(), Limits(qos=0), Limits(retain=False), Limits(qos=0, retain=False))


async def open_link(
    stack: contextlib.AsyncExitStack,
    broker: Broker,
    will: Outgoing | None,
    size_limit: HiddenSizeLimit | None = None,
) -> Link:
    """The will is retained and at QoS 1, as far as the broker allows."""
    if broker.version != "3.1.1":
        try:
            return Link(await _connect_by_5(stack, broker, will), size_limit)
        except VersionRefused:
            if broker.version != "auto":
                raise
    return Link(await _connect_by_311(stack, broker, will), size_limit)


async def _connect_by_5(
    stack: contextlib.AsyncExitStack, broker: Broker, will: Outgoing | None
) -> Wire:
    """The broker says what it dislikes about the will, one thing at a time."""
    terms = Limits()
    while True:
        try:
            return await stack.enter_async_context(Wire(broker, True, will, terms))
        except WillRefused as refusal:
            if refusal.code == Code.RETAIN_NOT_SUPPORTED and terms.retain:
                terms = dataclasses.replace(terms, retain=False)
            elif refusal.code == Code.QOS_NOT_SUPPORTED and terms.qos:
                terms = dataclasses.replace(terms, qos=0)
            else:
                raise


async def _connect_by_311(
    stack: contextlib.AsyncExitStack, broker: Broker, will: Outgoing | None
) -> Wire:
    """The broker can only hang up. Which will it takes shows what it allows."""
    try:
        return await stack.enter_async_context(Wire(broker, False, will, WILL_TERMS[0]))
    except Unanswered:
        if not will:
            raise
    async with Wire(broker, False, None, Limits()) as wire:  # Raises if the will is not the cause.
        wire.goodbye()
    # From the top again: the broker may only just have come up.
    for terms in WILL_TERMS[:-1]:
        with contextlib.suppress(Unanswered):
            return await stack.enter_async_context(Wire(broker, False, will, terms))
    try:
        return await stack.enter_async_context(Wire(broker, False, will, WILL_TERMS[-1]))
    except Unanswered:
        cause = f"the broker refuses a last will on {will.topic}. Check its access rules"
        raise MqttError(cause) from None
