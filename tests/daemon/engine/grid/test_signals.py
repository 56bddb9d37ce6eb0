"""Signals that are separate, faster, held, rare or dead."""

import math
import random
import tracemalloc

import pytest
from grid_bench import DAY, ENABLED, Bench, U, Y, model, nanoseconds, pairs, readings_of
from msgspec.structs import replace


@pytest.mark.parametrize(("period", "wait"), [(1, 2), (60, 60)])
def test_a_row_waits_a_bounded_time_from_its_first_reading(period, wait):
    bench = Bench(model(period)).send(0, {U: 1})
    assert bench.grid.deadline == nanoseconds(wait)
    assert bench.wait(wait - 0.01).rows == []
    assert bench.wait(wait).rows == [(0, 1, None)]
    assert bench.send(0, {Y: 2}, at=wait).flush().rows == [(0, 1, None)]
    assert bench.refused() == {"late": 1}


def test_the_last_topic_completes_the_row():
    bench = Bench().send(0, {Y: 2}).send(0, {U: 1}, at=1.9)
    assert (bench.rows, bench.grid.position(0)) == ([(0, 1, 2)], (1, nanoseconds(0)))


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_bad_value_is_unknown_and_is_not_held_over(bad):
    bench = Bench(model(hold=True)).live([0]).send(1, {U: bad, Y: bad}).send(2, {Y: 5})
    assert bench.rows[1:] == [(1, None, None), (2, None, 5)]


@pytest.mark.parametrize("step", [1, 2, 5])
@pytest.mark.parametrize("offset", [0, 4])
def test_a_faster_output_is_averaged_over_the_period_that_ends_at_the_row(step, offset):
    fast = [(t, t, {Y: t}) for t in range(0, 301, step)]
    slow = [(t + offset, t + offset, {U: 1}) for t in range(0, 301, 10)]
    rows = Bench(model(10)).play(fast + slow).rows
    assert rows[5:] == [(t, 1, pytest.approx(t - (10 - step) / 2)) for t in range(50, 301, 10)]


@pytest.mark.parametrize("step", [1, 2, 5])
@pytest.mark.parametrize("offset", [0, 4])
def test_a_faster_input_is_averaged_from_one_measurement_to_the_next(step, offset):
    fast = [(t, t, {U: t}) for t in range(0, 321, step)]
    slow = [(t + offset, t + offset, {Y: t}) for t in range(0, 301, 10)]
    rows = Bench(model(10)).play(fast + slow).rows
    means = [(t, pytest.approx(t + offset + (10 - step) / 2), t) for t in range(50, 301, 10)]
    assert rows[5:] == means


def test_with_feedthrough_all_means_end_at_the_row_and_a_stamp_past_it_completes_them():
    bench = Bench(replace(model(10), feedthrough=True)).live(t + 0.5 for t in range(30))
    assert bench.rows[-1][0] == 20
    assert bench.live([30.5]).rows[-1] == (30, 25, -25)


def test_a_row_of_means_goes_with_the_last_reading_of_its_inputs_period():
    bench = Bench(model(10)).live(range(1005))
    assert bench.rows[-1][0] == 990
    assert bench.live([1005]).rows[-1] == (1000, pytest.approx(1000), -995.5)


def test_a_row_of_means_waits_a_bounded_time_for_the_rest_of_its_inputs():
    bench = Bench(model(10)).live(range(1001))
    assert bench.wait(1015).rows[-1][0] == 990
    assert bench.wait(1016).rows[-1][0] == 1000


def test_bad_values_stay_out_of_an_average():
    values = [math.nan if t % 2 else t for t in range(1006)]
    bench = Bench(model(10)).play((t, t, {U: v, Y: v}) for t, v in enumerate(values))
    assert bench.flush().rows[100] == (1000, pytest.approx(1000, abs=0.1), 996)


def test_a_fault_code_of_a_slow_input_is_not_blurred_into_its_neighbours():
    slow = [(t, t, {U: -9999 if t == 100 else 5}) for t in range(0, 200, 10)]
    rows = Bench(model(10)).play(slow + [(t, t, {Y: t}) for t in range(200)]).rows
    assert [u for _, u, _ in rows[9:13]] == [5, -9999, 5, 5]


def test_held_signals_keep_no_row_waiting():
    bench = Bench(model(hold=True, enabled=True)).send(None, {U: 5, ENABLED: 1}, at=0)
    for t in range(100):
        bench.send(t, {Y: t} | {40: {U: 6}, 70: {ENABLED: 0}}.get(t, {}))
        assert bench.rows[t] == (t, 5 if t < 40 else 6, t, t < 70)


