"""Tells systemd that the daemon is ready and alive, where it has asked."""

import asyncio
import contextlib
import os
import socket
from collections.abc import Callable


def notify(message: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
            line.setblocking(False)
            line.sendto(message.encode(), "\0" + address[1:] if address[0] == "@" else address)


async def report_to_supervisor(why_unready: Callable[[], str | None]) -> None:
    """It is ready once it serves. A broker that is away is no reason to restart it."""
    pause = min(int(os.environ.get("WATCHDOG_USEC", 10**7)) / 3e6, 2.0)
    notify("READY=1")
    while "NOTIFY_SOCKET" in os.environ:
        notify(f"WATCHDOG=1\nSTATUS={' '.join((why_unready() or 'online').split())}")
        await asyncio.sleep(pause)
