"""`duhamel hub`: one page and one list of Prometheus targets, for shards that others start."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from ...adapters.mqtt.broker import parse_address

SUMMARY = "show shards that run elsewhere as one fleet"


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("shards", nargs="+", type=_address, metavar="HOST:PORT")
    parser.add_argument(
        "--http", default="127.0.0.1:9463", metavar="HOST:PORT", help="default: %(default)s"
    )


def execute(arguments: Namespace) -> None:
    from .. import logs
    from ..shards.supervising import supervise

    logs.set_up("text")
    supervise(arguments.http, lambda: {address: address for address in arguments.shards})


def _address(text: str) -> str:
    try:
        parse_address(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None
    return text
