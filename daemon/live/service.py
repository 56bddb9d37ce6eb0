"""The live service: MQTT in, the engine, the journal, MQTT and HTTP out."""

import asyncio
import contextlib
import logging
import socket
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ...adapters.formats import decoder
from ...adapters.http import server
from ...adapters.http.metrics import Traffic, make_registry
from ...adapters.mqtt.link import Incoming, Link
from ...adapters.mqtt.messages import Outgoing, encode, event_message, topic_for
from ...adapters.readings import Readings, Step
from ...adapters.results import Event, ModelReport, seconds
from ..config.credentials import broker_for
from ..config.types import Config
from ..engine.engine import Engine
from ..logs import log
from ..probing.probes import Probes
from ..shards.lease import Lease
from ..storage.database import Database
from ..storage.keeper import Keeper
from ..storage.packing import pack, unpack
from ..view.live import LiveView
from .acknowledgement import COMMIT_INTERVAL, Acknowledgements
from .backlog import Backlog
from .connection import stay_connected
from .inbox import Intake
from .outbox import Outlet
from .refresh import Refresher
from .signal_watch import Watch
from .subscriptions import Subscriptions

# Messages gather this long, since a batch costs little more than one of them.
TICK, BATCH_TICK = 0.018, 0.04
SYNC_INTERVAL = 0.7
LOOK_INTERVAL = 0.25
FAREWELL = 3.0
BEHIND = "falling behind: messages keep waiting at the broker"


