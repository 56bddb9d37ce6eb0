"""`duhamel probe`: tells a running daemon to start or stop a probe, and shows its answer."""

import asyncio
import contextlib
import dataclasses
import secrets
from pathlib import Path

import msgspec

from ...adapters.errors import UserError, suggestion
from ...adapters.mqtt.broker import Broker
from ...adapters.mqtt.connecting import open_link
from ...adapters.mqtt.errors import MqttError
from ...adapters.mqtt.messages import probe_topics
from ..config.credentials import broker_for
from ..config.reader import read_config

PATIENCE = 5.0  # Seconds.


def command_probe(path: Path, action: str, name: str, source: str | None) -> None:
    config = read_config(path)
    if name not in config.models:
        raise UserError(f"{path} has no model {name!r}. {suggestion(name, config.models)}")
    probed = [key for key, signal in config.models[name].inputs.items() if signal.probe]
    if not (sources := [key for key in probed if source in (None, key)]):
        raise UserError(
            f"{source or name} has no `probe` in {path}. Give it one, with its amplitude and band."
        )
    identifier = f"duhamel-command-{secrets.token_hex(4)}"
    broker = dataclasses.replace(broker_for(config, ""), client_id=identifier, session=0)
    for key in sources:
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            reason = runner.run(send_command(broker, action, name, key))
        if reason and action == "start":
            raise UserError(f"the probe of {key}: {reason}")
        print(f"The probe of {key} is {f'off: {reason}' if reason else 'running'}.")


async def send_command(broker: Broker, action: str, model: str, source: str) -> str | None:
    """Returns why the probe is off, if it is."""
    topic, commands = probe_topics(model, source)
    try:
        async with asyncio.timeout(PATIENCE), contextlib.AsyncExitStack() as stack:
            link = await open_link(stack, broker, None)
            subscribing = asyncio.create_task(link.subscribe_all([topic]))
            # At QoS 0, which every broker takes. The daemon's answer confirms it.
            subscribing.add_done_callback(lambda _: link.send([(commands, action.encode())]))
            while True:
                await asyncio.sleep(0)
                link.flush()
                for message in await link.receive(0.05):
                    reason = (
                        None if message.stale else msgspec.json.decode(message.payload)["reason"]
                    )
                    if not message.stale and (reason or action == "start"):
                        await link.finish(1)
                        return reason
    except MqttError as error:
        raise UserError(f"no connection to the broker at {broker}: {error}") from None
    except TimeoutError:
        raise UserError(
            f"no daemon answered on {topic}. Check that it runs, and the broker's access rules."
        ) from None
