"""Puts the live daemon together, and takes it through its start, its edits and its stop."""

import asyncio
import contextlib
import socket
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ...adapters.formats.decoder import REASONS
from ...adapters.http.metrics import Traffic, make_registry
from ...adapters.http.server import serve
from ...adapters.mqtt.link import Link
from ...estimators.advice import compile_simulation
from ..config.credentials import broker_for
from ..config.types import Config
from ..engine.engine import Engine
from ..history.recorder import Recorder
from ..logs import log
from ..probing.probe import Host
from ..probing.probes import Probes
from ..storage.database import Database
from ..storage.keeper import Keeper
from ..view.live import LiveView
from .backlog import Backlog
from .connection import stay_connected
from .inbox import Inbox
from .outbox import Outbox
from .pipeline import Pipeline
from .saving import Saving, Tenure
from .scada.publishers import Publishers
from .session import BEHIND, FAREWELL, Session, Station
from .sink import Sink, status_message
from .subscriptions import Subscriptions

# Seconds for which messages gather, since a batch costs little more than one of them.
# A prediction may wait this long, and then for its batch and for a review that holds the GIL.
# Together these should stay under 25 ms.
GATHERING = 0.014
GATHERING_FOR_BATCHES = 0.04
SOLE_OWNER = Tenure()


class Service:
    """`clock` is the plant's, by which a probe tells fresh rows from old."""

    def __init__(
        self, config: Config, clock: Callable[[], int] = time.time_ns, tenure: Tenure = SOLE_OWNER
    ) -> None:
        self.config = config
        database = Database(Path(config.state), True, tenure.durable, config.rate)
        self.instance: str = config.instance or database.fact("instance")
        self._broker = broker_for(config, self.instance)
        self._worker = ThreadPoolExecutor(1, "review")
        self._stopping = asyncio.Event()
        self._broker_trouble: str | None = "connecting to the broker"
        self._was_cut_off = False
        self._shortfalls: list[str] = []  # Of the broker, as last told.

        traffic = Traffic(refused=Counter(dict.fromkeys(REASONS, 0)))
        keeper = Keeper(database, self._worker)
        backlog = Backlog()
        inbox = Inbox(config, traffic, backlog)
        outbox = Outbox(config, traffic)
        self._history = Recorder(Path(config.state))
        self.view = LiveView(self._history, traffic, lambda: self.why_unready)
        sink = Sink(self.instance, outbox, keeper, self._history, traffic)
        host = Host(self._broker, stay_connected, traffic, lambda one: sink.events([one]), clock)
        self._probes = Probes(host)
        self._publishers = Publishers(config, self._broker, database, traffic)
        self.station = Station(
            keeper=keeper,
            saving=Saving(keeper, tenure, inbox, outbox, sink, backlog, traffic),
            inbox=inbox,
            outbox=outbox,
            sink=sink,
            backlog=backlog,
            subscriptions=Subscriptions(database),
            traffic=traffic,
            pipeline=lambda: self._pipeline,
            gathering=GATHERING_FOR_BATCHES if config.publish == "batch" else GATHERING,
        )

    @property
    def engine(self) -> Engine:
        return self._pipeline.engine

    @property
    def is_online(self) -> bool:
        """Connected and subscribed."""
        return self._broker_trouble is None

    @property
    def why_unready(self) -> str | None:
        station = self.station
        refusal = station.subscriptions.trouble if station.traffic.connected else None
        behind = BEHIND if station.traffic.behind else None
        return station.saving.trouble or refusal or self._broker_trouble or behind

    def prepare(self) -> None:
        """Recovers the saved state, and compiles."""
        station = self.station
        keeper = station.keeper
        keeper.recover(self.config.publish == "batch")
        station.sink.saved(keeper.unsent)
        with keeper.database.explaining():
            station.saving.restore_readers()
            self.configure(self.config)
        if loss := keeper.loss:
            station.traffic.rows_lost = (loss.details or {})["rows"]
            station.sink.events([loss])
        self.engine.compile()
        compile_simulation()  # For the page. Compiling later would hold up the predictions.

    def configure(self, config: Config) -> None:
        """Changes to its models. After StoreError, all is as it was."""
        station = self.station
        station.sink.saved(station.keeper.configure(config.models, station.outbox.unconfirmed()))
        self._pipeline = Pipeline(config, station.keeper, station.inbox, station.sink, self._probes)
        station.inbox.configure(config, self.engine.by_name)
        self._history.configure(self.engine)
        self.view.configure(self.engine)
        self._probes.configure(self.engine if config.publish != "none" else None)
        station.sink.board = self._publishers.configure(self.engine)
        station.subscriptions.want(station.inbox.topics)
        self.config = config

    def stop(self) -> None:
        self._stopping.set()

    async def run(self, listener: socket.socket) -> None:
        """Serves until `stop`, and then saves."""
        registry = make_registry(self.station.traffic, lambda: self.engine.standings())
        async with (
            serve(listener, registry, lambda: self.why_unready, self.view),
            self._probes.serving(),
            self._publishers.serving(),
            self._history.serving(),
        ):
            await self._work_until_stopped()
        self._worker.shutdown(wait=False, cancel_futures=True)
        self.station.saving.finish()
        self._history.close()

    async def _work_until_stopped(self) -> None:
        will = None if self.config.publish == "none" else status_message(self.instance, b"offline")
        working = asyncio.create_task(
            stay_connected(self._broker, will, self._converse, self._note_outage)
        )
        stopping = asyncio.create_task(self._stopping.wait())
        await asyncio.wait([working, stopping], return_when=asyncio.FIRST_COMPLETED)
        stopping.cancel()
        self._probes.halt("the daemon has stopped")
        await asyncio.wait([working], timeout=2 * FAREWELL if self.station.traffic.connected else 0)
        working.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await working

    async def _converse(self, link: Link) -> None:
        station = self.station
        station.saving.check_tenure()
        station.traffic.connected = True
        station.traffic.connections += 1
        if self._broker.session and not link.wire.resumed and self.engine.grid.rows.any():
            log.warning("the broker had no session for this daemon, so it has queued nothing")
        session = Session(station, link)
        subscribing = asyncio.create_task(station.subscriptions.serve(link, self._announce))
        try:
            while not self._stopping.is_set():
                await session.turn()
                if subscribing.done():
                    subscribing.result()
            self._broker_trouble = "stopping"
            await session.take_leave()
        finally:
            subscribing.cancel()
            station.traffic.connected = False
            session.close()

    def _note_outage(self, reason: str) -> None:
        if self.is_online:
            self._was_cut_off = True
            self.station.sink.remember("broker_lost", reason)
        self._broker_trouble = reason
        self.station.saving.check_tenure()  # A successor's connection ends this one.

    def _announce(self, link: Link) -> None:
        station = self.station
        if self._broker_trouble:
            version = "5" if link.wire.version5 else "3.1.1"
            count = len(station.inbox.topics)
            log.info("online at %s by MQTT %s, on %d topic(s)", self._broker, version, count)
        if self._was_cut_off:
            self._was_cut_off = False
            station.sink.remember("broker_regained", "connected to the broker again")
        self._broker_trouble = None
        station.sink.status(b"online")
        shortfalls = list(link.limits.shortfalls(self._broker.session))
        if station.subscriptions.shortfall:
            shortfalls.append(station.subscriptions.shortfall)
        for shortfall in shortfalls:
            if shortfall not in self._shortfalls:  # Not again at every connection.
                station.sink.tell("broker_limited", shortfall)
        self._shortfalls = shortfalls
