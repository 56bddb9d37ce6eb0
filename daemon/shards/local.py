"""`duhamel run --all-cores`: a shard for each core of this machine."""

import os
import signal
import subprocess
from pathlib import Path

from ...adapters.errors import UserError
from ..config.reader import read_config
from ..config.types import Config
from ..logs import log
from .child import COMMAND, addresses, start_shard, stop_shards
from .sharing import Shard, busy_shards, settled_total
from .supervising import Restarts, supervise


def run_on_all_cores(path: Path, config: Config, http: str) -> None:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    total = settled_total(config, cores or 1)
    shards = busy_shards(config, total)
    restarts = Restarts()
    children: dict[Shard, subprocess.Popen[bytes]] = {}
    subprocess.run([*COMMAND, "compile", str(path)], stdout=subprocess.DEVNULL)  # Once, for all.

    def tend() -> None:
        for shard in list(shards):
            status = children[shard].poll() if shard in children else 0
            if status is not None and restarts.is_due(shard, status):
                children[shard] = start_shard(path, shard, "127.0.0.1")

    def reload() -> None:
        try:
            shards[:] = busy_shards(read_config(path), total)
        except UserError as error:
            log.error("the edit was not taken, and all goes on as before: %s", error)
            return
        for shard, child in list(children.items()):
            child.send_signal(signal.SIGHUP if shard in shards else signal.SIGTERM)

    try:
        supervise(http, lambda: addresses(config, shards), tend, reload)
    finally:
        stop_shards(*children.values())
