"""The broker's window and its backlog, against a simulated broker on a clock that tests move."""

import json
import random
from collections import deque
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from duhamel.adapters.mqtt.link import Incoming
from duhamel.adapters.mqtt.messages import split_batch
from duhamel.adapters.mqtt.wire import Ping
from duhamel.daemon.live.acknowledgement import COMMIT_INTERVAL, Acknowledgements
from duhamel.daemon.live.backlog import Backlog
from duhamel.daemon.live.service import GATHERING

SECONDS, STEP, WORK = 20, 0.0005, 0.0005  # WORK is what one turn of the service's loop takes.


class Line:
    """A broker and the line to it, with the part of `Wire` that the pacing uses."""

    def __init__(self, published, window, delay, exempt):
        self.now, self.tickets = 0.0, 0
        self._published, self._delay = deque(published), delay
        self._room, self._exempt = window, exempt
        self._outward, self._inward = deque(), deque()

    def ping(self):
        self._outward.append((self.now + self._delay, ping := Ping()))
        return ping

    def acknowledge(self, tickets):
        self._outward += ((self.now + self._delay, ticket) for ticket in tickets)

    def wait(self, seconds, for_news=False):
        end = self.now + seconds
        while self.now < end and not (for_news and self._has_news()):
            self.now += STEP
            self._send()
            while self._outward and self._outward[0][0] <= self.now:
                _, item = self._outward.popleft()
                if isinstance(item, Ping):
                    self._inward.append((self.now + self._delay, item))
                else:
                    self._room += item == 1
                    self._send()

    def read(self):
        messages = []
        while self._has_news():
            _, item = self._inward.popleft()
            if isinstance(item, Ping):
                item.answered_at, item.tickets = self.now, self.tickets
            else:
                messages.append(item)
                self.tickets += 1
        return messages

    def _has_news(self):
        return self._inward and self._inward[0][0] <= self.now

    def _send(self):
        """A message's `arrival` is when it was published. Ticket 2 is outside the window."""
        while self._published and self._published[0] <= self.now and (self._room or self._exempt):
            ticket = 2 if self._exempt else 1
            self._exempt -= ticket == 2
            self._room -= ticket == 1
            message = Incoming("t", b"", None, self._published.popleft(), ticket)
            self._inward.append((self.now + self._delay, message))


def run(published, window, delay=0.0, exempt=0):
    """The service's loop, with nothing in it but the pacing."""
    random.seed(0)
    line, backlog = Line(published, window, delay, exempt), Backlog()
    acknowledgements = Acknowledgements(SimpleNamespace(wire=line), backlog)
    backlog.begin(True, 0)
    outcome = SimpleNamespace(waits=[], writes=0, behind=[], fresh=[])
    commit_due, unsaved = 0.0, False
    while line.now < SECONDS:
        line.wait(acknowledgements.longest_wait(0), for_news=True)
        began, messages = line.now, line.read()
        backlog.note_read(len(messages), began)
        waits = [began - message.arrival for message in messages]
        outcome.waits += waits
        outcome.fresh += [] if backlog.queued else waits
        unsaved |= bool(messages)
        line.wait(WORK)
        acknowledgements.owe(messages)
        backlog.judge(line, False, line.now)
        if acknowledgements.are_due(line.now >= commit_due, 0, line.now):
            outcome.writes += unsaved
            commit_due, unsaved = line.now + COMMIT_INTERVAL, False
            acknowledgements.send(0, line.now)
        if backlog.behind:
            outcome.behind.append(line.now)
        line.wait(began + acknowledgements.pause(GATHERING) - line.now)
    return outcome


def steady(rate):
    return np.arange(0, SECONDS - 1, 1 / rate)


def bursts(size, period):
    return np.repeat(np.arange(0, SECONDS - 1, period), size)


def at_random(rate):
    return np.sort(np.random.default_rng(0).uniform(0, SECONDS - 1, rate * (SECONDS - 1)))


TRAFFIC = {
    "slow": steady(20),
    "steady": steady(500),
    "random": at_random(200),
    "frequent bursts": bursts(30, 0.1),
    "bursts twice a commit": bursts(30, 0.13),
    "rare bursts": bursts(100, 1),
}


@pytest.mark.parametrize("window", [1, 10, 32, 50])
@pytest.mark.parametrize("traffic", TRAFFIC)
def test_any_window_keeps_up_and_is_not_called_behind(traffic, window):
    outcome = run(TRAFFIC[traffic], window)
    assert len(outcome.waits) == len(TRAFFIC[traffic])
    assert np.quantile(outcome.waits, 0.99) < 0.25
    assert not outcome.behind


@pytest.mark.parametrize("traffic", TRAFFIC)
def test_a_large_window_costs_hardly_more_than_the_regular_commits(traffic):
    assert run(TRAFFIC[traffic], 65_535).writes < 1.2 * SECONDS / COMMIT_INTERVAL


def test_retained_messages_outside_the_window_do_not_hide_it():
    outcome = run([0] * 300 + list(steady(500)), 10, exempt=300)
    assert max(outcome.waits[-5000:]) < 0.25


@pytest.mark.parametrize("traffic", ["slow", "steady", "frequent bursts"])
def test_a_slow_line_with_room_is_not_behind_and_its_messages_are_fresh(traffic):
    outcome = run(TRAFFIC[traffic], 65_535, delay=0.35)
    assert not outcome.behind
    assert len(outcome.fresh) > 0.75 * len(outcome.waits)


@pytest.mark.parametrize("window", [1, 10])
def test_a_slow_line_without_room_is_behind_until_the_queue_is_empty(window):
    """The line carries a window in 0.1 s, so these take 10 s."""
    outcome = run([0] * 100 * window, window, delay=0.05)
    emptied = max(outcome.waits)
    assert outcome.behind[0] < 7 and emptied < outcome.behind[-1] < emptied + 2
    assert not outcome.fresh


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text(max_size=30), min_size=1, max_size=30), st.integers(0, 200))
def test_a_split_batch_keeps_every_prediction_in_order_and_within_the_room(names, room):
    predictions = [{"model": name} for name in names]
    parts = split_batch(json.dumps(predictions).encode(), room)
    assert [one for part in parts for one in json.loads(part)] == predictions
    assert all(len(part) <= room or len(json.loads(part)) == 1 for part in parts)
