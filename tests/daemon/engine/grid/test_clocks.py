"""Stamps that stray, jitter, drift, step, repeat or come from a store."""

import random

import pytest
from grid_bench import DAY, ENABLED, HOUR, Bench, U, Y, model, pairs, readings_of


def apart(times, stamp=lambda t: t):
    """u and y on topics of their own."""
    return [(t + s / 10, stamp(t), {s: (t, -t)[s]}) for t in times for s in (U, Y)]


def values(rows):
    return [row[1:] for row in rows]


def test_a_whole_message_is_answered_at_once():
    bench = Bench()
    for t in range(5):
        assert bench.live([t]).rows == pairs(range(t + 1))
    assert bench.restarts == [0]


def test_rows_are_at_whole_multiples_of_the_period():
    assert [row[0] for row in Bench(model(60)).live([67, 127, 187]).rows] == [60, 120, 180]


def test_a_backlog_needs_no_clock_and_loses_nothing_when_it_pauses():
    bench = Bench().play((7 * DAY, t, {U: t, Y: -t}) for t in range(50))
    assert bench.wait(8 * DAY).rows == pairs(range(50))
    bench.play((8 * DAY, t, {U: t, Y: -t}) for t in range(50, 99))
    assert (bench.rows, bench.restarts, bench.refused()) == (pairs(range(99)), [0], {})


@pytest.mark.parametrize(("stray", "reason"), [(DAY, "stray_time"), (-DAY, "late")])
def test_a_stray_stamp_is_refused_alone(stray, reason):
    bench = Bench().live([0]).send(stray, {U: 9, Y: 9}, at=0.5).live(range(1, 9))
    assert (bench.rows, bench.refused()) == (pairs(range(9)), {reason: 2})


def test_a_stray_does_not_confirm_itself():
    bench = Bench().live([0]).play([(0.5, DAY, {U: 9, Y: 9})] * 2).live([1, 2])
    assert (bench.rows, bench.refused()) == (pairs(range(3)), {"repeated": 2, "stray_time": 2})


def test_a_stamp_a_few_rows_ahead_spoils_only_its_own_row():
    bench = Bench().play([*apart(range(12)), (2.5, 8, {U: 99})]).flush()
    assert bench.rows[:8] + bench.rows[9:] == pairs([*range(8), 9, 10, 11])


@pytest.mark.parametrize("stray", [DAY, -DAY])
@pytest.mark.parametrize("first", [{U: 9}, {U: 9, Y: 9}])
def test_the_very_first_stamp_may_be_the_stray(stray, first):
    bench = Bench().send(stray, first, at=-1).play(apart(range(20)))
    assert bench.rows[-18:] == pairs(range(2, 20))


@pytest.mark.parametrize("offset", [0, 0.25, 0.4, 0.5, 0.6, 0.65, 0.75, 0.9])
@pytest.mark.parametrize("jitter", [0, 0.02, 0.2])
def test_jitter_and_a_steady_offset_neither_drop_nor_double(offset, jitter):
    for seed in range(12):
        noise = random.Random(seed).uniform
        bench = Bench().play(apart(range(50), lambda t, n=noise: t + offset + n(-jitter, jitter)))
        assert values(bench.rows) == values(pairs(range(50)))
        assert abs(bench.rows[0][0] - offset) <= 0.75


@pytest.mark.parametrize("rate", [0.998, 1.002])
def test_a_drifting_clock_gains_or_loses_one_row_for_each_period_of_drift(rate):
    noise = random.Random(0).uniform
    stamps = [t * rate + noise(-0.1, 0.1) for t in range(1500)]
    bench = Bench().play((s, s, {U: t, Y: -t}) for t, s in enumerate(stamps)).flush()
    full = [row for row in bench.rows if row[1] is not None]
    assert (len(full), len(bench.rows)) == ((1497, 1497) if rate < 1 else (1500, 1503))
    assert all(u == -y and abs(time - stamps[round(u)]) < 1 for time, u, y in full)


def test_a_rare_output_stays_with_its_message_while_the_clock_drifts():
    messages = [(t, t * 1.002, {U: t} | ({} if t % 10 else {Y: t})) for t in range(1000)]
    rows = Bench().play(messages).flush().rows
    assert [(u, y) for _, u, y in rows if y is not None] == [(t, t) for t in range(0, 1000, 10)]


@pytest.mark.parametrize("seed", range(12))
def test_a_device_may_come_back_at_another_offset(seed):
    noise = random.Random(seed).uniform
    bench = Bench().play(apart(range(30)))
    bench.play(apart(range(200, 250), lambda t: t + 0.5 + noise(-0.2, 0.2)))
    assert values(bench.rows) == values(pairs([*range(30), *range(200, 250)]))


def test_a_clock_stepped_forward_loses_nothing():
    bench = Bench().live(range(20)).live([20], HOUR)
    assert len(bench.wait(20.9).rows) == 20
    assert bench.live(range(21, 40), HOUR).rows == pairs([*range(20), *range(3620, 3640)])
    assert (bench.restarts, bench.refused()) == ([0, 3620], {})