class Service:
    def __init__(
        self, config: Config, clock: Callable[[], int] = time.time_ns, lease: Lease | None = None
    ) -> None:
        """`clock` is the plant's, by which a probe tells fresh rows from old."""
        self.config = config
        self.lease = lease
        self._database = Database(
            Path(config.state), True, bool(lease and lease.shared), config.rate
        )
        self._instance = config.instance or self._database.fact("instance")
        self._broker = broker_for(config, self._instance)
        self._worker = ThreadPoolExecutor(1, "review")
        self._keeper = Keeper(self._database, self._worker)
        self._traffic = Traffic(refused=Counter(dict.fromkeys(decoder.REASONS, 0)))
        self._backlog = Backlog()
        self._intake = Intake(config, self._traffic, self._backlog)
        self._outlet = Outlet(config, self._traffic)
        self._subscriptions = Subscriptions(self._database)
        self._stopping = asyncio.Event()
        self.view = LiveView(self._traffic, lambda: self.why_unready)
        self._probes = Probes(self._broker, self._traffic, self._tell_event, clock)
        self._commit_due = self._sync_due = self._look_due = 0.0
        self._pause = BATCH_TICK if config.publish == "batch" else TICK
        self._syncing: asyncio.Future[None] | None = None
        self._synced = self._asked = -1  # Journal entries.
        self._broker_trouble: str | None = "connecting to the broker"
        self._disk_trouble: str | None = None
        self._shortfalls: list[str] = []  # Of the broker, as last told.

    @property
    def engine(self) -> Engine:
        assert self._keeper.engine
        return self._keeper.engine

    @property
    def why_unready(self) -> str | None:
        refusal = self._subscriptions.trouble if self._traffic.connected else None
        behind = BEHIND if self._traffic.behind else None
        return self._disk_trouble or refusal or self._broker_trouble or behind

    def prepare(self) -> None:
        """Recovers the saved state, and compiles."""
        self._keeper.recover(self.config.publish == "batch")
        self._outlet.publish(self._keeper.entry, [], self._keeper.unsent)
        with self._database.explaining():
            if memory := self._database.fact("readers"):
                self._intake.readers.restore(unpack(memory, bytes))
            self.configure(self.config)
        if loss := self._keeper.loss:
            self._traffic.rows_lost = (loss.details or {})["rows"]
            log.error("%s", loss.message)
            self.view.history.add_events([loss])
            self._outlet.publish(self._keeper.entry + 1, [], [event_message(loss, self._instance)])
        self.engine.compile()

    def configure(self, config: Config) -> None:
        """Changes to its models. After sqlite3.Error, all is as it was."""
        clearing = self._keeper.configure(config.models, list(self._outlet.unconfirmed()))
        self._outlet.publish(self._keeper.entry, [], clearing)
        self._intake.configure(config, self.engine.by_name)
        self._encoder = self.engine.encoder(config.publish == "batch")
        self._refresher = Refresher(self.engine, seconds(config.refresh), self._worker)
        self.view.configure(self.engine)
        self._watch = Watch(self.engine, time.time_ns())
        self._probes.configure(self.engine if config.publish != "none" else None)
        self._subscriptions.want(self._topics())
        self.config = config

    def stop(self) -> None:
        self._stopping.set()

    async def run(self, listener: socket.socket) -> None:
        """Serves until `stop`, and then saves."""
        registry = make_registry(self._traffic, lambda: self.engine.standings())
        will = None if self.config.publish == "none" else self._status(b"offline")
        async with (
            server.serve(listener, registry, lambda: self.why_unready, self.view),
            self._probes.serving(),
        ):
            working = asyncio.create_task(
                stay_connected(self._broker, will, self._converse, self._note_outage)
            )
            stopping = asyncio.create_task(self._stopping.wait())
            await asyncio.wait([working, stopping], return_when=asyncio.FIRST_COMPLETED)
            stopping.cancel()
            self._probes.halt("the daemon has stopped")
            await asyncio.wait([working], timeout=2 * FAREWELL if self._traffic.connected else 0)
            working.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await working
        self._worker.shutdown(wait=False, cancel_futures=True)
        try:
            self._keeper.save_all(list(self._outlet.unconfirmed()))
        except (sqlite3.Error, OSError) as error:
            log.error("could not save at the stop: %s. The next start uses the journal.", error)
        self._database.close()

    def _topics(self) -> list[str]:
        return self._intake.topics

    def _check_lease(self) -> None:
        """Raises Fenced, which ends the service at once, with nothing more sent or saved."""
        if self.lease:
            self.lease.check()

    def _note_outage(self, reason: str) -> None:
        self._broker_trouble = reason
        with contextlib.suppress(OSError):
            self._check_lease()  # A successor's connection ends this one.

    async def _converse(self, link: Link) -> None:
        with contextlib.suppress(OSError):
            self._check_lease()
        self._traffic.connected, self._asked = True, -1
        self._traffic.connections += 1
        if self._broker.session and not link.wire.resumed and self.engine.grid.rows.any():
            log.warning("the broker had no session for this daemon, so it has queued nothing")
        self._backlog.begin(link.wire.resumed, time.monotonic())
        self._intake.begin()
        self._outlet.resume(link)
        self._refresher.forget()
        self._watch.since = time.time_ns()
        subscribing = asyncio.create_task(self._subscriptions.serve(link, self._announce))
        # The clock runs only while connected: no row gives up waiting during an outage.
        offset = self._keeper.clock - time.monotonic_ns()
        acknowledgements = Acknowledgements(link, self._backlog)
        intake = self._intake
        try:
            while not self._stopping.is_set():
                messages = await link.receive(acknowledgements.longest_wait(len(intake.held)))
                began = time.monotonic()
                self._backlog.note_read(len(messages), began)
                messages = intake.admit(messages, self._outlet.room(intake.fan_out))
                self._handle(link, messages, offset + time.monotonic_ns())
                acknowledgements.owe(messages)
                self._settle(link, acknowledgements)
                if subscribing.done():
                    subscribing.result()
                # A broker may confirm only 20 at a time, so a pause would cap the outbox's rate.
                busy = link.wire.behind or link.outbox or intake.held
                pause = 0 if busy else acknowledgements.pause(self._pause)
                await asyncio.sleep(began + pause - time.monotonic())
            await self._take_leave(link, acknowledgements)
        finally:
            subscribing.cancel()
            self._outlet.watch()
            self._traffic.connected, self._outlet.link = False, None
            self._commit()

    def _announce(self, link: Link) -> None:
        if self._broker_trouble:
            version, count = "5" if link.wire.version5 else "3.1.1", len(self._intake.topics)
            log.info("online at %s by MQTT %s, on %d topic(s)", self._broker, version, count)
        self._broker_trouble = None
        self._outlet.tell([self._status(b"online")])
        self._tell_shortfalls(link)

    def _tell_shortfalls(self, link: Link) -> None:
        """Each once, and not again at every connection."""
        shortfalls = list(link.limits.shortfalls(self._broker.session))
        if self._subscriptions.shortfall:
            shortfalls.append(self._subscriptions.shortfall)
        for shortfall in shortfalls:
            if shortfall not in self._shortfalls:
                self._report(logging.WARNING, "broker_limited", shortfall)
        self._shortfalls = shortfalls

    def _handle(self, link: Link, messages: list[Incoming], clock: int) -> None:
        engine, keeper = self.engine, self._keeper
        # What a row waits for may be among the messages that are held.
        expired = engine.grid.deadline <= clock and not self._intake.held
        readings = self._intake.read(messages) if messages or self._intake.pending else Readings()
        if readings.ends or expired:
            keeper.add(step := Step(clock, readings))
            blocks, events = engine.run([step]), engine.take_events()
            predictions = [m for block in blocks for m in self._encoder.messages(block)]
            self._outlet.publish(keeper.entry + 1, predictions, list(map(event_message, events)))
            link.flush()
            self._probes.see(blocks)
            self.view.history.add_rows(blocks)
            self.view.history.add_events(events)
            for event in events:
                log.info("%s: %s", event.model, event.message)
            if messages and blocks:
                waited = seconds(max(time.time_ns() - messages[0].arrival, 0))
                self._traffic.observe_latency(waited, sum(len(block.models) for block in blocks))
        self._publish_models(self._refresher.some())

    def _settle(self, link: Link, acknowledgements: Acknowledgements) -> None:
        """Commits, acknowledges and syncs when due."""
        keeper, outlet = self._keeper, self._outlet
        now, held = time.monotonic(), len(self._intake.held)
        for entry in link.take_answers():
            keeper.delivered = max(keeper.delivered, entry)
            outlet.confirm(entry)
        self._backlog.judge(link.wire, bool(held) or outlet.crowded, now)
        due = now >= self._commit_due
        if self._may_acknowledge:
            due = acknowledgements.are_due(due, held, now)
        heavy = outlet.heavy and not (link.asking or self._disk_trouble)
        if due or heavy:
            self._commit()
            if self._may_acknowledge:
                acknowledgements.send(held, time.monotonic())
            sync = now >= self._sync_due and (not self._syncing or self._syncing.done())
            if not link.asking and (heavy or (sync and keeper.entry > self._asked)):
                outlet.ask(link, keeper.entry)
                self._asked = keeper.entry
            if sync and keeper.entry > self._synced:
                self._syncing = asyncio.ensure_future(asyncio.to_thread(self._database.sync))
                self._synced, self._sync_due = keeper.entry, now + SYNC_INTERVAL
        if now >= self._look_due:
            self._look_due = now + LOOK_INTERVAL
            self._look_around(link)
        link.flush()

    @property
    def _may_acknowledge(self) -> bool:
        """Otherwise the broker is to hold further messages back."""
        return not (self._disk_trouble or self._outlet.crowded)

    def _look_around(self, link: Link) -> None:
        self._subscriptions.watch(self.engine)
        self._outlet.watch()
        link.send(self._intake.take_requests())
        self._tell_pace()
        for event in self._watch.look(time.time_ns(), self._backlog.behind):
            self._tell_event(event)

    def _tell_pace(self) -> None:
        if self._backlog.behind == self._traffic.behind:
            return
        self._traffic.behind = self._backlog.behind
        if self._traffic.behind:
            consequence = "Predictions are late, and messages are lost if its queue overflows"
            self._report(logging.WARNING, "fell_behind", f"{BEHIND}. {consequence}")
        else:
            self._report(logging.INFO, "caught_up", "caught up with the broker")

    def _tell_event(self, event: Event) -> None:
        log.warning("%s: %s", event.model, event.message)
        self.view.history.add_events([event])
        self._outlet.publish(self._keeper.entry + 1, [], [event_message(event)])

    def _commit(self) -> None:
        self._commit_due = time.monotonic() + COMMIT_INTERVAL
        try:
            if self._syncing and self._syncing.done():
                self._syncing, finished = None, self._syncing
                finished.result()
            if memory := self._intake.readers.save():
                self._keeper.note("readers", pack(memory))
            self._keeper.commit()
            if self._keeper.broken:
                self._commit_due += 10
                self._keeper.save_all(list(self._outlet.unconfirmed()))
            self._check_lease()
        except (sqlite3.Error, OSError) as error:
            if not self._disk_trouble:
                self._disk_trouble = f"cannot save to {self._database.file}: {error}"
                cure = (
                    "What is saved is safe, and messages are left with the broker. Free some space."
                )
                self._report_on_disk("storage_failed", f"{self._disk_trouble}. {cure}")
        else:
            if self._disk_trouble:
                self._disk_trouble = None
                self._backlog.expect()  # The broker queued while nothing was acknowledged.
                self._report_on_disk("storage_recovered", "saving works again")

    def _report_on_disk(self, kind: str, message: str) -> None:
        self._traffic.saving = self._disk_trouble is None
        self._report(logging.ERROR if self._disk_trouble else logging.INFO, kind, message)

    def _report(self, level: int, kind: str, message: str) -> None:
        """An event of the daemon as a whole."""
        log.log(level, "%s", message)
        event = event_message(Event(None, time.time(), kind, message), self._instance)
        self._outlet.publish(self._keeper.entry + 1, [], [event])

    async def _take_leave(self, link: Link, acknowledgements: Acknowledgements) -> None:
        self._broker_trouble = "stopping"
        self._commit()
        if not self._disk_trouble:
            acknowledgements.send(len(self._intake.held), time.monotonic())
        self._publish_models(self._refresher.rest(FAREWELL / 2))
        self._outlet.tell([self._status(b"offline")])  # A clean disconnection sends no will.
        if await link.finish(FAREWELL):
            self._outlet.confirm(self._keeper.entry + 1)

    def _publish_models(self, reports: Iterable[ModelReport]) -> None:
        for report in reports:
            self.view.history.add_report(report)
            self._outlet.tell([Outgoing(topic_for("model", report.model), encode(report), True)])

    def _status(self, word: bytes) -> Outgoing:
        return Outgoing(topic_for("status", self._instance), word, retain=True)
