"""What the commands that look after shards share: the hub, signals, and a round twice a second."""

import asyncio
import contextlib
import signal
import time
from collections import defaultdict
from collections.abc import Callable

from ...adapters.errors import UserError
from ...adapters.web import listen, url_of
from .. import process
from ..logs import log
from ..supervisor import notify, report_to_supervisor
from .hub import Addresses, serve_hub
from .sharing import Shard

ROUND, RESTART_PAUSE, FIRST_START = 0.5, 3.0, 60.0  # Seconds.


class Restarts:
    def __init__(self) -> None:
        self._starts: dict[Shard, list[float]] = defaultdict(list)

    def is_due(self, shard: Shard, outcome: object) -> bool:
        """For a shard that does not run. Status 2 ends all the others only at the first start."""
        starts = self._starts[shard]
        if outcome == 2 and len(starts) == 1 and time.monotonic() < starts[0] + FIRST_START:
            raise UserError(f"shard {shard} cannot run: see its own message")
        if starts and time.monotonic() < starts[-1] + RESTART_PAUSE:
            return False
        if starts:
            log.error("shard %s ended (%s), and starts again", shard, outcome)
        starts[1:] = [time.monotonic()]
        return True


def supervise(
    http: str,
    addresses: Addresses,
    tend: Callable[[], None] = lambda: None,
    reload: Callable[[], None] = lambda: None,
) -> None:
    """Returns at a signal to stop."""
    listener, stop = listen(http), asyncio.Event()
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