def test_a_clock_stepped_back_is_followed_after_five_waits():
    bench = Bench().live(range(20)).live(range(20, 50), -HOUR)
    assert bench.rows == pairs([*range(20), *range(30 - HOUR, 50 - HOUR)])
    assert (bench.restarts, bench.refused()) == ([0, 30 - HOUR], {"late": 20})


@pytest.mark.parametrize("step", [HOUR, -HOUR])
def test_a_clock_step_on_separate_topics(step):
    bench = Bench().play(apart(range(50), lambda t: t + step * (t >= 20)))
    assert bench.rows[-19:] == [(t + step, t, -t) for t in range(31, 50)]


def test_a_short_gap_gives_rows_with_no_measurement():
    for missing in (1, 4, 60):
        after = range(5 + missing, 10 + missing)
        bench = Bench().live([*range(5), *after])
        empty = [(t, None, None) for t in range(5, 5 + missing)]
        assert (bench.rows, bench.restarts) == (pairs(range(5)) + empty + pairs(after), [0])


@pytest.mark.parametrize("missing", [61, DAY])
def test_a_long_gap_gives_no_rows_and_a_restart(missing):
    times = [*range(5), *range(5 + missing, 10 + missing)]
    bench = Bench().play(apart(times))
    assert (bench.rows, bench.restarts, bench.refused()) == (pairs(times), [0, 5 + missing], {})


def test_a_repeat_changes_nothing():
    bench = Bench().send(0, {U: 0}).send(0, {U: 7}).send(0, {Y: 0}).send(0, {U: 7, Y: 7})
    assert (bench.rows, bench.refused()) == (pairs([0]), {"repeated": 3})


def test_redelivery_is_not_a_clock_stepped_back_even_when_it_happens_again():
    bench = Bench().live(range(500))
    for at in (500, 530, 560):
        bench.play((at, t, {U: t, Y: -t}) for t in range(100, 500))
    assert bench.send(500, {U: 500, Y: -500}, at=561).rows == pairs(range(501))
    assert sum(bench.refused().values()) == 2400


@pytest.mark.parametrize("order", [(U, Y), (Y, U)])
@pytest.mark.parametrize("start", [0, 30])
def test_a_stored_burst_one_topic_after_the_other(order, start):
    bench = Bench().play(apart(range(start)))
    for at, s in zip((630, 635), order, strict=True):
        bench.play((at, t, {s: (t, -t)[s]}) for t in range(start, 630))
    assert (bench.rows, bench.refused()) == (pairs(range(630)), {})


@pytest.mark.parametrize("order", [(U, Y, ENABLED), (Y, ENABLED, U), (ENABLED, U, Y)])
@pytest.mark.parametrize("hold", [True, None])
def test_a_stored_burst_with_held_signals_is_aligned_as_if_live(order, hold):
    history = {U: {0: 1, 100: 2, 400: 3}, Y: {t: t for t in range(630)}, ENABLED: {0: 1, 300: 0}}
    messages = [(t, t, {s: v}) for s in (U, ENABLED, Y) for t, v in history[s].items()]
    stored = [(t if t < 30 else 630 + order.index(*v), t, v) for _, t, v in messages]
    live, burst = (Bench(model(1, hold, True)).play(m).flush() for m in (messages, stored))
    assert burst.rows[350] == (350, 2, 350, 0)
    assert (burst.rows, burst.refused()) == (live.rows, {})


def test_a_rare_signals_stray_is_not_believed_when_its_time_comes():
    bench = Bench(model(hold=True)).live([0]).send(50, {U: 9}, at=0.5)
    bench.play((t, t, {Y: t}) for t in range(1, 60))
    assert (bench.rows[-1], bench.refused()) == ((59, 0, 59), {"stray_time": 1})


def test_a_redelivery_does_not_refute_a_jump():
    bench = Bench().live([0, 1, 100]).send(1, {U: 1, Y: -1}, at=100.5).live([101])
    assert bench.rows == pairs([0, 1, 100, 101])


def test_a_long_backlog_sent_twice_is_used_once():
    bench, backlog = Bench(), readings_of((DAY, t, {U: t, Y: -t}) for t in range(5000))
    bench.collect(bench.grid.feed(backlog, 0)).collect(bench.grid.feed(backlog, 0))
    assert bench.rows == pairs(range(5000))


def test_a_lost_sample_is_not_taken_for_jitter():
    bench = Bench().play((s, s, {U: round(s), Y: -round(s)}) for s in (0.19, 1.81, 3, 4))
    assert bench.wait(9).rows == [*pairs([0]), (1, None, None), *pairs([2, 3, 4])]


def test_two_old_messages_in_a_silence_are_not_a_clock_stepped_back():
    bench = Bench().live(range(50)).play([(51, 20, {U: 9, Y: 9}), (70, 30, {U: 9, Y: 9})])
    assert (bench.flush().rows, bench.refused()) == (pairs(range(50)), {"late": 4})
