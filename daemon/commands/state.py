"""`duhamel state`: its actions and their options. state_actions.py carries them out."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .parsing import add_subcommand

SUMMARY = "list, export, back up or reset what was learnt"


def add_options(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, dest="action")

    def add(name: str, summary: str) -> ArgumentParser:
        action = add_subcommand(actions, name, summary)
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


def execute(arguments: Namespace) -> None:
    from . import state_actions

    path: Path = arguments.config
    match arguments.action:
        case "list":
            state_actions.list_state(path)
        case "export":
            state_actions.export_state(path, arguments.model, arguments.file)
        case "backup":
            state_actions.back_up_state(path, arguments.folder)
        case "reset":
            state_actions.reset_state(path, arguments.model)
        case "restore":
            state_actions.restore_state(path, arguments.model, arguments.number)
        case "purge":
            state_actions.purge_state(path, arguments.model)
