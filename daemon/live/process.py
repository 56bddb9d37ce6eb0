"""Runs a service as the program: compiles, starts the event loop, and listens for signals."""

import asyncio
import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Coroutine
from typing import Any

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
NOTICEABLE = 1.5  # Seconds. Loading cached kernels takes less.

early_hangup = threading.Event()  # A SIGHUP came before the service could take it.


def prepare(compile_kernels: Callable[[], None], say: Callable[[str], None]) -> None:
    """Compiles before connecting, since a cold compile can outlast the broker's keep-alive."""
    from .precompile import with_a_second_core  # It is slow to import, and signals come first.

    notice = threading.Timer(
        NOTICEABLE, say, ["loading; a first start also compiles the estimators"]
    )
    notice.daemon = True
    notice.start()
    with with_a_second_core():
        compile_kernels()
    notice.cancel()
    # The collector need not walk numba's heap again and again.
    gc.freeze()
    sys.setswitchinterval(0.001)  # A review or a scrape must not keep a prediction waiting.


def exit_on_signals() -> None:
    """For the start, when nothing needs closing. The compiler can swallow an exception."""
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: os._exit(0))
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda *_: early_hangup.set())


def stop_with_parent() -> None:
    """Its end closes the standard input, however it comes."""

    def wait() -> None:
        while os.read(0, 1024):
            pass
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait, daemon=True).start()


def run_until_signal(main: Coroutine[Any, Any, None], stop: Callable[[], None]) -> None:
    # paho needs add_reader, which Windows' default loop lacks.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        loop = runner.get_loop()
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(stop))
        runner.run(main)
