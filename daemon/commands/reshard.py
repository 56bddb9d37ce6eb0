"""`duhamel reshard`: moves the models and their state to another number of shards."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .parsing import shard_count

SUMMARY = "change the number of shards, while they are stopped"


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=Path)
    parser.add_argument("--to", type=shard_count, required=True, metavar="N")


def execute(arguments: Namespace) -> None:
    from ..config.reader import read_config
    from ..shards.reshard import reshard

    reshard(read_config(arguments.config), arguments.to)
