"""The live service: MQTT in, the engine, MQTT and HTTP out."""

import asyncio
import contextlib
import dataclasses
import random
import socket
import time
from collections import Counter, deque
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from aiomqtt import MqttError

from ..adapters import payloads, web
from ..adapters.broker import parse_url
from ..adapters.messages import Names, PredictionEncoder, encode, topic_for
from ..adapters.metrics import Traffic, make_registry
from ..adapters.mqtt import Incoming, Link, Outgoing, VersionRefused
from ..adapters.readings import Readings
from ..adapters.results import Block, ModelReport, seconds
from .config import Config
from .engine import Engine
from .identity import instance_name
from .layout import sources
from .logs import Throttle, log
from .refresh import Refresher

TICK = 0.005  # Messages gather this long, since a batch costs little more than one of them.
IDLE_TICK = 0.1
FIRST_RETRY, LONGEST_RETRY = 0.25, 5.0
FAREWELL = 3.0
LONGEST_OUTBOX = 100_000


class Service:
    def __init__(self, config: Config) -> None:
        self._config = config
        instance = config.instance or instance_name(Path(config.state))
        self._status_topic = topic_for("status", instance)
        self._broker = dataclasses.replace(
            parse_url(config.mqtt.url),
            client_id=config.mqtt.client_id or f"duhamel-{instance}",
            keepalive=min(max(round(seconds(config.mqtt.keepalive)), 1), 65_535),
        )
        self._worker = ThreadPoolExecutor(1, "review")
        self.engine = Engine(config.models, self._worker)
        self._decoder = payloads.Decoder(sources(config.models), self._refuse)
        names = [Names(name, list(model.outputs)) for name, model in config.models.items()]
        self._encoder = PredictionEncoder(names, config.publish == "batch")
        self._refresher = Refresher(self.engine, seconds(config.refresh))
        self._traffic = Traffic(refused=Counter(dict.fromkeys(payloads.REASONS, 0)))
        self._outbox: deque[Outgoing] = deque()
        # Apart, so that a flood of bad messages cannot hide an outage.
        self._broker_log, self._message_log = Throttle(), Throttle()
        self._stopping = asyncio.Event()
        self._clock = 0  # Runs only while connected: no row gives up waiting during an outage.
        self.why_unready: str | None = "connecting to the broker"

    def stop(self) -> None:
        self._stopping.set()

    async def run(self, listener: socket.socket) -> None:
        """Serves until `stop`."""
        registry = make_registry(self._traffic, self.engine.standings)
        async with web.serve(listener, registry, lambda: self.why_unready):
            working = asyncio.create_task(self._stay_connected())
            stopping = asyncio.create_task(self._stopping.wait())
            await asyncio.wait([working, stopping], return_when=asyncio.FIRST_COMPLETED)
            stopping.cancel()
            if not self._traffic.connected:
                working.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await working
        self._worker.shutdown(wait=False, cancel_futures=True)

    async def _stay_connected(self) -> None:
        delay = FIRST_RETRY
        while True:
            began = time.monotonic()
            try:
                return await self._connect()
            except MqttError as error:
                self.why_unready = f"no connection to the broker at {self._broker}: {error}"
                self._broker_log.warn(str(error), "%s. Retrying.", self.why_unready)
            finally:
                self._traffic.connected = False
            if self._stopping.is_set():
                return None
            lasted = time.monotonic() - began > 2 * LONGEST_RETRY
            delay = FIRST_RETRY if lasted else min(2 * delay, LONGEST_RETRY)
            await asyncio.sleep(delay * random.uniform(0.5, 1))

    async def _connect(self) -> None:
        version, will = self._config.mqtt.version, self._status(b"offline")
        async with contextlib.AsyncExitStack() as stack:
            try:
                link = Link(self._broker, version != "3.1.1", will, self._outbox)
                await stack.enter_async_context(link)
            except VersionRefused:
                if version != "auto":
                    raise
                link = await stack.enter_async_context(
                    Link(self._broker, False, will, self._outbox)
                )
            self._traffic.connected = True
            self._traffic.connections += 1
            self._refresher.forget()
            await self._converse(link)
            self.why_unready = "stopping"
            self._publish_models(self._refresher.rest(FAREWELL / 2))
            self._outbox.append(will)  # A clean disconnection sends no will.
            await link.finish(FAREWELL)

    async def _converse(self, link: Link) -> None:
        subscribing = asyncio.create_task(self._subscribe(link))
        offset = self._clock - time.monotonic_ns()
        try:
            while not self._stopping.is_set():
                messages = await link.receive(IDLE_TICK)
                self._clock = offset + time.monotonic_ns()
                self._handle(link, messages)
                if subscribing.done():
                    subscribing.result()
                await asyncio.sleep(0 if link.behind else TICK)
        finally:
            subscribing.cancel()

    async def _subscribe(self, link: Link) -> None:
        topics = self._decoder.topics
        if refused := await link.subscribe_all(topics):
            self.why_unready = f"the broker refused {len(refused)} topic(s), such as {refused[0]}"
            log.error("%s. Check its access rules.", self.why_unready)
            return
        self.why_unready = None
        self._outbox.append(self._status(b"online"))
        version = "5" if link.version5 else "3.1.1"
        log.info("online at %s by MQTT %s, on %d topic(s)", self._broker, version, len(topics))

    def _handle(self, link: Link, messages: list[Incoming]) -> None:
        blocks = []
        if messages:
            readings, decode = Readings(), self._decoder.decode
            for topic, payload, retained, arrival, _ in messages:
                decode(topic, payload, retained, arrival, readings)
            self._traffic.messages += len(messages)
            blocks = self.engine.feed(readings, self._clock)
        answered = sum(len(block.models) for block in blocks)
        if self.engine.grid.deadline <= self._clock:
            blocks += self.engine.expire(self._clock)
        for block in blocks:
            self._publish_predictions(link, block)
        for event in self.engine.take_events():
            log.info("%s: %s", event.model, event.message)
            self._send_reliably(topic_for("event", event.model), encode(event))
        link.acknowledge(messages)
        link.flush()
        if answered:
            waited = max(time.time_ns() - messages[0].arrival, 0)
            self._traffic.observe_latency(seconds(waited), answered)
        self._publish_models(self._refresher.some())

    def _publish_predictions(self, link: Link, block: Block) -> None:
        send = self._send_reliably if self._config.mqtt.prediction_qos else link.send
        for topic, payload in self._encoder.messages(block):
            send(topic, payload)

    def _publish_models(self, reports: Iterable[ModelReport]) -> None:
        for report in reports:
            self._send_reliably(topic_for("model", report.model), encode(report), retain=True)

    def _send_reliably(self, topic: str, payload: bytes, retain: bool = False) -> None:
        if len(self._outbox) < LONGEST_OUTBOX:
            self._outbox.append(Outgoing(topic, payload, retain))
        else:
            self._traffic.dropped += 1
            self._broker_log.warn("outbox", "the broker confirms too slowly: dropping messages")

    def _status(self, word: bytes) -> Outgoing:
        return Outgoing(self._status_topic, word, retain=True)

    def _refuse(self, reason: str, topic: str, cause: str) -> None:
        self._traffic.refused[reason] += 1
        self._message_log.warn((reason, topic), "skipped a message on %r: %s", topic, cause)
