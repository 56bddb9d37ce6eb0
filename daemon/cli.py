"""The `duhamel` command. Each subcommand imports what it needs, so small ones are quick."""

import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from ..adapters.errors import UserError, suggestion
from ..estimators.options import DEFAULT, ESTIMATORS
from .config import LONGEST_HORIZON


def main(argv: Sequence[str] | None = None) -> int:
    # Small matrices gain nothing from threads, and their sums would depend on the machine.
    for library in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[library] = "1"
    arguments = _parser().parse_args(argv)
    try:
        arguments.command(arguments)
    except UserError as error:
        print(f"duhamel: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="duhamel",
        description="Learns a plant's dynamics from its MQTT streams or from a file.",
    )
    parser.add_argument("--version", action="version", version=f"duhamel {version('duhamel')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(command: object, name: str, text: str) -> ArgumentParser:
        subparser = commands.add_parser(
            name, help=text, description=f"{text[0].upper()}{text[1:]}."
        )
        subparser.set_defaults(command=command)
        return subparser

    demo = add(_demo, "demo", "learn a simulated plant, on an embedded broker")
    demo.add_argument("--http", metavar="HOST:PORT", help="default: a free port on loopback")
    demo.add_argument("--broker", metavar="URL", help="use your own broker: mqtt://HOST")
    demo.add_argument("--seconds", type=float, help="stop after this long")

    simulate = add(_simulate, "simulate", "publish the demo's plant, and print its configuration")
    simulate.add_argument("broker", metavar="URL", help="mqtt://HOST")
    simulate.add_argument("--seconds", type=float, help="stop after this long")

    add(_run, "run", "run the daemon").add_argument("config", type=Path)
    add(_check, "check", "check a configuration").add_argument("config", type=Path)

    replay = add(_replay, "replay", "learn from a CSV file")
    replay.add_argument("file", type=Path)
    replay.add_argument("--inputs", type=_names, metavar="A,B", help="the input columns")
    replay.add_argument("--outputs", type=_names, metavar="Y,Z", help="the output columns")
    replay.add_argument(
        "--setpoint", type=_names, default=[], metavar="SP", help="a column for each output"
    )
    replay.add_argument(
        "--mode", type=_names, default=[], metavar="M", help="likewise: 0 in manual"
    )
    replay.add_argument("--enabled", metavar="COLUMN", help="0 while the unit is down")
    for option, text in (("--only", "take this span"), ("--skip", "leave this span out")):
        replay.add_argument(option, action="append", default=[], metavar="FROM..TO", help=text)
    replay.add_argument(
        "--estimator",
        type=_estimator,
        metavar="NAME",
        help=f"{', '.join(ESTIMATORS)} (default: {DEFAULT})",
    )
    replay.add_argument(
        "--horizon", type=_horizon, default=0, metavar="N", help="also predict N rows ahead"
    )
    replay.add_argument(
        "--feedthrough", action="store_true", help="let inputs act within their own row"
    )
    replay.add_argument(
        "--timezone", default="UTC", metavar="ZONE", help="of times that name none (default: UTC)"
    )
    replay.add_argument("--config", type=Path, metavar="FILE", help="take the models from here")
    replay.add_argument("--model", metavar="NAME", help="only this model of the configuration")
    replay.add_argument("--out", type=Path, metavar="DIR", help="default: FILE-replay")
    return parser


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _estimator(name: str) -> str:
    if name not in ESTIMATORS:
        raise ArgumentTypeError(f"{name!r} is not known. {suggestion(name, ESTIMATORS)}")
    return name


def _horizon(text: str) -> int:
    if not text.isdecimal() or int(text) > LONGEST_HORIZON:
        raise ArgumentTypeError(f"expected a whole number of rows, up to {LONGEST_HORIZON}")
    return int(text)


def _check(arguments: Namespace) -> None:
    from .config_file import read_config
    from .layout import sources

    config = read_config(arguments.config)
    topics = [source.topic for source in sources(config.models)]
    print(
        f"{arguments.config} is valid: {len(config.models)} model(s), "
        f"{len(topics)} signal(s) on {len(set(topics))} topic(s)"
    )


def _run(arguments: Namespace) -> None:
    from . import logs, process
    from .config_file import read_config

    process.exit_on_signals()
    config = read_config(arguments.config)

    from ..adapters.web import listen, url_of
    from .service import Service

    logs.set_up()
    listener, service = listen(config.http), Service(config)
    process.prepare(service.engine.compile, logs.log.info)
    logs.log.info("%d model(s); metrics at %s/metrics", len(config.models), url_of(listener))
    process.run_until_signal(service.run(listener), service.stop)
    logs.log.info("stopped")


def _replay(arguments: Namespace) -> None:
    from .replay import replay

    replay(arguments)


def _demo(arguments: Namespace) -> None:
    from .demo import demo

    demo(arguments.broker, arguments.http, arguments.seconds)


def _simulate(arguments: Namespace) -> None:
    from .simulator import simulate

    simulate(arguments.broker, arguments.seconds)
