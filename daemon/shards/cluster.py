"""`duhamel cluster`: each shard is a Dask task, which Dask starts elsewhere if its worker dies.

No sample passes through Dask. A task only minds a child process that speaks to the broker itself.
"""

import contextlib
import logging
import secrets
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ...adapters.errors import Unavailable, UserError
from ..config.types import Config
from .child import FAREWELL, addresses, start_shard, stop_shards
from .sharing import Shard, busy_shards, check_total, settled_total
from .supervising import ROUND, Restarts, supervise

CONNECT_SECONDS = 15


def run_shard(path: Path, shard: Shard, stop_name: str) -> int:
    """On a worker. Returns the child's exit status."""
    import distributed

    worker: Any = distributed.get_worker()
    stop = distributed.Event(stop_name)
    distributed.secede()  # It never ends, so it must not keep a thread from the next shard.
    child = start_shard(path, shard, urlsplit(worker.address).hostname or "", "--shared")
    try:
        while (
            child.poll() is None
            and worker.status.name in ("running", "paused")
            and not stop.wait(ROUND)
        ):
            pass
    finally:
        stop_shards(child)
    return child.wait()


def run_cluster(path: Path, config: Config, scheduler: str, total: int | None) -> None:
    client = _connect(scheduler)
    total = total or settled_total(config, max(len(client.nthreads()), 2))
    check_total(config, total)
    shards = busy_shards(config, total)
    tasks = _Tasks(client, scheduler, path, shards)
    with client:
        try:
            supervise(config.http, lambda: addresses(config, shards), tasks.tend)
        finally:
            tasks.stop()


def _connect(scheduler: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise UserError("this needs Dask. Install duhamel with its extra `cluster`.") from None
    logging.getLogger("distributed").setLevel(logging.ERROR)
    try:
        client: Any = distributed.Client(scheduler, timeout=CONNECT_SECONDS)
        client.wait_for_workers(1, CONNECT_SECONDS)
    except ValueError:
        raise UserError(f"{scheduler!r} is no address. Write it like tcp://HOST:8786.") from None
    except OSError:
        raise Unavailable(f"no Dask scheduler with a worker answers at {scheduler}") from None
    return client


class _Tasks:
    """Keeps one Dask task running for each shard."""

    def __init__(self, client: Any, scheduler: str, path: Path, shards: list[Shard]) -> None:
        import distributed

        self._client = client
        self._scheduler = scheduler
        self._path = path
        self._shards = shards
        self._tasks: dict[Shard, Any] = {}
        self._placed = Counter[str]()  # By worker.
        self._restarts = Restarts()
        self._stop = distributed.Event(f"duhamel-stop-{secrets.token_hex(4)}", client)

    def tend(self) -> None:
        if self._client.status == "closed":
            raise Unavailable(f"the scheduler at {self._scheduler} has gone. Start both again.")
        for shard in self._shards:
            task = self._tasks.get(shard)
            if task and not task.done():
                continue
            outcome = task and (task.result() if task.status == "finished" else task.status)
            if self._restarts.is_due(shard, outcome):
                with contextlib.suppress(OSError):  # The scheduler may be back by the next round.
                    self._start(shard)

    def stop(self) -> None:
        import distributed

        with contextlib.suppress(Exception):  # Without a scheduler, the workers end them.
            self._stop.set()
            distributed.wait(list(self._tasks.values()), FAREWELL)

    def _start(self, shard: Shard) -> None:
        """On the worker that has been given the fewest, if there is any worker now."""
        emptiest = sorted(self._client.nthreads(), key=lambda worker: self._placed[worker])[:1]
        self._placed.update(emptiest)
        self._tasks[shard] = self._client.submit(
            run_shard,
            self._path.resolve(),
            shard,
            self._stop.name,
            pure=False,
            workers=emptiest or None,
            allow_other_workers=bool(emptiest),
        )
