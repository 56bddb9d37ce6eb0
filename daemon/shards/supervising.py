"""What the commands that look after shards share: the hub, signals, and a round twice a second."""

import asyncio
import contextlib
import signal
import time
from collections.abc import Callable

from ...adapters.errors import Unavailable, UserError
from ...adapters.http.server import listen, url_of
from ..live import process
from ..live.systemd import notify, report_to_supervisor
from ..logs import log
from .hub import Addresses, serve_hub
from .sharing import Shard

ROUND = 0.5  # Seconds.
RESTART_PAUSE = 3.0  # Seconds.
FIRST_START = 60.0  # Seconds. A shard that is refused knows it well within this time.


class Restarts:
    def __init__(self) -> None:
        self._began: float | None = None
        self._last_start: dict[Shard, float] = {}
        self._restarted: set[Shard] = set()

    def is_due(self, shard: Shard, outcome: object) -> bool:
        """For a shard that does not run. Once the fleet is up, none ends the others."""
        now = time.monotonic()
        if self._began is None:
            self._began = now
        if shard in self._last_start:
            if shard not in self._restarted and now < self._began + FIRST_START:
                _pass_on_refusal(shard, outcome)
            if now < self._last_start[shard] + RESTART_PAUSE:
                return False
            log.error("shard %s ended (%s), and starts again", shard, outcome)
            self._restarted.add(shard)
        self._last_start[shard] = now
        return True


def _pass_on_refusal(shard: Shard, outcome: object) -> None:
    """With the shard's own status, which tells a supervisor whether to try again."""
    for refusal in (UserError, Unavailable):
        if outcome == refusal.status:
            raise refusal(f"shard {shard} cannot run: see its own message")


def supervise(
    http: str,
    addresses: Addresses,
    tend: Callable[[], None] = lambda: None,
    reload: Callable[[], None] = lambda: None,
) -> None:
    """Returns at a signal to stop."""
    listener = listen(http)
    stop = asyncio.Event()
    log.info("the fleet is at %s/, and Prometheus finds its shards at /targets", url_of(listener))

    async def main() -> None:
        if hasattr(signal, "SIGHUP"):
            asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, reload)
        async with serve_hub(listener, addresses) as hub:
            reporting = asyncio.create_task(report_to_supervisor(lambda: hub.trouble))
            while not stop.is_set():
                await asyncio.to_thread(tend)
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), ROUND)
            reporting.cancel()
        notify("STOPPING=1")

    process.run_until_signal(main(), stop.set)
