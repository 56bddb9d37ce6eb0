"""`duhamel check`: reads a configuration and, with --connect, sees which signals arrive."""

import math
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from ...adapters.errors import UserError
from ...adapters.formats.decoder import Decoder
from ...adapters.formats.readers import Readers
from ...adapters.readings import Readings
from ...adapters.stamps import LATEST
from ..config.columns import every_column, sources
from ..config.types import Config

if TYPE_CHECKING:
    from ...adapters.mqtt.link import Incoming

SUMMARY = "check a configuration"


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=Path)
    parser.add_argument("--connect", action="store_true", help="also see which signals arrive")
    parser.add_argument("--seconds", type=float, default=10, help="to listen (default: 10)")


def execute(arguments: Namespace) -> None:
    from ..config.credentials import broker_for
    from ..config.reader import read_config

    config = read_config(arguments.config)
    broker_for(config, "")  # It reads the password and the certificates.
    topics = [source.topic for source in sources(config.models)]
    print(
        f"{arguments.config} is valid: {len(config.models)} model(s), "
        f"{len(topics)} signal(s) on {len(set(topics))} topic(s)"
    )
    if arguments.connect:
        _show(config, _listen(config, arguments.seconds))


class _Arrivals:
    """What has come for each signal, by its number."""

    def __init__(self, config: Config) -> None:
        self.counts = Counter[int]()
        self.last_values: dict[int, float] = {}
        self.skipped: dict[str, str] = {}  # The last cause, by topic.
        readers = Readers(self._note_skipped, config.formats)
        self.decoder = Decoder(sources(config.models), readers, config.zone)

    def take(self, message: Incoming) -> None:
        readings = Readings()
        self.decoder.decode(
            message.topic, message.payload, message.stale, message.arrival, readings
        )
        self._count(readings)

    def finish(self) -> None:
        held_back = Readings()
        self.decoder.release(LATEST, held_back)
        self._count(held_back)

    def _count(self, readings: Readings) -> None:
        self.counts.update(readings.signals)
        self.last_values.update(zip(readings.signals, readings.values, strict=True))

    def _note_skipped(self, _reason: str, topic: str, cause: str) -> None:
        self.skipped[topic] = cause


def _listen(config: Config, seconds: float) -> _Arrivals:
    import asyncio

    from ...adapters.mqtt.visits import listen
    from ..config.credentials import broker_for
    from ..live.process import run_until_signal

    arrivals = _Arrivals(config)
    print(f"Listening for {seconds:g} s ...", flush=True)
    broker = broker_for(config, "")
    stop = asyncio.Event()
    listening = listen(broker, arrivals.decoder.topics, arrivals.take, seconds, stop)
    run_until_signal(listening, stop.set)
    arrivals.finish()
    return arrivals


def _show(config: Config, arrivals: _Arrivals) -> None:
    from ..console import figure, plain_console, plain_table, print_skipped

    table = plain_table("model", "signal", "topic", "readings", "last value", text_columns=3)
    every = every_column(config.models)
    for number, (model, column) in enumerate(every):
        last = arrivals.last_values.get(number)
        value = "bad" if last is not None and math.isnan(last) else figure(last, digits=6)
        count = f"{arrivals.counts[number]:,}"
        table.add_row(model, column.name, column.signal.topic, count, value)
    console = plain_console()
    console.print(table)
    print_skipped(console, arrivals.skipped)
    if missing := len(every) - len(arrivals.last_values):
        raise UserError(
            f"{missing} signal(s) did not arrive. Check their topics and fields, "
            "or listen longer with --seconds."
        )
