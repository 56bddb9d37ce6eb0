"""`duhamel demo`: a broker, a simulated plant and the real daemon, talking over MQTT."""

import asyncio
import contextlib
import logging
import socket
import tempfile
import time
from pathlib import Path
from typing import Any

import msgspec
import yaml
from rich.console import Console
from rich.live import Live
from rich.table import Table

from ...adapters.errors import UserError
from ...adapters.http.server import listen, url_of
from ...adapters.mqtt.broker import Broker
from ...adapters.mqtt.embedded_broker import embedded_broker, free_port, require_amqtt
from ...adapters.mqtt.messages import probe_topics, topic_for
from ...adapters.mqtt.simple_client import simple_client
from ..config.reader import read_config
from ..console import figure, plain_console, plain_table
from ..live import process
from ..live.service import Service
from ..logs import log
from .plant import FAULT_AT, FOULING_AT, HEADER, PROBE_AT, PROCESSES
from .simulator import SPEED, broker_at, configuration, publish_plant, stop_after

CONNECT_SECONDS = 8
PIPED_INTERVAL = 3  # Seconds between tables where the output is no terminal.
PROBED_MODEL = f"demo-{HEADER.name}"
PROBE = {"amplitude": 0.3, "longest": "1h", "band": {HEADER.output: [4100, 4300]}}
STORY = {  # By row.
    0: "Five loops run, and their models converge. "
    "Only feedback moves the header's valve, so it stays untrusted. "
    "The reflux valve sticks, and its loop's health will tell.",
    PROBE_AT: "An operator starts the header's probe. It ends by itself once the model is trusted.",
    FOULING_AT: "The exchanger fouls, and its gain falls by almost half. An event will tell.",
    FAULT_AT: "The pump starts to cavitate. Its diagnosis, which knows only health, will tell.",
}


def demo(url: str | None, http: str | None, seconds: float | None) -> None:
    process.exit_on_signals()
    log.setLevel(logging.ERROR)  # The events are shown as they are published.
    console = plain_console()
    stop = asyncio.Event()
    port = free_port()
    address = url or f"mqtt://127.0.0.1:{port}"
    broker = broker_at(address)
    listener = listen(http or "127.0.0.1:0")
    if not url:
        require_amqtt()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "demo.yaml")
        file.write_text(yaml.safe_dump(_settings(address, embedded=not url)))
        # The plant runs ahead of the host's clock, so its newest row tells the time.
        service = Service(read_config(file), lambda: service.engine.grid.position(0).time or 0)
        process.prepare(service.prepare, console.print)

        async def main() -> None:
            async with contextlib.nullcontext() if url else embedded_broker(port):
                await _run(service, listener, broker, console, stop, seconds)

        process.run_until_signal(main(), stop.set)


def _settings(address: str, embedded: bool) -> dict[str, Any]:
    settings = configuration(address)
    settings.update(instance="demo", refresh="500ms")
    settings["mqtt"]["version"] = "3.1.1" if embedded else "auto"
    settings["mqtt"]["session"] = "1s"
    settings["models"][PROBED_MODEL]["inputs"][HEADER.input]["probe"] = PROBE
    return settings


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
            f"Five control loops publish to mqtt://{broker} at {SPEED} times real speed.\n"
            f"duhamel learns them from the messages alone.\n\n    Open {url_of(listener)}/\n\n"
            "True values are in brackets. Ctrl-C stops.\n",
            soft_wrap=True,
        )
        biases: dict[str, float] = {}
        watching = asyncio.create_task(_watch(service, broker, console, biases))
        try:
            await asyncio.gather(publish_plant(broker, stop, biases), stop_after(seconds, stop))
        finally:
            watching.cancel()
            await asyncio.gather(watching, return_exceptions=True)
    finally:
        service.stop()
        await daemon


async def _watch(
    service: Service, broker: Broker, console: Console, biases: dict[str, float]
) -> None:
    """Shows what any subscriber would see, and plays the operator and the PLC."""
    models: dict[str, Any] = {}
    shown = time.monotonic()
    story = dict(STORY)
    wants_probe = False
    bias_topic, command_topic = probe_topics(PROBED_MODEL, HEADER.input)
    topics = [topic_for(kind, f"demo-{p.name}") for p in PROCESSES for kind in ("model", "event")]
    with Live(_comparison(models), console=console, auto_refresh=False) as live:
        async with simple_client(broker) as client:
            await client.subscribe([*topics, bias_topic])
            async for payload in client.fresh_payloads():
                body = msgspec.json.decode(payload)
                if "bias" in body:
                    biases[HEADER.name] = body["bias"]
                elif "kind" in body:
                    console.print(f"  {body['model']}: {body['message']}", soft_wrap=True)
                else:
                    models[body["model"]] = body
                    live.update(_comparison(models), refresh=True)
                if story and service.engine.grid.rows[0] >= (row := min(story)):
                    service.view.notice = story.pop(row)
                    console.print(service.view.notice, soft_wrap=True)
                    wants_probe |= row == PROBE_AT
                # A pause of the host stops the probe, so the operator asks while it is needed.
                if wants_probe and body.get("model") == PROBED_MODEL and "outputs" in body:
                    channel = body["outputs"][HEADER.output]["inputs"][HEADER.input]
                    if not channel["trusted"]:
                        await client.publish(command_topic, b"start")
                if not console.is_terminal and time.monotonic() > shown + PIPED_INTERVAL:
                    shown = time.monotonic()
                    console.print("", _comparison(models), "")


def _comparison(models: dict[str, Any]) -> Table:
    table = plain_table("loop", "rows", "gain", "dead time, s", "lag, s", "trusted", "health")
    table.collapse_padding = True
    for truth in PROCESSES:
        if model := models.get(f"demo-{truth.name}"):
            output = model["outputs"][truth.output]
            channel = output["inputs"][truth.input]
            truths = truth.gain_at(model["samples"]), truth.dead_time, truth.time_constant
            pairs = zip(("gain", "dead_time", "time_constant"), truths, strict=True)
            cells = [f"{figure(channel[key])} ({figure(true)})" for key, true in pairs]
            verdict = "yes" if channel["trusted"] else channel["code"].replace("_", " ")
            table.add_row(truth.name, f"{model['samples']:,}", *cells, verdict, _health(output))
    return table


def _health(output: dict[str, Any]) -> str:
    loop = output["loop"]
    if loop["reason"]:
        return "-"
    return loop["findings"][0]["code"] if loop["findings"] else "good"
