"""Estimates the broker's window: how many messages it sends before it waits for acknowledgements.

No broker announces it, and many ignore the one that they are asked for. An acknowledgement needs
a commit, and a commit costs a write to disk. So commits come at a steady interval, and early only
when as many messages are unacknowledged as ever were of late. Behind a large window that takes a
whole interval anyway. Behind a small one it happens the moment that the window is full.

Committing early would hide a window that is larger than it seems. So now and then a trial waits a
little longer, to see whether another message comes.
"""

import math
from collections import deque

# Rounds of acknowledgements. Few, since retained messages and repeats may come past the window.
REMEMBERED = 4
FIRST_TRIAL, RAREST_TRIAL = 1.0, 64.0  # Seconds between trials. Each that fails doubles it.
TRIAL_GAPS = 1.5  # A trial lasts somewhat longer than the longest gap between messages.
SHORTEST_TRIAL = 0.02  # Seconds. A busy host delays a message so long by itself.
PAUSE_SHARE = 0.25  # Of the time in which the window fills. Most of that is left for work.


class Window:
    """Times are monotonic seconds. `interval` is the usual time between commits."""

    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._rounds: deque[int] = deque(maxlen=REMEMBERED)
        self.size = 0  # The most messages that were unacknowledged of late.
        self._emptied_at = -math.inf
        self._fill_time = math.inf
        self._count = 0
        self._counted_at = -math.inf
        self._longest_gap = 0.0  # Between the messages of this round.
        self._next_trial = -math.inf
        self._between_trials = FIRST_TRIAL
        self._trial_ends: float | None = None

    @property
    def on_trial(self) -> bool:
        return self._trial_ends is not None

    @property
    def longest_pause(self) -> float:
        """A longer one between reads would leave the broker waiting."""
        return PAUSE_SHARE * self._fill_time

    def is_full(self, unacknowledged: int, now: float) -> bool:
        if unacknowledged > self._count:
            self._longest_gap = max(self._longest_gap, now - self._counted_at)
            self._count = unacknowledged
            self._counted_at = now
        if not unacknowledged or unacknowledged < self.size:
            return False
        if unacknowledged > self.size:  # It is larger than it seemed, and may be larger still.
            self.size = unacknowledged
            self._next_trial = now
            self._between_trials = FIRST_TRIAL
            self._trial_ends = None
        if self._trial_ends is None:
            if now < self._next_trial or now >= self._emptied_at + self._interval:
                return True
            self._trial_ends = now + max(TRIAL_GAPS * self._longest_gap, SHORTEST_TRIAL)
        return now >= self._trial_ends

    def empty(self, unacknowledged: int, now: float) -> None:
        """Notes a round of acknowledgements, before which so many messages had none."""
        if self.on_trial:
            self._trial_ends = None
            self._next_trial = now + self._between_trials
            self._between_trials = min(2 * self._between_trials, RAREST_TRIAL)
        elapsed = now - self._emptied_at
        was_full = unacknowledged >= self.size
        self._fill_time = elapsed if was_full else max(elapsed, self._fill_time)
        self._emptied_at = self._counted_at = now
        self._count = 0
        self._longest_gap = 0.0
        self._rounds.append(unacknowledged)
        self.size = max(self._rounds)
