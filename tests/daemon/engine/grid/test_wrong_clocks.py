"""One signal's clock against the others', and stamps that are no dates."""

import pytest
from grid_bench import DAY, EPOCH, HOUR, SECOND, Bench, U, Y, model, pairs
from msgspec.structs import replace

BOOT = -EPOCH // SECOND  # The bench's time at which stamps are 0.


def outputs(times, lag=0):
    return [(t + lag, t, {Y: t}) for t in times]


def measured(bench):
    return [y for _, _, y, *_ in bench.rows if y is not None]


@pytest.mark.parametrize("ahead", [100, DAY, 3000 * DAY])
@pytest.mark.parametrize("count", [2, 4])
def test_a_set_point_does_not_confirm_its_own_jump(ahead, count):
    times = [*range(20), *range(25, 60)]
    strays = [(19.1 + k / 10, ahead + 20 + k, {U: 9}) for k in range(count)]
    bench = Bench(model(hold=True)).play([(0, 0, {U: 1}), *outputs(times), *strays])
    assert (measured(bench), bench.restarts) == (times, [0])


def test_settings_from_one_device_do_not_confirm_each_other():
    strays = [(19.1 + k / 10, DAY + k, {U: 9, 2: 1}) for k in range(2)]
    times = [*range(20), *range(25, 40)]
    bench = Bench(model(hold=True, enabled=True)).play([*outputs(times), *strays])
    assert (measured(bench), bench.restarts) == (times, [0])


def test_rows_come_back_from_a_jump_that_the_hosts_clock_could_not_refute():
    lag = 100 * DAY
    strays = [(lag + 19.1 + k / 10, DAY + k, {U: 9}) for k in range(2)]
    bench = Bench(model(hold=True)).play([*outputs([*range(20), *range(40, 90)], lag), *strays])
    assert measured(bench)[-30:] == list(range(60, 90))


def test_rows_that_were_saved_far_in_the_future_come_back():
    bench = Bench(model(hold=True)).play(outputs(range(20)))
    bench.play((20 + DAY + k, DAY + k, {U: 9}) for k in range(2)).wait(2 * DAY)
    saved = bench.grid.save(0, "uy")
    saved["signal.lag"][U] = -DAY * SECOND  # As if they had come a day early, and been believed.
    saved["model.waited_until"][:] = saved["model.burst_end"][:] = 0
    bench = Bench(model(hold=True))
    bench.grid.restore(0, "uy", saved)
    assert measured(bench.play(outputs(range(100, 140))))[-20:] == list(range(120, 140))


def test_the_only_regular_signal_may_step_its_clock_forward():
    stepped = [(t, t + HOUR, {Y: t}) for t in range(20, 60)]
    bench = Bench(model(hold=True)).play([*outputs(range(20)), *stepped])
    assert measured(bench)[-25:] == list(range(35, 60))


def test_a_delayed_device_is_used_with_the_wait_that_is_advised():
    inputs = [(t, t, {U: -t}) for t in range(60)]
    bench = Bench(replace(model(), wait=9 * SECOND)).play([*inputs, *outputs(range(60), lag=7)])
    assert (bench.rows, bench.refused()) == ([(t, -t, t) for t in range(60)], {})


def with_uptime(times, speed=1000, up=DAY, arrival=None):
    return [(arrival or t, BOOT + (up + t) * speed, {U: t, Y: -t}) for t in times]


@pytest.mark.parametrize(("speed", "up"), [(1000, 5), (1000, DAY), (1000, 40 * DAY), (10**6, 5)])
def test_an_uptime_is_dated_by_its_arrivals(speed, up):
    bench = Bench().play(with_uptime(range(40), speed, up))
    assert bench.rows[1:] == pairs(range(2, 40))


def test_an_uptime_spaces_a_backlog_and_may_be_sent_again():
    bench = Bench().play(with_uptime(range(20))).play(with_uptime(range(15, 90), arrival=90))
    assert bench.rows[1:] == pairs(range(2, 90))


def test_an_uptime_begins_again_when_its_device_does():
    bench = Bench().play([*with_uptime(range(20)), *with_uptime(range(30, 50), up=-27)])
    assert bench.rows[-20:] == pairs(range(30, 50))


def test_a_device_may_learn_the_date():
    bench = Bench().play(with_uptime(range(20))).live(range(20, 40))
    assert bench.rows[1:] == pairs(range(2, 40))


@pytest.mark.parametrize("speed", [1, 1000])
def test_an_uptime_joins_a_device_that_knows_the_date(speed):
    inputs = [(t + 0.1, BOOT + (DAY + t) * speed, {U: -t}) for t in range(40)]
    bench = Bench().play([*inputs, *outputs(range(40))])
    assert bench.rows[-30:] == [(t, -t, t) for t in range(10, 40)]


@pytest.mark.parametrize("speed", [1, 1000])
def test_a_simulation_that_counts_from_zero_keeps_its_stamps(speed):
    messages = [(t / speed, BOOT + t, {U: t, Y: -t}) for t in range(3000)]
    assert [row[0] - BOOT for row in Bench().play(messages).rows] == list(range(3000))
