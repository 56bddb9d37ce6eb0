"""What the commands that look after shards share: the hub, signals, and a round twice a second."""

import asyncio
import contextlib
import signal
from collections.abc import Callable

from ...adapters.web import listen, url_of
from .. import process
from ..logs import log
from ..supervisor import notify, report_to_supervisor
from .hub import Addresses, serve_hub

ROUND = 0.5  # Seconds.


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
