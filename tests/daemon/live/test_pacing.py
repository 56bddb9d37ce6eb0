"""What limits the log and the model messages, on a clock that the test moves."""

from types import SimpleNamespace

import numpy as np
import pytest

from duhamel.daemon import logs
from duhamel.daemon.live import refresh


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1000.0, worked=0.0)
    time = SimpleNamespace(monotonic=lambda: clock.now, thread_time=lambda: clock.worked)
    monkeypatch.setattr(logs, "time", time)
    monkeypatch.setattr(refresh, "time", time)
    return clock


def fleet(clock, rows, work, stall=0.0):
    """An engine whose every report takes `work` seconds of its own, and `stall` of others'."""

    def report(m):
        clock.now, clock.worked = clock.now + work + stall, clock.worked + work
        return SimpleNamespace(model=m, samples=rows[m])

    return SimpleNamespace(names=list(rows), grid=SimpleNamespace(rows=rows), report=report)


def described(refresher):
    return [report.model for report in refresher.some()]


def test_a_subject_is_logged_once_a_minute_and_the_rest_are_summed_up(clock, caplog):
    throttle = logs.Throttle()
    for subject in "aaab":
        throttle.warn(subject, "trouble with %s", subject)
    clock.now += 60
    throttle.warn("a", "again")
    summary = "2 more warnings like those above were not shown"
    assert caplog.messages == ["trouble with a", "trouble with b", summary, "again"]


def test_only_changed_models_are_described_and_only_once_in_an_interval(clock):
    rows = np.array([3, 0, 3])
    refresher = refresh.Refresher(fleet(clock, rows, work=0), 5)
    assert described(refresher) == [0, 2]
    rows[2] += 1
    assert described(refresher) == []
    clock.now += 5
    assert described(refresher) == [2]


def test_describing_takes_a_small_share_of_the_time(clock):
    refresher = refresh.Refresher(fleet(clock, np.ones(3), work=0.01), 5)
    assert described(refresher) == [0]
    clock.now += 0.9 * 0.01 / refresh.BUSY_SHARE
    assert described(refresher) == []
    clock.now += 0.2 * 0.01 / refresh.BUSY_SHARE
    assert described(refresher) == [1]


def test_a_stall_of_the_machine_does_not_silence_the_models(clock):
    refresher = refresh.Refresher(fleet(clock, np.ones(3), work=0.001, stall=10), 5)
    assert described(refresher) == [0]
    clock.now += 1
    assert described(refresher) == [1]
