"""Keeps the broker's subscriptions equal to the configuration's, and notices silent ones."""

import asyncio
import contextlib
import math
import time
from collections.abc import Callable

from ...adapters.mqtt.link import Link
from ..config.columns import every_column
from ..engine.engine import Engine
from ..logs import log
from ..storage.database import Database, StoreError
from ..storage.packing import pack, unpack

PATIENCE = 30.0  # Seconds.
RETRY = 30.0
MOST_NAMED = 10


class Subscriptions:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._wanted: list[str] = []
        self._changed = asyncio.Event()
        self._look_at = math.inf
        self.trouble: str | None = None
        self.shortfall: str | None = None

    def want(self, topics: list[str]) -> None:
        """The topics are saved first, since a session outlives the configuration that made it."""
        if not set(topics) <= (held := self._held()):
            self._note_held({*held, *topics})
        self._wanted = topics
        self._changed.set()

    async def serve(self, link: Link, announce: Callable[[Link], None]) -> None:
        """For as long as the connection lasts."""
        while True:
            self._changed.clear()
            topics = self._wanted
            if unwanted := sorted(self._held() - set(topics)):
                await link.unsubscribe_all(unwanted)
                with contextlib.suppress(StoreError):  # Then it is tried again next time.
                    self._note_held(self._held() - set(unwanted) | set(self._wanted))
            refused, at_qos_0 = await link.subscribe_all(topics)
            self.shortfall = None
            if at_qos_0:
                self.shortfall = (
                    f"the broker grants only QoS 0 on {len(at_qos_0)} topic(s), such as "
                    f"{at_qos_0[0]}: what is published there during a restart or an outage is lost"
                )
            if refused:
                topic, advice = refused[0]
                self.trouble = (
                    f"the broker refused {len(refused)} topic(s), such as {topic}. {advice}"
                )
                log.error("%s.", self.trouble)
            else:
                self.trouble = None
                self._look_at = time.monotonic() + PATIENCE
                announce(link)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), RETRY if refused else None)

    def watch(self, engine: Engine) -> None:
        """A mistyped topic or field, and most access rules, give no error: only silence."""
        if time.monotonic() < self._look_at:
            return
        self._look_at = math.inf
        every = every_column(engine.by_name)
        silent = [every[s] for s in engine.grid.unheard()]
        for model, column in silent[:MOST_NAMED]:
            field = f", field {column.signal.field!r}" if column.signal.field else ""
            missing = f"no value yet for {column.name!r} on {column.signal.topic!r}{field}"
            log.warning("%s: %s. Check the names, and the broker's access rules.", model, missing)
        if len(silent) > MOST_NAMED:
            log.warning("%d more signals have had no value yet", len(silent) - MOST_NAMED)

    def _held(self) -> set[str]:
        return set(unpack(blob, list[str]) if (blob := self._database.fact("topics")) else ())

    def _note_held(self, topics: set[str]) -> None:
        self._database.note("topics", pack(sorted(topics)))
