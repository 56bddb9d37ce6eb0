"""`duhamel simulate`: publishes the demo's plant to a broker, faster than real time."""

import asyncio
import contextlib
import itertools
import time
from typing import Any

import aiomqtt
import yaml

from ..adapters.broker import Broker, parse_url
from ..adapters.errors import UserError
from ..adapters.messages import encode
from .plant import PROCESSES, Loop
from .process import run_until_signal

TOPIC = "duhamel-demo/plant"
SPEED = 100  # Rows a second.
ROWS_AT_ONCE = 5


def configuration(url: str) -> dict[str, Any]:
    """What learns the simulated plant."""

    def model(name: str, driver: str, driven: str) -> dict[str, Any]:
        def signal(field: str) -> dict[str, Any]:
            return {"topic": TOPIC, "field": f"{name}.{field}"}

        output = signal(driven) | {"setpoint": signal("setpoint")}
        return {"period": "1s", "inputs": {driver: signal(driver)}, "outputs": {driven: output}}

    models = {f"demo-{p.name}": model(p.name, p.input, p.output) for p in PROCESSES}
    return {"mqtt": {"url": url}, "models": models}


def broker_at(url: str) -> Broker:
    with contextlib.suppress(ValueError):
        if url.startswith("mqtt://"):
            return parse_url(url)
    raise UserError("the simulator takes a URL like mqtt://HOST or mqtt://HOST:PORT, with no login")


async def publish_plant(broker: Broker, stop: asyncio.Event) -> None:
    loops = [Loop(process, seed) for seed, process in enumerate(PROCESSES)]
    start, began = int(time.time()), time.monotonic()
    try:
        async with aiomqtt.Client(broker.host, broker.port) as client:
            for row in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
                body = {"time": start + row} | {loop.process.name: loop.step() for loop in loops}
                await client.publish(TOPIC, encode(body))
                if row % ROWS_AT_ONCE == 0:
                    await asyncio.sleep(began + row / SPEED - time.monotonic())
    except aiomqtt.MqttError as error:
        raise UserError(f"cannot publish to the broker at {broker}: {error}") from None


async def stop_after(seconds: float | None, stop: asyncio.Event) -> None:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(stop.wait(), seconds)
    stop.set()


def simulate(url: str, seconds: float | None) -> None:
    broker, stop = broker_at(url), asyncio.Event()
    print(f"# Publishing on {TOPIC}. Save this as a file, and give it to `duhamel run`.")
    print(yaml.safe_dump(configuration(url), sort_keys=False, default_flow_style=None), flush=True)

    async def main() -> None:
        await asyncio.gather(publish_plant(broker, stop), stop_after(seconds, stop))

    run_until_signal(main(), stop.set)
