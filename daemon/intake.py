"""Turns a connection's messages into readings, and keeps account of them until they are saved."""

import time
from collections.abc import Mapping

from ..adapters import payloads
from ..adapters.metrics import Traffic
from ..adapters.mqtt import Incoming
from ..adapters.readings import Readings
from .config import Model
from .layout import sources
from .logs import Throttle

# After an outage the broker sends what it queued. That is over once it answers a ping with few
# messages ahead of the answer, or after this many seconds.
FEW, LONGEST_BACKLOG = 10, 10.0


class Intake:
    def __init__(self, models: Mapping[str, Model], traffic: Traffic) -> None:
        self._traffic, self._log = traffic, Throttle()
        self.tickets: list[int] = []  # To acknowledge.
        self._backlog_until, self._since_answer = 0.0, 0
        self.configure(models)

    def configure(self, models: Mapping[str, Model]) -> None:
        self._decoder = payloads.Decoder(sources(models), self._refuse)
        self.topics = self._decoder.topics

    def begin(self, resumed: bool) -> None:
        self.tickets, self._since_answer = [], FEW
        self._backlog_until = time.monotonic() + LONGEST_BACKLOG if resumed else 0.0

    @property
    def in_backlog(self) -> bool:
        return time.monotonic() < self._backlog_until

    def note_answer(self) -> None:
        if self._since_answer < FEW:
            self._backlog_until = 0.0
        self._since_answer = 0

    def read(self, messages: list[Incoming]) -> Readings:
        readings, decode = Readings(), self._decoder.decode
        queued = "queued" if self.in_backlog else None
        for topic, payload, stale, arrival, _ in messages:
            decode(topic, payload, stale or queued, arrival, readings)
        self.tickets += [message.ticket for message in messages if message.ticket]
        self._traffic.messages += len(messages)
        self._since_answer += len(messages)
        return readings

    def _refuse(self, reason: str, topic: str, cause: str) -> None:
        self._traffic.refused[reason] += 1
        self._log.warn((reason, topic), "skipped a message on %r: %s", topic, cause)
