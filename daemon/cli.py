"""The `duhamel` command. Each subcommand imports what it needs, so small ones are quick."""

import gc
import json
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from ..adapters.errors import UserError
from .commands.replay import add_replay_options
from .commands.run_options import add_running_commands

GARBAGE = 200_000


def main(argv: Sequence[str] | None = None) -> int:
    # Small matrices gain nothing from threads, and their sums would depend on the machine.
    for library in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[library] = "1"
    # Files and fleets make millions of small objects, each of which the collector would walk.
    gc.set_threshold(GARBAGE)
    arguments = _parser().parse_args(argv)
    try:
        arguments.command(arguments)
    except UserError as error:
        print(f"duhamel: {error}", file=sys.stderr)
        return error.status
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
        subparser = commands.add_parser(name, help=text, description=_as_sentence(text))
        subparser.set_defaults(command=command)
        return subparser

    demo = add(_demo, "demo", "learn a simulated plant, on an embedded broker")
    demo.add_argument("--http", metavar="HOST:PORT", help="default: a free port on loopback")
    demo.add_argument("--broker", metavar="URL", help="use your own broker: mqtt://HOST")
    demo.add_argument("--seconds", type=float, help="stop after this long")

    simulate = add(_simulate, "simulate", "publish the demo's plant, and print its configuration")
    simulate.add_argument("broker", metavar="URL", help="mqtt://HOST")
    simulate.add_argument("--seconds", type=float, help="stop after this long")

    add_running_commands(add)
    check = add(_check, "check", "check a configuration")
    check.add_argument("config", type=Path)
    check.add_argument("--connect", action="store_true", help="also see which signals arrive")
    check.add_argument("--seconds", type=float, default=10, help="to listen (default: 10)")
    add(_compile, "compile", "compile the estimators now, so that no start has to").add_argument(
        "config", type=Path, nargs="?", help="default: every estimator, with its default options"
    )
    add(_schema, "schema", "print the configuration's JSON Schema, for editors")

    discover = add(_discover, "discover", "show a broker's tags, and write a first configuration")
    discover.add_argument("url", metavar="URL", help="mqtt://HOST")
    discover.add_argument("--topic", default="#", metavar="FILTER", help="default: #")
    discover.add_argument("--seconds", type=float, default=15, help="to listen (default: 15)")
    discover.add_argument(
        "--out", type=Path, default=Path("plant.yaml"), help="default: plant.yaml"
    )
    for option in ("--username", "--password-env", "--ca", "--cert", "--key"):
        discover.add_argument(option, help="as in the configuration")

    _add_state_actions(add(_state, "state", "list, export, back up or reset what was learnt"))

    probe = add(_probe, "probe", "start or stop a configured probe")
    probe.add_argument("action", choices=["start", "stop"])
    probe.add_argument("config", type=Path)
    probe.add_argument("model")
    probe.add_argument("input", nargs="?", help="default: each one that has a probe")

    add_replay_options(add(_replay, "replay", "learn from a file"))
    return parser


def _add_state_actions(state: ArgumentParser) -> None:
    actions = state.add_subparsers(required=True, dest="action")

    def add(name: str, text: str) -> ArgumentParser:
        action = actions.add_parser(name, help=text, description=_as_sentence(text))
        action.add_argument("config", type=Path)
        return action

    add("list", "show each model's state, and what is set aside")

    export = add("export", "write one model's state as a .npz file")
    export.add_argument("model")
    export.add_argument("file", type=Path)

    backup = add("backup", "copy the state into a new folder, also while the daemon runs")
    backup.add_argument("folder", type=Path)

    reset = add("reset", "let one model start afresh, while the daemon is stopped")
    reset.add_argument("model")

    restore = add("restore", "undo a reset or a warm start, while the daemon is stopped")
    restore.add_argument("model")
    restore.add_argument(
        "--number",
        type=int,
        metavar="N",
        help="which one, from `state list`; default: the last set aside",
    )

    purge = add("purge", "delete what is set aside, while the daemon is stopped")
    purge.add_argument("model", nargs="?", help="default: every model")


def _as_sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def _check(arguments: Namespace) -> None:
    from .config.columns import sources
    from .config.credentials import broker_for
    from .config.reader import read_config

    config = read_config(arguments.config)
    broker_for(config, "")
    topics = [source.topic for source in sources(config.models)]
    print(
        f"{arguments.config} is valid: {len(config.models)} model(s), "
        f"{len(topics)} signal(s) on {len(set(topics))} topic(s)"
    )
    if arguments.connect:
        from .live.listening import check_arrivals

        check_arrivals(config, arguments.seconds)


def _compile(arguments: Namespace) -> None:
    from .commands.compile import precompile

    precompile(arguments.config)


def _schema(_: Namespace) -> None:
    from .config.schema import json_schema

    print(json.dumps(json_schema(), indent=2))


def _discover(arguments: Namespace) -> None:
    from .discover.discover import discover

    discover(arguments)


def _state(arguments: Namespace) -> None:
    from .commands import state as state_commands

    config: Path = arguments.config
    match arguments.action:
        case "list":
            state_commands.list_state(config)
        case "export":
            state_commands.export_state(config, arguments.model, arguments.file)
        case "backup":
            state_commands.back_up_state(config, arguments.folder)
        case "reset":
            state_commands.reset_state(config, arguments.model)
        case "restore":
            state_commands.restore_state(config, arguments.model, arguments.number)
        case "purge":
            state_commands.purge_state(config, arguments.model)


def _probe(arguments: Namespace) -> None:
    from .commands.probe import command_probe

    command_probe(arguments.config, arguments.action, arguments.model, arguments.input)


def _replay(arguments: Namespace) -> None:
    from .replay.replay import replay

    replay(arguments)


def _demo(arguments: Namespace) -> None:
    from .demo.demo import demo

    demo(arguments.broker, arguments.http, arguments.seconds)


def _simulate(arguments: Namespace) -> None:
    from .demo.simulator import simulate

    simulate(arguments.broker, arguments.seconds)


if __name__ == "__main__":
    sys.exit(main())
