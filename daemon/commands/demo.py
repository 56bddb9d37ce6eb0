"""`duhamel demo`: a broker, a simulated plant and the real daemon, in one process."""

from argparse import ArgumentParser, Namespace

SUMMARY = "learn a simulated plant, on an embedded broker"


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--http", metavar="HOST:PORT", help="default: a free port on loopback")
    parser.add_argument("--broker", metavar="URL", help="use your own broker: mqtt://HOST")
    parser.add_argument("--seconds", type=float, help="stop after this long")


def execute(arguments: Namespace) -> None:
    from ..demo.demo import demo

    demo(arguments.broker, arguments.http, arguments.seconds)
