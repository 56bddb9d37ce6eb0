"""`duhamel probe`: tells a running daemon to start or stop a probe, and shows its answer."""

import dataclasses
import secrets
from argparse import ArgumentParser, Namespace
from pathlib import Path

import msgspec

from ...adapters.errors import UserError, suggestion
from ...adapters.mqtt.broker import Broker
from ...adapters.mqtt.messages import probe_topics
from ..config.types import Config

SUMMARY = "start or stop a configured probe"
PATIENCE = 5.0  # Seconds.


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=["start", "stop"])
    parser.add_argument("config", type=Path)
    parser.add_argument("model")
    parser.add_argument("input", nargs="?", help="default: each one that has a probe")


def execute(arguments: Namespace) -> None:
    import asyncio

    from ..config.credentials import broker_for
    from ..config.reader import read_config

    config = read_config(arguments.config)
    inputs = _probed_inputs(config, arguments.config, arguments.model, arguments.input)
    client_id = f"duhamel-command-{secrets.token_hex(4)}"
    broker = dataclasses.replace(broker_for(config, ""), client_id=client_id, session=0)
    for name in inputs:
        sending = _send_command(broker, arguments.action, arguments.model, name)
        why_off = asyncio.run(sending, loop_factory=asyncio.SelectorEventLoop)
        if why_off and arguments.action == "start":
            raise UserError(f"the probe of {name}: {why_off}")
        state = f"off: {why_off}" if why_off else "running"
        print(f"The probe of {name} is {state}.")


def _probed_inputs(config: Config, path: Path, model: str, only: str | None) -> list[str]:
    if model not in config.models:
        raise UserError(f"{path} has no model {model!r}. {suggestion(model, config.models)}")
    inputs = config.models[model].inputs
    probed = [name for name, signal in inputs.items() if signal.probe and only in (None, name)]
    if not probed:
        raise UserError(
            f"{only or model} has no `probe` in {path}. Give it one, with its amplitude and band."
        )
    return probed


async def _send_command(broker: Broker, action: str, model: str, source: str) -> str | None:
    """Returns why the probe is off, if it is."""
    import asyncio

    from ...adapters.mqtt.visits import visiting

    answers, commands = probe_topics(model, source)
    try:
        async with asyncio.timeout(PATIENCE), visiting(broker, [answers]) as visit:
            sent = False
            while True:
                if visit.subscribed and not sent:  # Even if refused: a stop must get through.
                    # At QoS 0, which every broker takes. The daemon's answer confirms it.
                    visit.link.send([(commands, action.encode())])
                    sent = True
                for message in await visit.poll():
                    if message.stale or not sent:  # It is no answer to this command.
                        continue
                    why_off = msgspec.json.decode(message.payload)["reason"]
                    if why_off or action == "start":
                        return why_off
    except TimeoutError:
        raise UserError(
            f"no daemon answered on {answers}. Check that it runs, and the broker's access rules."
        ) from None
