"""`duhamel run --all-cores`: a shard for each core of this machine."""

import os
import signal
import subprocess
import time
from pathlib import Path

from ...adapters.errors import UserError
from ..config import Config
from ..config_file import read_config
from ..logs import log
from .child import COMMAND, addresses, start_shard, stop_shards
from .sharing import Shard, busy_shards, settled_total
from .supervising import supervise

RESTART_PAUSE = 3.0  # Seconds.


def run_on_all_cores(path: Path, config: Config, http: str) -> None:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    total = settled_total(config, cores or 1)
    shards, children = (
        busy_shards(config, total),
        dict[Shard, tuple[subprocess.Popen[bytes], float]](),
    )
    subprocess.run([*COMMAND, "compile", str(path)], stdout=subprocess.DEVNULL)  # Once, for all.

    def tend() -> None:
        for shard in list(shards):
            child, began = children.get(shard, (None, -RESTART_PAUSE))
            if child and child.poll() == 2:
                raise UserError(f"shard {shard} cannot run: see its message above")
            if (
                not child or child.returncode is not None
            ) and time.monotonic() > began + RESTART_PAUSE:
                if child:
                    log.error(
                        "shard %s ended with status %d, and starts again", shard, child.returncode
                    )
                children[shard] = start_shard(path, shard, "127.0.0.1"), time.monotonic()

    def reload() -> None:
        try:
            shards[:] = busy_shards(read_config(path), total)
        except UserError as error:
            log.error("the edit was not taken, and all goes on as before: %s", error)
            return
        for shard, (child, _) in list(children.items()):
            child.send_signal(signal.SIGHUP if shard in shards else signal.SIGTERM)

    try:
        supervise(http, lambda: addresses(config, shards), tend, reload)
    finally:
        stop_shards(*(child for child, _ in children.values()))
