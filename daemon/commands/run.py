"""`duhamel run`: the service as a program, which reads its configuration again on SIGHUP."""

import asyncio
import signal
import sqlite3
from pathlib import Path

import msgspec

from ...adapters.errors import Unavailable, UserError
from ...adapters.http.server import listen, url_of
from ..config.reader import read_config
from ..config.types import Config
from ..live import process
from ..live.service import Service
from ..live.systemd import notify, report_to_supervisor
from ..logs import log
from ..shards.child import address_file
from ..shards.lease import Lease
from ..shards.sharing import Shard, check_total, share
from ..storage.database import is_passing
from ..storage.packing import Damaged
from .compile import compile_for

RELOADABLE = ("models", "formats", "refresh")


def run(path: Path, whole: Config, shard: Shard, http: str, shared: bool, supervised: bool) -> None:
    check_total(whole, shard.total)
    config = _own_share(whole, shard)
    listener = listen(http) if shared else None  # It must not take a shard that it cannot serve.
    try:
        service = (
            _take_shard(config, shard.folder(whole), shared) if shard.total > 1 else Service(config)
        )
        listener = listener or listen(http)
        if shard.total > 1 or supervised:
            address_file(whole, shard).write_text(url_of(listener).removeprefix("http://"))
    except OSError as error:
        trouble = Unavailable if is_passing(error) else UserError
        raise trouble(f"cannot use {shard.folder(whole)}: {error}") from None
    process.prepare(service.prepare, log.info)
    log.info("%d model(s); the page is at %s/", len(config.models), url_of(listener))

    async def main() -> None:
        reloading = asyncio.create_task(_reload_on_signal(path, shard, service))
        reporting = asyncio.create_task(report_to_supervisor(lambda: service.why_unready))
        await service.run(listener)
        reloading.cancel()
        reporting.cancel()

    def stop() -> None:
        notify("STOPPING=1")
        service.stop()

    process.run_until_signal(main(), stop)
    log.info("stopped")


def _own_share(whole: Config, shard: Shard) -> Config:
    if not (config := share(whole, shard)).models:
        raise UserError(f"no model falls to shard {shard}. Leave it out, or use fewer shards.")
    return config


def _take_shard(config: Config, folder: Path, shared: bool) -> Service:
    """Without `shared`, a shard that is running is refused, and not taken over."""
    if shared:
        lease = Lease(folder)
        return Service(msgspec.structs.replace(config, state=str(lease.move_store())), lease=lease)
    service = Service(config)
    service.lease = Lease(folder)
    return service


async def _reload_on_signal(path: Path, shard: Shard, service: Service) -> None:
    asked = asyncio.Event()
    if hasattr(signal, "SIGHUP"):
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, asked.set)
    if process.early_hangup.is_set():
        asked.set()
    while await asked.wait():
        asked.clear()
        try:
            edited = await asyncio.to_thread(_read_and_compile, path, shard)
            taken = {key: getattr(edited, key) for key in RELOADABLE}
            service.configure(config := msgspec.structs.replace(service.config, **taken))
        except (UserError, Damaged, sqlite3.Error, OSError) as error:
            log.error("the edit was not taken, and all goes on as before: %s", error)
            continue
        except Exception:  # A fault of duhamel's own must not end all later reloads.
            log.exception("the edit was not taken")
            continue
        log.info("reloaded %s: %d model(s)", path, len(config.models))
        if rest := [
            k for k in config.__struct_fields__ if getattr(config, k) != getattr(edited, k)
        ]:
            log.warning("the change to %s takes effect at the next start", " and ".join(rest))


def _read_and_compile(path: Path, shard: Shard) -> Config:
    config = _own_share(read_config(path), shard)
    compile_for(config.models.values())
    return config
