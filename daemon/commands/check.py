"""`duhamel check`: reads a configuration and, with --connect, sees which signals arrive."""

import math
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ...adapters.errors import UserError
from ...adapters.formats.decoder import Decoder
from ...adapters.formats.readers import Readers
from ...adapters.readings import Readings
from ...adapters.stamps import LATEST, SECOND
from ..config.columns import HELD, SETTING, columns, every_column, row_width, sources
from ..config.types import Config, Model

if TYPE_CHECKING:
    from ...adapters.mqtt.link import Incoming
    from ..engine.grid import Grid, Lapse

SUMMARY = "check a configuration"
IN_VAIN_SHARE = 0.25  # Of the listening time, for which a signal must have been of no use.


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
        _show(config, _listen(config, arguments.seconds), arguments.seconds)


class _Arrivals:
    """What has come for each signal, by its number."""

    def __init__(self, config: Config) -> None:
        self.counts = Counter[int]()
        self.last_values: dict[int, float] = {}
        self.skipped: dict[str, str] = {}  # The last cause, by topic.
        self.received: list[Readings] = []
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
        if readings.ends:
            self.received.append(readings)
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


def _in_vain(config: Config, arrivals: _Arrivals, seconds: float) -> list[str]:
    """Why the daemon would learn nothing from a signal that arrives: its own grid is asked."""
    from ..engine.grid import Grid
    from ..engine.troubles import signal_troubles

    names = list(config.models)
    models = list(config.models.values())
    grid = Grid(models)
    for readings in arrivals.received:
        clock = readings.arrivals[-1]
        if grid.deadline <= clock:
            list(grid.expire(clock))
        list(grid.feed(readings, clock))
    lapses = grid.lapses(patience=round(seconds * IN_VAIN_SHARE * SECOND))
    lapses = [lapse for lapse in lapses if not _is_believed(models, arrivals, lapse)]
    lapses += _lagging(models, grid, arrivals, seconds, {lapse.model for lapse in lapses})
    return [
        f"{names[m]}: {trouble.message}."
        for m, troubles in signal_troubles(models, lapses).items()
        for trouble in troubles
        if trouble.cause not in ("silent", "unheard")
    ]


def _is_believed(models: list[Model], arrivals: _Arrivals, lapse: Lapse) -> bool:
    """A signal may really rest at its full scale. Only inputs and outputs are screened."""
    import numpy as np

    from ...estimators.online import ends_in_fault_code
    from ..engine.grid import CAUSES

    model = models[lapse.model]
    if CAUSES[lapse.cause] != "fault_code":
        return False
    if lapse.place >= len(model.inputs) + len(model.outputs):
        return True
    number = sum(map(row_width, models[: lapse.model])) + lapse.place
    values = [np.array(one.values)[np.array(one.signals) == number] for one in arrivals.received]
    return not ends_in_fault_code(np.concatenate(values), lapse.place < len(model.inputs))


def _lagging(
    models: list[Model], grid: Grid, arrivals: _Arrivals, seconds: float, ailing: set[int]
) -> Iterator[Lapse]:
    """The grid at first takes late stamps for stored data, for longer than a short listen."""
    from ..engine.grid import CAUSES, Lapse

    _, lags = grid.arrivals()
    first = 0
    for m, model in enumerate(models):
        fewest = max(seconds * SECOND / model.period / 2, 2)  # Of a signal that is in every row.
        regular = {
            place: int(lags[first + place])
            for place in range(row_width(model))
            if arrivals.counts[first + place] >= fewest
        }
        first += row_width(model)
        for place, lag in regular.items():
            offset = lag - min(regular.values())
            can_repeat_its_stamp = columns(model)[place].kind in (HELD, SETTING)
            if offset > model.longest_wait and m not in ailing and not can_repeat_its_stamp:
                yield Lapse(m, place, CAUSES.index("behind"), offset=offset)


def _show(config: Config, arrivals: _Arrivals, seconds: float) -> None:
    from ..console import figure, plain_console, plain_table, print_skipped
    from ..engine.troubles import stopped_stamp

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
    for number in arrivals.decoder.stopped_stamps:
        model, column = every[number]
        print(f"{model}: {stopped_stamp(column.name)}.")
    in_vain = _in_vain(config, arrivals, seconds) if arrivals.received else []
    for line in in_vain:
        print(line)
    if missing := len(every) - len(arrivals.last_values):
        raise UserError(
            f"{missing} signal(s) did not arrive. Check their topics and fields, "
            "or listen longer with --seconds."
        )
    if in_vain:
        raise UserError(f"{len(in_vain)} signal(s) arrive, but nothing can be learnt from them.")
