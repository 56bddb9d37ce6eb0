"""Listens to a broker for a while, publishing nothing, and `duhamel check --connect`."""

import asyncio
import contextlib
import dataclasses
import math
import secrets
from collections import Counter
from collections.abc import Callable, Sequence

from ...adapters.errors import UserError
from ...adapters.formats.decoder import Decoder, Readers
from ...adapters.mqtt.broker import Broker
from ...adapters.mqtt.connecting import open_link
from ...adapters.mqtt.errors import MqttError
from ...adapters.mqtt.link import Incoming
from ...adapters.readings import Readings
from ...adapters.stamps import LATEST
from ..config.columns import every_column, sources
from ..config.credentials import broker_for
from ..config.types import Config
from ..replay.summary import figure, plain_console, plain_table
from .process import run_until_signal


def listen_for(
    seconds: float, broker: Broker, topics: Sequence[str], take: Callable[[Incoming], None]
) -> None:
    """Under an id of its own, so that a running daemon is not disturbed. Ctrl-C ends it early."""
    broker = dataclasses.replace(broker, client_id=f"duhamel-{secrets.token_hex(6)}", session=0)
    stop = asyncio.Event()

    async def main() -> None:
        async with contextlib.AsyncExitStack() as stack:
            link = await open_link(stack, broker, None)
            subscribing = asyncio.create_task(link.subscribe_all(topics))
            asyncio.get_running_loop().call_later(seconds, stop.set)
            while not stop.is_set():
                messages = await link.receive(0.05)
                for message in messages:
                    take(message)
                link.acknowledge([message.ticket for message in messages if message.ticket])
                await asyncio.sleep(0)
                link.flush()
                if subscribing.done() and (refused := subscribing.result().refused):
                    raise UserError(f"the broker refused {refused[0].topic}. {refused[0].advice}.")
            subscribing.cancel()
            await link.finish(1)

    try:
        run_until_signal(main(), stop.set)
    except MqttError as error:
        raise UserError(f"no connection to the broker at {broker}: {error}") from None


def check_arrivals(config: Config, seconds: float) -> None:
    console, causes = plain_console(), dict[str, str]()
    readers = Readers(lambda _, topic, cause: causes.update({topic: cause}), config.formats)
    decoder = Decoder(sources(config.models), readers, config.zone)
    counts, latest = Counter[int](), dict[int, float]()

    def take(message: Incoming) -> None:
        decoder.decode(*message[:4], readings := Readings())
        note(readings)

    def note(readings: Readings) -> None:
        counts.update(readings.signals)
        latest.update(zip(readings.signals, readings.values, strict=True))

    console.print(f"Listening for {seconds:g} s ...")
    listen_for(seconds, broker_for(config, ""), decoder.topics, take)
    decoder.release(LATEST, held_back := Readings())
    note(held_back)
    table = plain_table("model", "signal", "topic", "readings", "last value", text_columns=3)
    every = every_column(config.models)
    for s, (name, column) in enumerate(every):
        value = "bad" if math.isnan(latest.get(s, 0)) else figure(latest.get(s), digits=6)
        table.add_row(name, column.name, column.signal.topic, f"{counts[s]:,}", value)
    console.print(table)
    for topic, cause in list(causes.items())[:10]:
        console.print(f"Skipped on {topic!r}: {cause}")
    if missing := len(every) - len(latest):
        raise UserError(
            f"{missing} signal(s) did not arrive. Check their topics and fields, "
            "or listen longer with --seconds."
        )
