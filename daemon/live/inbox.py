"""Turns a connection's messages into readings, and holds back those that must wait."""

import time
from collections import Counter, deque
from collections.abc import Callable, Mapping

from ...adapters.formats import decoder
from ...adapters.http.metrics import Skipped, Traffic
from ...adapters.mqtt.link import Incoming
from ...adapters.readings import Readings
from ..config.columns import columns, sources
from ..config.types import Config, Model
from ..logs import Throttle
from .backlog import Backlog

MOST_HELD = 64 << 20  # Bytes.


class Inbox:
    def __init__(self, config: Config, traffic: Traffic, backlog: Backlog) -> None:
        # By topic, what takes the payloads that are meant for the daemon and not for a model.
        self.taps: dict[str, Callable[[bytes], None]] = {}
        self._traffic = traffic
        self._log = Throttle()
        self._backlog = backlog
        self.held: deque[Incoming] = deque()  # Received, and not yet read.
        self._held_bytes = 0
        self._config = config
        self._signal_topics = Counter[str]()
        self.readers = decoder.Readers(self._refuse, config.formats)
        self._reconnected = False
        self.last_stamps: dict[str, int] = {}  # By topic, as the engine had them at its start.

    def configure(self, config: Config, models: Mapping[str, Model]) -> None:
        """`models` are the engine's, which may order their signals otherwise."""
        self.readers.set_rules(config.formats)
        self._decoder = decoder.Decoder(sources(models), self.readers, config.zone)
        self._decoder.clock.resume(self.last_stamps)
        self.topics = [*self._decoder.topics, *self.taps]
        heard = ({column.signal.topic for column in columns(model)} for model in models.values())
        self._signal_topics = Counter(topic for topics in heard for topic in topics)
        # The most models that one message feeds.
        self.fan_out = max(self._signal_topics.values())

    def begin(self) -> None:
        """A new connection. The broker sends again what was held."""
        self.held = deque()
        self._held_bytes = 0
        self._reconnected = True

    @property
    def pending(self) -> bool:
        """Whether `read` may give readings with no new message."""
        return self._reconnected or self._decoder.waiting

    def admit(self, messages: list[Incoming], most: int | None) -> list[Incoming]:
        """Lets `most` messages pass, in order. Only what the broker would send again may wait."""
        if most is None:
            return messages
        queued = "queued" if self._backlog.queued else None  # That may end while they wait.
        self.held += (message._replace(stale=message.stale or queued) for message in messages)
        self._held_bytes += sum(len(message.payload) for message in messages)
        if self._held_bytes > MOST_HELD or not all(message.ticket for message in messages):
            most = len(self.held)
        passing = [self.held.popleft() for _ in range(min(most, len(self.held)))]
        self._held_bytes -= sum(len(message.payload) for message in passing)
        return passing

    def read(self, messages: list[Incoming]) -> Readings:
        readings = Readings()
        decode = self._decoder.decode
        if self.taps:
            messages = self._untapped(messages)
        queued = "queued" if self._backlog.queued else None
        if self._reconnected:
            self._reconnected = False
            self._decoder.reconnected(messages[0].arrival if messages else time.time_ns(), readings)
        for topic, payload, stale, arrival, _ in messages:
            decode(topic, payload, stale or queued, arrival, readings)
        if self._decoder.waiting:  # What a reader waits for may be among those that are held.
            self._decoder.release(self.held[0].arrival if self.held else time.time_ns(), readings)
        self._traffic.messages += len(messages)
        if topic := self._decoder.clock.zoneless:
            self._decoder.clock.zoneless = None
            self._log.warn(
                "zone", "times on %r name no zone, so arrival counts. Set `timezone`.", topic
            )
        return readings

    def take_stopped_stamps(self) -> list[int]:
        """The signals whose stamps have lately been found to stand still."""
        signals = self._decoder.stopped_stamps.copy()
        self._decoder.stopped_stamps.clear()
        return signals

    def take_requests(self) -> list[tuple[str, bytes]]:
        """Sparkplug rebirths. They are commands to the plant, so they go out only if asked for."""
        wanted = getattr(self.readers.get("sparkplug"), "rebirths", {})
        requests = list(wanted.items()) if self._config.mqtt.request_rebirth else []
        wanted.clear()
        return requests if self._config.publish != "none" else []

    def _untapped(self, messages: list[Incoming]) -> list[Incoming]:
        for message in messages:
            if tap := self.taps.get(message.topic):
                tap(bytes(message.payload))
        return [message for message in messages if message.topic not in self.taps]

    def _refuse(self, reason: str, topic: str, cause: str) -> None:
        self._traffic.refused[reason] += 1
        if topic in self._signal_topics:
            self._traffic.last_refusals[topic] = Skipped(time.time(), cause)
        self._log.warn((reason, topic), "skipped a message on %r: %s", topic, cause)
