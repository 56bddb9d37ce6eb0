"""Stamps that stand still, count no date, or pass twice through an hour."""

import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from duhamel.adapters.formats.decoder import Decoder, Readers, Source
from duhamel.adapters.readings import Readings
from duhamel.adapters.stamps import SECOND, Clock

NOW = 1_800_000_000
OSLO = ZoneInfo("Europe/Oslo")
REPEATED_HOUR = int(datetime(2025, 10, 26, tzinfo=UTC).timestamp())  # Its first pass begins.


def dated(messages, stale_from=None):
    """The stamps, in seconds after NOW, that (arrival, stamp, value) messages get."""
    decoder = Decoder([Source(0, "t", "y", None, False, "plain")], Readers(lambda *_: None, {}))
    readings = Readings()
    for at, stamp, value in messages:
        stale = "queued" if stale_from is not None and at >= stale_from else None
        payload = json.dumps({"ts": stamp, "y": value}).encode()
        decoder.decode("t", payload, stale, round((NOW + at) * SECOND), readings)
    return [stamp // SECOND - NOW for stamp in readings.stamps]


@pytest.mark.parametrize("stamp", [NOW, "2027-01-15T08:00:00Z"])
def test_arrival_counts_once_a_stamp_stands_still(stamp):
    assert dated((t, stamp, t) for t in range(9)) == [0, 0, 0, 0, 4, 5, 6, 7, 8]


def test_a_stamp_may_stop_and_go_on():
    stamps = dated((t, NOW - 1 + (9 if 9 < t < 20 else t), t) for t in range(25))
    assert stamps[13:] == [*range(13, 20), *range(19, 24)]


def test_a_queued_message_is_not_dated_by_its_arrival():
    assert dated(((t, NOW, t) for t in range(9)), stale_from=6)[4:] == [4, 5]


def test_repeats_and_stamps_in_whole_seconds_are_left_alone():
    assert dated((t, NOW, 1) for t in range(9)) == [0] * 9
    coarse = dated((100 + t / 10, NOW + t // 10, t) for t in range(90))
    assert coarse == [t // 10 for t in range(90)]


def test_arrival_counts_for_an_uptime_that_can_be_no_date():
    assert dated((t, 5 * 10**9 + 1000 * t, t) for t in range(5)) == list(range(5))


def read(clock, minute, topic="t"):
    """Through its local time, a minute counted from the start of the repeated hour."""
    local = datetime.fromtimestamp(REPEATED_HOUR + 60 * minute, OSLO).replace(tzinfo=None)
    return (clock.read(local.isoformat(), topic) // SECOND - REPEATED_HOUR) // 60


@pytest.mark.parametrize("step", [1, 20, 40])
@pytest.mark.parametrize("start", [-30, 0, 10])
def test_a_backlog_may_begin_in_the_repeated_hour(start, step):
    clock = Clock(OSLO)
    minutes = list(range(start, 200, step))
    assert [read(clock, minute) for minute in minutes] == minutes


@pytest.mark.parametrize("minute", [30, 90])
def test_a_restart_remembers_which_pass_it_was_in(minute):
    clock = Clock(OSLO)
    clock.resume({"t": (REPEATED_HOUR + 60 * minute) * SECOND})
    assert [read(clock, minute - 1), read(clock, minute + 1)] == [minute - 1, minute + 1]


def test_a_rare_signal_goes_by_the_others():
    clock = Clock(OSLO)
    read(clock, -100, "rare")
    for minute in range(80):
        read(clock, minute)
    assert read(clock, 80, "rare") == 80
