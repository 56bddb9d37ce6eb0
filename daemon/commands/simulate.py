"""`duhamel simulate`: the demo's plant alone, for a daemon that runs elsewhere."""

from argparse import ArgumentParser, Namespace

SUMMARY = "publish the demo's plant, and print its configuration"


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("broker", metavar="URL", help="mqtt://HOST")
    parser.add_argument("--seconds", type=float, help="stop after this long")


def execute(arguments: Namespace) -> None:
    from ..demo.simulator import simulate

    simulate(arguments.broker, arguments.seconds)
