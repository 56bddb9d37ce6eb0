"""Lets one process do a job while the others that want its result wait."""

import contextlib
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

PATIENCE = 180  # Seconds. The slowest kernel takes a minute, so a longer turn has hung.
POLL = 0.05  # Seconds. Nothing beside the time that a compile takes.


@contextlib.contextmanager
def turn(lock: Path) -> Iterator[None]:
    """Only to save work: where the file cannot be locked, each process goes ahead."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            _wait_for(stack.enter_context(lock.open("ab")))
        yield


def _wait_for(file: IO[bytes]) -> None:
    """The system lets go of the lock when the file is closed, even by a kill."""
    if sys.platform == "win32":
        return
    import fcntl

    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        except BlockingIOError:
            time.sleep(POLL)
