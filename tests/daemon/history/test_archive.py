"""The history's file over months, through edits, and when it is in trouble."""

import asyncio
import contextlib
import shutil

import numpy as np
import pytest

from duhamel.adapters.results import Event
from duhamel.daemon.history.archive import DAY, FIGURES, ROWS, SLACK, Archive
from duhamel.daemon.history.trace import Trace
from duhamel.daemon.history.writer import Writer
from duhamel.daemon.storage.history import FILE, Digests, EventQuery, HistoryFile
from duhamel.daemon.storage.history.chunks import Chunk, Series
from duhamel.daemon.storage.history.events import MOST_OF_A_KIND

NAMES = ("time", "y")


@pytest.fixture
def file(tmp_path):
    with contextlib.closing(HistoryFile(tmp_path / FILE)) as file:
        yield file


def fill(file, times, values, kind=ROWS, model="m", at_once=1000):
    archive = Archive(file.chunks)
    lines = np.column_stack([times, values]).astype(float)
    with file.transaction():
        for start in range(0, len(lines), at_once):
            archive.add(model, kind, Trace.of(NAMES, lines[start : start + at_once]))


def whole(file, kind=ROWS, model="m", names=NAMES):
    return Trace.joined(names, Archive(file.chunks).between(model, kind))


def test_three_years_leave_a_bounded_file_with_the_last_rows_whole_and_old_extremes(file):
    times = np.arange(0, 3 * 365 * DAY, 300)
    values = np.random.default_rng(0).normal(size=len(times))
    values[times.searchsorted(times[-1] - 300 * DAY)] = 30
    fill(file, times, values)
    kept = whole(file)
    assert len(kept.lines) <= SLACK * sum(tier.room for tier in ROWS.tiers)
    assert (np.diff(kept.times) > 0).all() and kept.times[0] < times[-1] - 366 * DAY
    assert kept.times[0] > 0
    assert (kept["y"][-2400:] == values[-2400:]).all()
    assert kept.times[kept["y"].argmax()] == pytest.approx(times[-1] - 300 * DAY, abs=7200)
    assert kept["y"].max() == pytest.approx(30, abs=0.01)


def test_a_thinned_figure_ends_on_the_value_that_then_held(file):
    gains = np.r_[np.tile([2.0, 0.5, 1.0], 50), np.full(400, 3.0)]
    fill(file, np.r_[np.arange(150), 30 * DAY + np.arange(400)], gains, FIGURES, at_once=1)
    kept = whole(file, FIGURES)
    early = kept["y"][kept.times < DAY]
    assert len(early) <= 6 and early[-1] == 1.0 and {0.5, 2.0} <= set(early)


def test_a_signal_that_an_edit_adds_has_no_past_and_the_others_keep_theirs(file):
    fill(file, np.arange(3000), np.ones(3000))
    names = ("time", "setpoint", "y")
    later = np.column_stack([3000 + np.arange(1000), np.full((1000, 2), [5, 2])])
    Archive(file.chunks).add("m", ROWS, Trace.of(names, later.astype(float)))
    kept = whole(file, names=names)
    assert set(kept["y"][kept.times < 3000]) == {1} and set(kept["y"][kept.times >= 3000]) == {2}
    assert (np.isnan(kept["setpoint"]) == (kept.times < 3000)).all()


def test_a_removed_model_is_kept_for_90_days_and_a_moved_one_takes_its_past(file, tmp_path):
    file.configure({"m": Digests("a", ""), "other": Digests("b", "")}, 0)
    fill(file, [1, 2], [3, 4])
    file.events.add([Event("m", 1, "fault", "")])
    with contextlib.closing(HistoryFile(tmp_path / "shard.db")) as shard:
        for _ in range(2):
            shard.adopt(tmp_path / FILE, ["m", "new"])
        assert whole(shard)["y"].tolist() == [3, 4] and shard.events.counts(None) == {"fault": 1}
    for day, lines in ((1, 2), (90, 2), (92, 0)):
        file.configure({"other": Digests("b", "")}, day * DAY)
        assert len(whole(file).lines) == lines
    assert file.events.counts(None) == {}


def test_chatter_pushes_out_only_its_own_kind(file):
    file.events.add([Event("m", 0, "model_changed", "gain fell")])
    file.events.add([Event("m", time, "data_gap", "") for time in range(1, 1500)])
    counts = {"data_gap": MOST_OF_A_KIND, "model_changed": 1}
    assert file.events.counts("m") == file.events.counts(None) == counts
    listing = file.events.listing(EventQuery())
    assert [(group.count, group.first) for group in listing.groups] == [(1, 0), (1000, 500)]


def test_what_lasts_gets_its_own_end_or_none(file):
    told = [
        (1, "signal_stale", "u"),  # It returned while the daemon was stopped.
        (2, "signal_stale", "y"),
        (3, "signal_stale", "u"),
        (4, "signal_returned", "u"),
    ]
    file.events.add([Event("m", time, kind, "", {"signal": name}) for time, kind, name in told])
    (group,) = file.events.listing(EventQuery("m", "signal_stale")).groups
    assert [(one.start, one.end) for one in group.events] == [(3, 4), (2, None), (1, None)]


def test_a_signal_that_stays_stale_is_one_event_from_when_it_stopped(file):
    for time in (20, 500):
        file.events.add([Event("m", time, "signal_stale", "", {"signal": "y", "since": 5})])
    file.events.add([Event("m", 900, "signal_returned", "", {"signal": "y"})])
    (group,) = file.events.listing(EventQuery("m", "signal_stale")).groups
    assert [(one.start, one.end) for one in group.events] == [(5, 900)]


def test_a_fault_that_was_open_at_an_edit_does_not_take_the_end_of_the_next(file):
    assert file.configure({"m": Digests("a", "old")}, 0) == []
    assert file.configure({"renamed": Digests("a", "new")}, 2) == ["renamed"]
    kinds = ["fault", "model_edited", "fault", "fault_ended"]
    file.events.add([Event("m", time, kind, "") for time, kind in enumerate(kinds, 1)])
    assert [one.end for one in file.events.news("m", 5)] == [4, None]


def test_a_damaged_chunk_leaves_a_gap_and_blocks_nothing(file):
    file.chunks.add(Series("m", ROWS.name), Chunk(1, -9, -1, 4, NAMES, bytes(40)))
    fill(file, 10 * np.arange(20_000), np.ones(20_000))
    assert whole(file).times[[0, -1]].tolist() == [0, 199_990]


def written_and_read(writer):
    async def both():
        writer.write(lambda past: past.events.add([Event("m", 1, "fault", "")]))
        return await writer.read(lambda past: past.events.counts("m"))

    with contextlib.closing(writer):
        return asyncio.run(both())


def test_a_damaged_file_is_left_alone_and_the_page_goes_on(tmp_path):
    (tmp_path / FILE).write_bytes(b"not a database" * 100)
    writer = Writer(tmp_path)
    assert written_and_read(writer) == {"fault": 1}
    assert "Move that file away" in writer.trouble
    assert (tmp_path / FILE).read_bytes() == b"not a database" * 100


def test_the_last_of_the_disk_is_left_to_the_journal(tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1 << 20))
    writer = Writer(tmp_path)
    assert written_and_read(writer) == {}
    assert "nearly full" in writer.trouble
