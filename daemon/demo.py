"""`duhamel demo`: a broker, a simulated plant and the real daemon, talking over MQTT."""

import asyncio
import contextlib
import socket
import tempfile
import time
from pathlib import Path
from typing import Any

import aiomqtt
import msgspec
import yaml
from rich.console import Console
from rich.live import Live
from rich.table import Table

from ..adapters.broker import Broker
from ..adapters.embedded_broker import embedded_broker, free_port, require_amqtt
from ..adapters.errors import UserError
from ..adapters.messages import topic_for
from ..adapters.web import listen, url_of
from . import process
from .config_file import read_config
from .plant import PROCESSES
from .service import Service
from .simulator import SPEED, broker_at, configuration, publish_plant, stop_after
from .summary import figure, plain_table

CONNECT_SECONDS = 8
PIPED_INTERVAL = 3  # Seconds between tables where the output is no terminal.


def demo(url: str | None, http: str | None, seconds: float | None) -> None:
    process.exit_on_signals()
    console, stop, port = Console(markup=False, highlight=False), asyncio.Event(), free_port()
    address = url or f"mqtt://127.0.0.1:{port}"
    broker, listener = broker_at(address), listen(http or "127.0.0.1:0")
    if not url:
        require_amqtt()
    with tempfile.TemporaryDirectory() as folder:
        settings = configuration(address)
        settings.update(instance="demo", refresh="500ms")
        settings["mqtt"]["version"] = "auto" if url else "3.1.1"
        settings["mqtt"]["session"] = "1s"
        (file := Path(folder, "demo.yaml")).write_text(yaml.safe_dump(settings))
        service = Service(read_config(file))
        process.prepare(service.prepare, console.print)

        async def main() -> None:
            async with contextlib.nullcontext() if url else embedded_broker(port):
                await _run(service, listener, broker, console, stop, seconds)

        process.run_until_signal(main(), stop.set)


async def _run(
    service: Service,
    listener: socket.socket,
    broker: Broker,
    console: Console,
    stop: asyncio.Event,
    seconds: float | None,
) -> None:
    daemon = asyncio.create_task(service.run(listener))
    try:
        deadline = time.monotonic() + CONNECT_SECONDS
        while service.why_unready and not stop.is_set():
            if time.monotonic() > deadline:
                raise UserError(service.why_unready)
            await asyncio.sleep(0.05)
        console.print(
            f"Three control loops publish to mqtt://{broker} at {SPEED} times real speed.\n"
            f"duhamel learns them from the messages alone. Metrics: {url_of(listener)}/metrics\n"
            "True values are in brackets. Ctrl-C stops.\n",
            soft_wrap=True,
        )
        watching = asyncio.create_task(_watch(broker, console))
        try:
            await asyncio.gather(publish_plant(broker, stop), stop_after(seconds, stop))
        finally:
            watching.cancel()
            await asyncio.gather(watching, return_exceptions=True)
    finally:
        service.stop()
        await daemon


async def _watch(broker: Broker, console: Console) -> None:
    """Shows the published models, as any other subscriber would see them."""
    models: dict[str, Any] = {}
    shown = time.monotonic()
    with Live(_comparison(models), console=console, auto_refresh=False) as live:
        async with aiomqtt.Client(broker.host, broker.port) as client:
            await client.subscribe([(topic_for("model", f"demo-{p.name}"), 0) for p in PROCESSES])
            async for message in client.messages:
                if message.retain:  # From an earlier run.
                    continue
                model = msgspec.json.decode(message.payload)
                models[model["model"]] = model
                live.update(_comparison(models), refresh=True)
                if not console.is_terminal and time.monotonic() > shown + PIPED_INTERVAL:
                    shown = time.monotonic()
                    console.print(_comparison(models), "")


def _comparison(models: dict[str, Any]) -> Table:
    table = plain_table("loop", "rows", "gain", "dead time, s", "time constant, s", "trusted")
    for truth in PROCESSES:
        if model := models.get(f"demo-{truth.name}"):
            channel = model["outputs"][truth.output]["inputs"][truth.input]
            cells = [
                f"{figure(channel[key])} ({getattr(truth, key):g})"
                for key in ("gain", "dead_time", "time_constant")
            ]
            verdict = "yes" if channel["trusted"] else channel["code"].replace("_", " ")
            table.add_row(truth.name, f"{model['samples']:,}", *cells, verdict)
    return table
