"""Keeps one connection's tickets until their messages are saved, and sets the pace of reading."""

from collections.abc import Sequence

from ...adapters.mqtt.link import Incoming, Link
from .backlog import GRACE, Backlog
from .window import Window

COMMIT_INTERVAL = 0.25  # Seconds, unless the broker is waiting.
# Seconds to wait for a message: with nothing else to do, and with a verdict pending.
IDLE_WAIT = 0.1
SHORT_WAIT = 0.02
SHORTEST_PAUSE = 0.001  # The event loop would round a shorter one up to this.


class Acknowledgements:
    """Times are monotonic seconds. `held` counts messages that are received but not yet read."""

    def __init__(self, link: Link, backlog: Backlog) -> None:
        self._wire = link.wire
        self._backlog = backlog
        self._window = Window(COMMIT_INTERVAL)
        self._tickets: list[int] = []

    def owe(self, messages: Sequence[Incoming]) -> None:
        self._tickets += [message.ticket for message in messages if message.ticket]

    def are_due(self, regularly: bool, held: int, now: float) -> bool:
        """Whether to commit now, given whether a commit is `regularly` due."""
        full = bool(self._tickets) and self._window.is_full(len(self._tickets) + held, now)
        if full or self._backlog.wants_check(now):
            return True
        return regularly and not self._window.on_trial

    def send(self, held: int, now: float) -> None:
        """Only after a commit."""
        if self._tickets:
            self._window.empty(len(self._tickets) + held, now)
        self._backlog.acknowledge(self._wire, self._tickets, self._window.size, now)
        self._tickets = []

    def longest_wait(self, held: int) -> float:
        if self._backlog.in_grace:
            return GRACE
        pending = held or self._window.on_trial or self._backlog.doubtful
        return SHORT_WAIT if pending else IDLE_WAIT

    def pause(self, usual: float) -> float:
        """How long messages may gather before the next read."""
        pause = min(usual, self._window.longest_pause)
        return 0 if self._backlog.checking_closely or pause < SHORTEST_PAUSE else pause
