"""Runs the probes, each on a connection of its own, whose last will returns its bias to zero."""

import asyncio
import contextlib
import dataclasses
import time
import zlib
from collections.abc import AsyncIterator, Callable, Iterable

from ...adapters.http.metrics import Traffic
from ...adapters.mqtt.broker import Broker
from ...adapters.mqtt.errors import MqttError
from ...adapters.mqtt.limits import HEADER
from ...adapters.mqtt.link import Link
from ...adapters.mqtt.messages import Outgoing, encode, probe_topics
from ...adapters.results import Block, Event, seconds
from ..engine.engine import Engine
from ..live.connection import stay_connected
from ..logs import log
from .guard import Guard

VALID_FOR, HEARTBEAT, WATCH, FAREWELL = 3.0, 1.0, 0.2, 2.0  # Seconds.
KEEPALIVE = 4
LONGEST_REASON = 300  # Bytes, with room for the name of a signal.


class Probes:
    def __init__(
        self,
        broker: Broker,
        traffic: Traffic,
        tell: Callable[[Event], None],
        clock: Callable[[], int],
    ) -> None:
        self.broker, self.traffic, self.tell, self.clock = broker, traffic, tell, clock
        self._by_model: dict[int, list[_Probe]] = {}
        self._engine: Engine | None = None
        self._changed, self._ending = asyncio.Event(), False

    def configure(self, engine: Engine | None) -> None:
        if engine is self._engine:
            return
        self.halt("the configuration has changed")
        self._engine, self._by_model, self.traffic.probing = engine, {}, {}
        for m, model in enumerate(engine.models if engine else ()):
            for source in (name for name, signal in model.inputs.items() if signal.probe):
                assert engine
                guard = Guard(model, source, lambda m=m: engine.channels(m))
                self._by_model.setdefault(m, []).append(
                    _Probe(self, engine.names[m], source, guard)
                )
        self._changed.set()

    def see(self, blocks: Iterable[Block]) -> None:
        for block in blocks if self._by_model else ():
            now, seen = self.clock(), set[_Probe]()
            for r, m in enumerate(block.models.tolist()):
                for probe in self._by_model.get(m, ()):
                    probe.guard.see(int(block.times[r]), block.rows[r])
                    seen.add(probe)
            for probe in seen:
                probe.guard.tick(now)
                probe.publish()

    def halt(self, reason: str) -> None:
        for probe in self._all():
            probe.guard.stop(reason)
            probe.publish()
            probe.over = True

    @contextlib.asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        task = asyncio.create_task(self._serve())
        try:
            yield
        finally:
            self.halt("the daemon has stopped")
            self._ending = True
            self._changed.set()
            await task

    async def _serve(self) -> None:
        """The old connections end before new ones take their client ids."""
        while not self._ending:
            self._changed.clear()
            tasks = [asyncio.create_task(probe.run()) for probe in self._all()]
            await self._changed.wait()
            if tasks:
                await asyncio.wait(tasks, timeout=HEARTBEAT + FAREWELL)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def _all(self) -> list[_Probe]:
        return [probe for probes in self._by_model.values() for probe in probes]


class _Probe:
    def __init__(self, owner: Probes, model: str, source: str, guard: Guard) -> None:
        self.guard, self.over, self._owner, self._labels = guard, False, owner, (model, source)
        self._topic, self._commands = probe_topics(model, source)
        self._link: Link | None = None
        self._hazard: str | None = None  # Why a zero might not reach the controller.
        self._sent, self._sent_at, self._running = None, 0.0, False
        owner.traffic.probing[self._labels] = False

    async def run(self) -> None:
        """The session is clean, so no command waits for it at the broker."""
        identifier = f"{self._owner.broker.client_id}-{zlib.crc32(self._topic.encode()):x}"
        broker = dataclasses.replace(
            self._owner.broker, client_id=identifier, session=0, keepalive=KEEPALIVE
        )
        will = Outgoing(self._topic, self._message(0.0, "the daemon has gone", None), retain=True)
        await stay_connected(broker, will, self._converse, lambda _: None)

    def publish(self) -> None:
        """Only zeros are retained, so a controller that connects late never finds an old bias."""
        guard, link, running = self.guard, self._link, self.guard.reason is None
        if running != self._running:
            self._running = self._owner.traffic.probing[self._labels] = running
            kind, text = (
                ("probe_started", "has started")
                if running
                else ("probe_stopped", f"has stopped: {guard.reason}")
            )
            model, source = self._labels
            self._owner.tell(
                Event(
                    model,
                    seconds(self._owner.clock()),
                    kind,
                    f"the probe of {source} {text}",
                    {"input": source},
                )
            )
        due = running and time.monotonic() >= self._sent_at + HEARTBEAT
        if link and (due or self._sent != (guard.bias, guard.reason)):
            self._sent, self._sent_at = (guard.bias, guard.reason), time.monotonic()
            message = self._message(guard.bias, guard.reason, time.time())
            if running:
                link.send([(self._topic, message)])
            else:
                link.outbox.append(Outgoing(self._topic, message, retain=True))
            with contextlib.suppress(MqttError):  # Its own task will notice.
                link.flush()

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
                self.guard.tick(self._owner.clock())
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
        self._link, self._sent = link, None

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
            self.guard.start(self._owner.clock(), self._hazard)
        else:  # Whatever else a person sends, stopping is the safe reading.
            self.guard.stop("a person has stopped it")

    def _message(self, bias: float, reason: str | None, now: float | None) -> bytes:
        model, source = self._labels
        expiry = {"valid_for": VALID_FOR, "expires": (now or 0) + VALID_FOR * bool(now)}
        return encode(
            {
                "model": model,
                "input": source,
                "time": now,
                "bias": bias,
                **expiry,
                "running": not reason,
                "reason": reason,
            }
        )
