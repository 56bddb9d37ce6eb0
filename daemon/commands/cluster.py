"""`duhamel cluster`: places the shards on the workers of a Dask cluster."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ...adapters.errors import UserError
from .parsing import shard_count
from .run import start_up

SUMMARY = "run the shards on Dask"


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=Path)
    parser.add_argument("--scheduler", required=True, metavar="ADDRESS", help="tcp://HOST:8786")
    parser.add_argument(
        "--shards", type=shard_count, metavar="N", help="default: as saved, or one a worker"
    )


def execute(arguments: Namespace) -> None:
    from ..shards.cluster import run_cluster

    if arguments.shards == 1:
        raise UserError("a cluster has at least 2 shards")
    config = start_up(arguments.config)
    run_cluster(arguments.config, config, arguments.scheduler, arguments.shards)
