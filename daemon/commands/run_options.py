"""The commands that run the daemon: alone, as shards, or on a cluster."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path

from ...adapters.errors import UserError
from ...adapters.mqtt.broker import parse_address
from ..config.types import Config
from ..shards.lease import Fenced
from ..shards.sharing import MOST_SHARDS, Shard

FENCED = 3  # The exit status.


def add_running_commands(add: Callable[[object, str, str], ArgumentParser]) -> None:
    run = add(_run, "run", "run the daemon")
    run.add_argument("config", type=Path)
    run.add_argument("--http", metavar="HOST:PORT", help="default: `http`, plus a shard's number")
    many = run.add_mutually_exclusive_group()
    many.add_argument("--all-cores", action="store_true", help="as a shard for each core")
    many.add_argument(
        "--shard", type=_shard, default=Shard(0, 1), metavar="I/N", help="only this share, from 0"
    )
    run.add_argument("--shared", action="store_true", help="take the shard over, on shared storage")
    run.add_argument(
        "--supervised", action="store_true", help="stop when the standard input closes"
    )

    cluster = add(_cluster, "cluster", "run the shards on Dask")
    cluster.add_argument("config", type=Path)
    cluster.add_argument("--scheduler", required=True, metavar="ADDRESS", help="tcp://HOST:8786")
    cluster.add_argument(
        "--shards", type=_total, metavar="N", help="default: as saved, or one a worker"
    )

    reshard = add(_reshard, "reshard", "change the number of shards, while they are stopped")
    reshard.add_argument("config", type=Path)
    reshard.add_argument("--to", type=_total, required=True, metavar="N")

    hub = add(_hub, "hub", "show shards that run elsewhere as one fleet")
    hub.add_argument("shards", nargs="+", type=_address, metavar="HOST:PORT")
    hub.add_argument(
        "--http", default="127.0.0.1:9463", metavar="HOST:PORT", help="default: %(default)s"
    )


def _total(text: str) -> int:
    if not re.fullmatch(r"\d{1,3}", text) or not 1 <= int(text) <= MOST_SHARDS:
        raise ArgumentTypeError(f"expected a number of shards from 1 to {MOST_SHARDS}")
    return int(text)


def _shard(text: str) -> Shard:
    if not (match := re.fullmatch(r"(\d{1,3})/(\d+)", text)) or int(match[1]) >= _total(match[2]):
        raise ArgumentTypeError("write it like 0/4: of four shards, the numbers are 0 to 3")
    return Shard(int(match[1]), int(match[2]))


def _address(text: str) -> str:
    try:
        parse_address(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None
    return text


def _begin(path: Path, prefix: str = "") -> Config:
    from .. import logs
    from ..config.reader import read_config
    from ..live import process

    process.exit_on_signals()
    logs.set_up((config := read_config(path)).log, prefix)
    return config


def _run(arguments: Namespace) -> None:
    from ..live.process import stop_with_parent

    shard: Shard = arguments.shard
    if arguments.shared and shard.total == 1:
        raise UserError("--shared needs --shard, of at least 2")
    config = _begin(arguments.config, f"shard {shard}: " * (shard.total > 1))
    if arguments.supervised:
        stop_with_parent()
    host, _, port = config.http.rpartition(":")
    http = arguments.http or f"{host}:{int(port) and int(port) + shard.number}"
    if arguments.all_cores:
        from ..shards.local import run_on_all_cores

        return run_on_all_cores(arguments.config, config, http)
    from ..logs import log
    from .run import run

    try:
        run(arguments.config, config, shard, http, arguments.shared, arguments.supervised)
    except Fenced as error:
        log.error("%s, so this one ends", error)
        raise SystemExit(FENCED) from None


def _cluster(arguments: Namespace) -> None:
    from ..shards.cluster import run_cluster

    if arguments.shards == 1:
        raise UserError("a cluster has at least 2 shards")
    run_cluster(arguments.config, _begin(arguments.config), arguments.scheduler, arguments.shards)


def _reshard(arguments: Namespace) -> None:
    from ..config.reader import read_config
    from ..shards.reshard import reshard

    reshard(read_config(arguments.config), arguments.to)


def _hub(arguments: Namespace) -> None:
    from .. import logs
    from ..shards.supervising import supervise

    logs.set_up("text")
    supervise(arguments.http, lambda: {address: address for address in arguments.shards})