def test_a_held_signal_keeps_no_row_waiting_after_a_flurry():
    flurry = [(t / 10, t / 10, {U: 1}) for t in range(45)]
    bench = Bench(model(hold=True)).play(flurry + [(t, t, {Y: t}) for t in range(6)])
    assert bench.rows[-1] == (5, 1, 5)


def test_a_held_change_between_rows_counts_from_the_next_and_is_not_late():
    changes = [(t, t, {U: t}) for t in (0, 10.3, 20.8, 30.45, 40.9)]
    bench = Bench(model(hold=True)).play(changes + [(t, t, {Y: 0}) for t in range(50)])
    assert [u for _, u, _ in bench.rows] == [
        max(u for u, *_ in changes if u <= t) for t in range(50)
    ]
    assert bench.refused() == {}


def test_a_row_that_was_partly_disabled_is_disabled():
    bench = Bench(model(10, enabled=True)).send(0, {U: 0, Y: 0, ENABLED: 1})
    bench.send(7, {ENABLED: 0}).send(9, {ENABLED: 1}).live([10, 20])
    assert [row[3] for row in bench.rows] == [1, 0, 1]


def test_an_input_that_reports_by_exception_is_found_out_and_held():
    bench = Bench().play((t, t, {Y: t} | ({} if t % 50 else {U: t})) for t in range(200))
    assert bench.rows[3:] == [(t, t // 50 * 50, t) for t in range(3, 200)]


@pytest.mark.parametrize(("hold", "missing"), [(None, [30, 31]), (False, range(30, 45))])
def test_lost_samples_of_a_regular_input_are_not_made_up(hold, missing):
    messages = [(t, t, {Y: -t} | ({} if t in missing else {U: t})) for t in range(50)]
    rows = Bench(model(hold=hold)).play(messages).rows
    assert rows == [(t, None if t in missing else t, -t) for t in range(50)]


@pytest.mark.parametrize("period", [1, 60])
@pytest.mark.parametrize("rare", [range(0, 300, 10), random.Random(0).sample(range(300), 20)])
def test_an_output_measured_now_and_then_is_neither_held_nor_lost(period, rare):
    inputs = [(k * period, k * period, {U: k}) for k in range(300)]
    outputs = [(k * period + 0.5, k * period, {Y: k}) for k in rare]
    bench = Bench(model(period)).play(inputs + outputs).wait(299 * period + 2)
    assert bench.rows == [(k * period, k, k if k in rare else None) for k in range(300)]


def test_a_dead_output_delays_rows_little_and_is_taken_back():
    bench = Bench(model(60)).live([0, 60]).play((t, t, {U: t}) for t in range(120, 601, 60))
    assert bench.wait(602).rows[-1] == (600, 600, None)
    assert bench.send(660, {U: 660}).send(660, {Y: -660}).rows[-1:] == pairs([660])


def test_memory_is_bounded_when_a_signal_dies_and_no_wait_ever_ends():
    grid, rows, sizes = Bench().live([0]).grid, 0, []
    tracemalloc.start()
    for start in range(1, 400_000, 10_000):
        readings = readings_of([(0, start, {U: 1})])
        readings.signals *= 10_000
        readings.values *= 10_000
        readings.stamps.extend(range(nanoseconds(start + 1), nanoseconds(start + 10_000), 10**9))
        readings.ends[0] = 10_000
        rows += sum(len(batch.models) for batch in grid.feed(readings, 0))
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] < 1.05 * sizes[10] < 10e6
    assert rows + sum(len(batch.models) for batch in grid.flush()) == 400_000


def test_one_models_trouble_never_reaches_another():
    pick = random.Random(0).choice
    bench = Bench(model(), model(5, enabled=True))
    for t in range(300):
        bench.send(t + pick([0, 3, 90, DAY, -DAY]), {pick([2, 3, 4]): pick([1, math.nan])}, at=t)
        assert bench.live([t]).rows[t:] == pairs([t])
    assert (bench.flush().restarts, bench.refused(0)) == ([0], {})
    assert bench.refused(1)


def test_an_input_that_was_silent_and_now_comes_after_the_output_is_waited_for_again():
    outputs = [(t, t, {Y: -t}) for t in range(40)]
    inputs = [(t + 0.5, t, {U: t}) for t in [0, 10, 20, *range(30, 40)]]
    assert Bench().play(outputs + inputs).rows[33:] == pairs(range(33, 40))


def test_an_enabled_flag_that_comes_in_every_row_is_waited_for():
    flags = [(t + 0.5, t, {ENABLED: t < 20}) for t in range(30)]
    bench = Bench(model(enabled=True)).play(flags + [(t, t, {U: 0, Y: 0}) for t in range(30)])
    assert [row[3] for row in bench.rows[5:]] == [t < 20 for t in range(5, 30)]
