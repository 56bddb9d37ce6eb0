"""One probe, on a connection of its own, whose last will returns its bias to zero."""

import asyncio
import contextlib
import dataclasses
import time
import zlib
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from ...adapters.http.metrics import Traffic
from ...adapters.mqtt.broker import Broker
from ...adapters.mqtt.errors import MqttError
from ...adapters.mqtt.limits import HEADER
from ...adapters.mqtt.link import Link
from ...adapters.mqtt.messages import Outgoing, encode, probe_topics
from ...adapters.results import Event, seconds
from ..logs import log
from .guard import Guard

# All in seconds.
VALID_FOR = 3.0  # A controller drops a bias that is older.
HEARTBEAT = 1.0
WATCH = 0.2  # Between looks at the clock, while it runs.
FAREWELL = 2.0
KEEPALIVE = 4
LONGEST_REASON = 300  # Bytes, with room for the name of a signal.

type Conversation = Callable[[Link], Awaitable[None]]


class Host(NamedTuple):
    """What the daemon lends to its probes."""

    broker: Broker
    stay_connected: Callable[[Broker, Outgoing, Conversation], Awaitable[None]]
    traffic: Traffic
    tell: Callable[[Event], None]
    clock: Callable[[], int]  # The plant's.


class Probe:
    def __init__(self, host: Host, model: str, source: str, guard: Guard) -> None:
        self.guard = guard
        self.over = False
        self._host = host
        self._model = model
        self._source = source
        self._topic, self._commands = probe_topics(model, source)
        self._link: Link | None = None
        self._hazard: str | None = None  # Why a zero might not reach the controller.
        self._sent: tuple[float, str | None] | None = None  # The bias, and why it was off.
        self._sent_at = 0.0
        self._running = False
        host.traffic.probing[model, source] = False

    async def run(self) -> None:
        """The session is clean, so no command waits for it at the broker."""
        broker = self._host.broker
        identifier = f"{broker.client_id}-{zlib.crc32(self._topic.encode()):x}"
        broker = dataclasses.replace(broker, client_id=identifier, session=0, keepalive=KEEPALIVE)
        will = Outgoing(self._topic, self._message(0.0, "the daemon has gone", None), retain=True)
        await self._host.stay_connected(broker, will, self._converse)

    def publish(self) -> None:
        """Only zeros are retained, so a controller that connects late never finds an old bias."""
        guard = self.guard
        if self._running and time.monotonic() > self._sent_at + VALID_FOR:
            guard.stop("the daemon stood still, and its bias expired")
        running = guard.reason is None
        if running != self._running:
            self._running = running
            self._tell_change()
        due = running and time.monotonic() >= self._sent_at + HEARTBEAT
        if not self._link or not (due or self._sent != (guard.bias, guard.reason)):
            return
        self._sent = guard.bias, guard.reason
        self._sent_at = time.monotonic()
        message = self._message(guard.bias, guard.reason, time.time())
        if running:
            self._link.send([(self._topic, message)])
        else:
            self._link.outbox.append(Outgoing(self._topic, message, retain=True))
        with contextlib.suppress(MqttError):  # Its own task will notice.
            self._link.flush()

    def _tell_change(self) -> None:
        self._host.traffic.probing[self._model, self._source] = self._running
        kind = "probe_started" if self._running else "probe_stopped"
        news = "has started" if self._running else f"has stopped: {self.guard.reason}"
        message = f"the probe of {self._source} {news}"
        now = seconds(self._host.clock())
        self._host.tell(Event(self._model, now, kind, message, {"input": self._source}))

    async def _converse(self, link: Link) -> None:
        self._hazard = self._hazard_in(link)
        subscribing = asyncio.create_task(self._subscribe(link))
        try:
            while not self.over:
                patience = WATCH if self._running or not self._link else HEARTBEAT
                messages = await link.receive(patience)
                for _, advice in link.take_refusals():
                    self._hazard = f"the broker refused a message on {self._topic}. {advice}"
                self.guard.stop(self._hazard)
                for message in messages:
                    link.acknowledge([message.ticket] if message.ticket else [])
                    if not message.stale and not self.over:  # A retained start is no person's act.
                        self._obey(bytes(message.payload).strip(b'" \r\n').lower())
                self.guard.tick(self._host.clock())
                self.publish()
                link.flush()
                await asyncio.sleep(0)
                if subscribing.done():
                    subscribing.result()
            await link.finish(FAREWELL)
        finally:
            subscribing.cancel()
            self._link = None
            self.guard.stop("its connection was lost")
            self.publish()

    async def _subscribe(self, link: Link) -> None:
        for topic, advice in (await link.subscribe_all([self._commands])).refused:
            log.error("the broker refused %s. %s.", topic, advice)
        self._link = link
        self._sent = None

    def _hazard_in(self, link: Link) -> str | None:
        """QoS 0 is none: a zero is lost only with the connection, and then the will is sent."""
        if not link.limits.retain:
            return "the broker retains no messages, so a controller could miss the last zero"
        longest_zero = self._message(0.0, "x" * LONGEST_REASON, time.time())
        if HEADER + len(self._topic.encode()) + len(longest_zero) > link.largest_packet:
            return "the broker's packets are too small"
        return None

    def _obey(self, command: bytes) -> None:
        self._sent = None  # Each command is answered.
        if command == b"start":
            self.guard.start(self._host.clock(), self._hazard)
        else:  # Whatever else a person sends, stopping is the safe reading.
            self.guard.stop("a person has stopped it")

    def _message(self, bias: float, reason: str | None, now: float | None) -> bytes:
        """A will has no time, and has expired."""
        return encode(
            {
                "model": self._model,
                "input": self._source,
                "time": now,
                "bias": bias,
                "valid_for": VALID_FOR,
                "expires": now + VALID_FOR if now else 0.0,
                "running": not reason,
                "reason": reason,
            }
        )
