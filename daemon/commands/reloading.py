"""Has the service of `duhamel run` take an edited configuration, on SIGHUP."""

import asyncio
import signal
from pathlib import Path

import msgspec

from ...adapters.errors import UserError
from ..config.columns import every_column
from ..config.reader import read_config
from ..config.types import Config
from ..live import process
from ..live.service import Service
from ..logs import log
from ..shards.sharing import Shard, busy_share
from ..storage.database import StoreError
from ..storage.packing import Damaged
from .compile import compile_for

RELOADABLE = ("models", "formats", "refresh")


async def reload_on_signal(path: Path, shard: Shard, service: Service) -> None:
    asked = asyncio.Event()
    if hasattr(signal, "SIGHUP"):
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, asked.set)
    if process.early_hangup.is_set():
        asked.set()
    while await asked.wait():
        asked.clear()
        try:
            await _reload(path, shard, service)
        except (UserError, Damaged, StoreError, OSError) as error:
            log.error("the edit was not taken, and all goes on as before: %s", error)
        except Exception:  # A fault of duhamel's own must not end all later reloads.
            log.exception("the edit was not taken")


async def _reload(path: Path, shard: Shard, service: Service) -> None:
    edited = await asyncio.to_thread(_prepare, path, shard)
    taken = {key: getattr(edited, key) for key in RELOADABLE}
    config = msgspec.structs.replace(service.config, **taken)
    service.configure(config)
    log.info("reloaded %s: %d model(s)", path, len(config.models))
    put_off = [
        key for key in config.__struct_fields__ if getattr(config, key) != getattr(edited, key)
    ]
    if put_off:
        log.warning("the change to %s takes effect at the next start", " and ".join(put_off))


def _prepare(path: Path, shard: Shard) -> Config:
    """Does all that can be done while the service goes on."""
    config = busy_share(read_config(path), shard)
    every_column(config.models)  # Each model remembers its columns.
    compile_for(config.models.values())
    return config
