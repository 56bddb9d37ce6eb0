"""`duhamel run`: the service as a program, alone or as one shard of several."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from ...adapters.errors import Unavailable, UserError
from ..config.types import Config
from ..shards.lease import Fenced, Lease
from ..shards.sharing import Shard, busy_share, check_total
from .parsing import shard_count

if TYPE_CHECKING:
    from socket import socket

    from ..live.service import Service

SUMMARY = "run the daemon"
FENCED = 3  # The exit status of a shard that another process has taken over.


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=Path)
    parser.add_argument(
        "--http", metavar="HOST:PORT", help="default: `http`, plus a shard's number"
    )
    many = parser.add_mutually_exclusive_group()
    many.add_argument("--all-cores", action="store_true", help="as a shard for each core")
    many.add_argument(
        "--shard", type=_shard, default=Shard(0, 1), metavar="I/N", help="only this share, from 0"
    )
    parser.add_argument(
        "--shared", action="store_true", help="take the shard over, on shared storage"
    )
    parser.add_argument(
        "--supervised", action="store_true", help="stop when the standard input closes"
    )


def execute(arguments: Namespace) -> None:
    from ..live.process import stop_with_parent
    from ..logs import log

    path: Path = arguments.config
    shard: Shard = arguments.shard
    if arguments.shared and shard.total == 1:
        raise UserError("--shared needs --shard, of at least 2")
    config = start_up(path, log_prefix=f"shard {shard}: " if shard.total > 1 else "")
    if arguments.supervised:
        stop_with_parent()
    http = arguments.http or _default_address(config, shard)
    if arguments.all_cores:
        from ..shards.local import run_on_all_cores

        run_on_all_cores(path, config, http)
        return
    try:
        service, listener = _open(config, shard, http, arguments.shared, arguments.supervised)
        _serve(service, listener, path, shard)
    except Fenced as error:
        log.error("%s, so this one ends", error)
        raise SystemExit(FENCED) from None


def start_up(path: Path, log_prefix: str = "") -> Config:
    """The first steps of a command that runs until it is stopped."""
    from .. import logs
    from ..config.reader import read_config
    from ..live import process

    process.exit_on_signals()
    config = read_config(path)
    logs.set_up(config.log, log_prefix)
    return config


def _shard(text: str) -> Shard:
    match = re.fullmatch(r"(?P<number>\d{1,3})/(?P<total>\d+)", text)
    if not match or int(match["number"]) >= shard_count(match["total"]):
        raise ArgumentTypeError("write it like 0/4: of four shards, the numbers are 0 to 3")
    return Shard(int(match["number"]), int(match["total"]))


def _default_address(config: Config, shard: Shard) -> str:
    host, _, first_port = config.http.rpartition(":")
    any_free_port = int(first_port) == 0
    return f"{host}:{0 if any_free_port else int(first_port) + shard.number}"


def _open(
    whole: Config, shard: Shard, http: str, shared: bool, supervised: bool
) -> tuple[Service, socket]:
    """Takes the state folder and the port."""
    from ...adapters.http.server import listen, url_of
    from ..shards.child import address_file
    from ..storage.database import is_passing

    check_total(whole, shard.total)
    config = busy_share(whole, shard)
    listener = listen(http) if shared else None  # It must not take a shard that it cannot serve.
    try:
        service = _service_for(config, shard, shard.folder(whole), shared)
        listener = listener or listen(http)
        if shard.total > 1 or supervised:
            address_file(whole, shard).write_text(url_of(listener).removeprefix("http://"))
    except OSError as error:
        trouble = Unavailable if is_passing(error) else UserError
        raise trouble(f"cannot use {shard.folder(whole)}: {error}") from None
    return service, listener


def _service_for(config: Config, shard: Shard, folder: Path, shared: bool) -> Service:
    """Without `shared`, a shard that is running is refused, and not taken over."""
    from ..live.saving import Tenure
    from ..live.service import Service

    if shard.total == 1:
        return Service(config)
    if shared:
        lease = Lease(folder)
        own_store = lease.move_store()
        tenure = Tenure(lease.check, durable=True)
        return Service(msgspec.structs.replace(config, state=str(own_store)), tenure=tenure)
    service = Service(config)
    service.station.saving.tenure = Tenure(Lease(folder).check)
    return service


def _serve(service: Service, listener: socket, path: Path, shard: Shard) -> None:
    import asyncio

    from ...adapters.http.server import url_of
    from ..live import process
    from ..live.systemd import notify, report_to_supervisor
    from ..logs import log
    from .reloading import reload_on_signal

    process.prepare(service.prepare, log.info)
    log.info("%d model(s); the page is at %s/", len(service.config.models), url_of(listener))

    async def main() -> None:
        reloading = asyncio.create_task(reload_on_signal(path, shard, service))
        reporting = asyncio.create_task(report_to_supervisor(lambda: service.why_unready))
        await service.run(listener)
        reloading.cancel()
        reporting.cancel()

    def stop() -> None:
        notify("STOPPING=1")
        service.stop()

    process.run_until_signal(main(), stop)
    log.info("stopped")
