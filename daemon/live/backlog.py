"""Finds out whether messages are waiting at the broker, without trusting any stamp.

A check puts a round of acknowledgements between two pings. If as many messages follow the first
answer at once as were acknowledged, the broker had been holding them back. If the answers are
late, they came behind a queue.
"""

import random
from collections.abc import Sequence
from typing import NamedTuple

from ...adapters.mqtt.wire import Ping, Wire

# All in seconds.
STALL = 2.0  # What waited longer than this, for any reason, is no longer fresh.
CALM_INTERVAL, DOUBTFUL_INTERVAL = 2.0, 0.05  # Between checks.
BEHIND_AFTER = 5.0  # Of waiting messages. A burst that is cleared sooner is no news.

# RabbitMQ answers a ping before it sends what the acknowledgements set free, so a check counts on
# for a moment. But ordinary traffic fills a very small window in that time, so there it does not.
GRACE = 0.001
SMALLEST_GRACED_WINDOW = 8

# A clear second makes up for this many with messages waiting: a stray result changes no verdict.
RECOVERY = 5.0
PRESUMED = 1.0  # Seconds of waiting, where a queue is expected. A few clear checks disprove it.


class _Check(NamedTuple):
    began: float
    acknowledged: int
    grace: float
    tickets: int  # `Wire.tickets` when it began.
    before: Ping
    after: Ping


class Backlog:
    """Times are monotonic seconds."""

    def __init__(self) -> None:
        self.queued = False  # What arrives now may be of any age.
        self.behind = False  # Messages have been waiting for a long time.
        self._check: _Check | None = None
        self._next_check = 0.0
        self._waiting = False  # What the last check found.
        self._pressure = 0.0  # Seconds of waiting messages that are not yet made up for.
        self._looked_at = self._judged_at = self._heard_at = self._checked_at = 0.0

    def begin(self, resumed: bool, now: float) -> None:
        """A new connection. If it has resumed a session, the broker sends what it has queued."""
        self._check = None
        self._looked_at = self._judged_at = now
        self.queued = self._waiting = False
        if resumed:
            self.expect()

    def expect(self) -> None:
        self.queued = self._waiting = True
        self._pressure = max(self._pressure, PRESUMED)
        self._check = None
        self._next_check = 0.0

    def note_read(self, messages: int, now: float) -> None:
        if now > self._looked_at + STALL:
            self.expect()
        self._looked_at = now
        if messages:
            self._heard_at = now

    @property
    def doubtful(self) -> bool:
        return self._waiting or self._pressure > 0

    @property
    def checking_closely(self) -> bool:
        """A routine check may be read late. If it then finds too much, a close one follows."""
        return self._check is not None and self.doubtful

    @property
    def in_grace(self) -> bool:
        return self._check is not None and self._check.after.answered_at is not None

    def wants_check(self, now: float) -> bool:
        """In doubt, a check cannot wait for the next round: rounds crowd into the busy moments."""
        return self.doubtful and not self._check and now >= self._next_check

    def acknowledge(self, wire: Wire, tickets: Sequence[int], window: int, now: float) -> None:
        """Acknowledges them, as a check if one is due. `window` is the broker's, as estimated."""
        news = self.doubtful or self._heard_at > self._checked_at
        if self._check or now < self._next_check or not news:
            wire.acknowledge(tickets)
            return
        grace = GRACE if window >= SMALLEST_GRACED_WINDOW else 0
        before = wire.ping()
        wire.acknowledge(tickets)
        self._check = _Check(now, len(tickets), grace, wire.tickets, before, wire.ping())
        self._checked_at = now

    def judge(self, wire: Wire, holding: bool, now: float) -> None:
        """With `holding`, the daemon itself is making messages wait."""
        if check := self._check:
            self._follow(check, wire.tickets, now)
        if holding:
            self._waiting = True
            self._next_check = min(self._next_check, now + DOUBTFUL_INTERVAL)
        elapsed = min(now - self._judged_at, STALL)  # One stall is not yet falling behind.
        self._judged_at = now
        if not self._waiting:
            self._pressure = max(self._pressure - RECOVERY * elapsed, 0)
        elif holding or now < self._heard_at + STALL:  # A silent broker is another trouble.
            self._pressure = min(self._pressure + elapsed, BEHIND_AFTER)
        if self._pressure >= STALL:
            self.queued = True
        if self._pressure == BEHIND_AFTER:
            self.behind = True
        elif self._pressure == 0:
            self.behind = self.queued = False

    def _follow(self, check: _Check, tickets: int, now: float) -> None:
        answered_at = check.after.answered_at
        late = (answered_at or now) > check.began + STALL
        if late:
            self._waiting = True
        # By the time of the last read, since only that has counted what came meanwhile.
        if answered_at is None or self._looked_at < answered_at + check.grace:
            return
        self._check = None
        if not check.acknowledged and tickets > check.tickets:
            return  # A full window may have been on its way. The next check can tell.
        if not late:
            set_free = (tickets if check.grace else check.after.tickets) - check.before.tickets
            self._waiting = set_free >= max(check.acknowledged, 1)
        interval = DOUBTFUL_INTERVAL if self.doubtful else CALM_INTERVAL
        # At random, so as not to fall into step with the plant's bursts.
        self._next_check = now + interval * random.uniform(0.75, 1.25)
