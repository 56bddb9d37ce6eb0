"""`auto` on simulated plants whose answers are known."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from auto_bench import Run, assert_doubted, assert_trusted, noisy
from known_plants import control_loop, drift, lag, rms, steps
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

from duhamel.estimators import Estimator
from duhamel.estimators.signals import prbs


@pytest.fixture(params=[0, 1])
def rng(request):
    return np.random.default_rng(request.param)


@pytest.mark.parametrize("later", [6, 14])
def test_an_idle_input_gets_no_credit_for_the_move_of_another_just_after_its_own(rng, later):
    idle, acting = (np.arange(130) >= [[45], [45 + later]]).astype(float)
    first, second = Run(np.column_stack([idle, acting]), noisy(rng, lag(acting, 2, 8, 2))).channels
    assert not first.gain_trusted
    assert not second.gain_trusted or second.gain == pytest.approx(2, rel=0.1)


def test_intervals_hold_the_truth():
    inside = []
    for rng in map(np.random.default_rng, range(20)):
        u = steps(rng, 2500, 60)
        y = noisy(rng, lag(lag(u, 2, 10, 6), 1, 4) + drift(rng, 2500, 0.2, 40))
        truth = Run(u, lag(lag(u, 2, 10, 6), 1, 4)).channel
        found = vars(Run(u, y).channel)
        keys = "gain", "dead_time", "time_constant"
        inside += [found[f"{key}_low"] <= vars(truth)[key] <= found[f"{key}_high"] for key in keys]
    assert np.mean(inside) >= 0.88


def test_inverse_response_and_its_transfer_function(rng):
    plant = signal.lti([-12, 3], [96, 20, 1])
    u = steps(rng, 3000, 80)
    channel = Run(u, noisy(rng, plant.output(np.r_[[0] * 5, u[:-5]], np.arange(3000.0))[1])).channel
    times = np.arange(len(channel.step_response)) * channel.step_period
    true = np.interp(times - 4.5, *plant.step(T=np.arange(300.0)))
    assert channel.trusted and min(channel.step_response) < -0.05
    assert_allclose(channel.step_response, true, atol=0.05)
    whole = signal.lti(channel.transfer_function.num, channel.transfer_function.den)
    assert_allclose(whole.step(T=times)[1], true, atol=0.1)
    assert channel.transfer_function.exact.delay == pytest.approx(4.5, abs=1)


def test_an_overshoot_is_not_sampled_too_slowly(rng):
    u = steps(rng, 6000, 80)
    assert Run(u, noisy(rng, lag(u, 1, 5, 2) - lag(u, 0.7, 60, 2))).channel.code != "too_slow"


def test_a_level_integrates(rng):
    sp, inflow = steps(rng, 6000, 400), drift(rng, 6000, 0.05, 100)
    u, y = control_loop(rng, sp, gain=0.02, time_constant=None, kc=2, ti=150, inflow=inflow)
    channel = Run(u, y, setpoint=sp).channel
    assert (channel.trusted, channel.integrating) == (True, True)
    assert (channel.gain, channel.time_constant) == (None, None)
    assert (channel.slope, channel.dead_time) == pytest.approx((0.02, 3), rel=0.1)
    assert np.diff(channel.step_response)[-1] / channel.step_period == pytest.approx(0.02, rel=0.1)


def test_correlated_inputs_under_a_drifting_load(rng):
    u = steps(rng, 5000, 60)
    v = 0.7 * u + steps(rng, 5000, 60)
    y = lag(u, 2, 10, 4) + lag(v, -1, 20, 9) + 0.02 * rng.normal(size=5000).cumsum()
    first, second = Run(np.column_stack([u, v]), noisy(rng, y)).channels
    assert_trusted(first, 2, 4, 10)
    assert_trusted(second, -1, 9, 20)


def test_one_input_of_many_matters():
    for rng in map(np.random.default_rng, range(6)):
        inputs = np.column_stack([steps(rng, 3000, 60) for _ in range(12)])
        first, *others = Run(inputs, noisy(rng, lag(inputs[:, 0], 2, 15, 3))).channels
        assert_trusted(first, 2, 3, 15)
        assert "inputs_together" not in [channel.code for channel in others]


def test_a_plant_sampled_far_faster_than_it_moves(rng):
    u = steps(rng, 50_000, 4000)
    run = Run(u, noisy(rng, lag(u, 2, 1500, 300) + drift(rng, 50_000, 0.03, 3000), 0.1))
    assert_trusted(run.channel, 2, 300, 1500)
    assert not run.pool.changes


def test_a_slow_loop_logged_fast_through_a_filter(rng):
    sp = np.repeat([0, 3, -2, 2, -3, 1, -2, 3], 4000)
    load = drift(rng, len(sp), 0.3, 900) + drift(rng, len(sp), 0.1, 4)
    u, y = control_loop(rng, sp, 2, 300, 100, kc=0.5, ti=400, load=load)
    assert_trusted(Run(u, y, setpoint=sp).channel, 2, 100, 300)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("sag", [0, 0.2, 0.35])
def test_a_short_test_of_two_heaters_on_one_supply(seed, sag):
    rng = np.random.default_rng(seed)
    first = np.repeat([0, 80, 0, 50], [15, 185, 180, 220])
    second = np.repeat([0, 60, 100, 10], [110, 170, 240, 80])
    heat = lag(first * (1 - sag * second / 100), 0.5, 140) + lag(second, 0.08, 250)
    channel = Run(np.c_[first, second], noisy(rng, lag(heat, 1, 15), 0.06)).channel
    assert channel.gain_trusted or sag
    assert not channel.gain_trusted or channel.gain == pytest.approx(0.5 * (1 - sag / 10), rel=0.15)


def test_zeros_before_the_first_readings(rng):
    u = steps(rng, 3000, 60)
    u, y = u + 1000, noisy(rng, lag(u, 2, 15, 3)) + 1000
    u[:3] = y[:3] = 0
    assert_trusted(Run(u, y).channel, 2, 3, 15)


@pytest.mark.parametrize("rows", [60, 600])
def test_a_log_that_begins_at_its_only_step_is_told_what_is_missing(rng, rows):
    u = np.full(rows, 5.0)
    channel = Run(u, noisy(rng, lag(u, 2, 20, 4), 0.1)).channel
    assert_doubted(channel, "step_not_logged")
    assert "earlier value" in channel.reason


def test_one_row_before_the_only_step(rng):
    u = np.r_[0, np.ones(400)]
    assert Run(u, noisy(rng, lag(u, 2, 30))).channel.gain == pytest.approx(2, rel=0.03)


@pytest.mark.parametrize("knows_setpoint", [True, False])
def test_closed_loop(rng, knows_setpoint):
    sp = steps(rng, 4000, 200)
    u, y = control_loop(rng, sp, load=drift(rng, 4000, 0.15, 50))
    assert_trusted(Run(u, y, **{"setpoint": sp} if knows_setpoint else {}).channel, 2, 3, 20)


def test_a_smooth_probe_is_not_taken_for_feedback(rng):
    probe = 0.3 * np.sin(np.arange(6000)[:, None] / [7, 23, 61]).sum(axis=1)
    u, y = control_loop(rng, np.zeros(6000), load=drift(rng, 6000, 0.1, 50), probe=probe)
    assert_trusted(Run(u, y).channel, 2, 3, 20)


def test_feedback_alone_gives_no_figures(rng):
    u, y = control_loop(rng, np.zeros(6000), load=drift(rng, 6000, 0.3, 50) + steps(rng, 6000, 900))
    channel = Run(u, y).channel
    assert_doubted(channel, "feedback_only")
    assert channel.gain is None


@pytest.mark.parametrize("late", [1, 3])
def test_an_output_logged_late_does_not_pass_the_controller_off_as_the_plant(rng, late):
    u, y = control_loop(rng, np.zeros(4000), load=drift(rng, 4000, 1, 60))
    channel = Run(u[late:], y[:-late]).channel
    assert (channel.code, channel.gain_trusted, channel.gain) == ("feedback_only", False, None)


def test_feedthrough_suits_open_loop_only(rng):
    sp = steps(rng, 3000, 100)
    channel = Run(sp, noisy(rng, sp + lag(sp, 1, 10)), feedthrough=True).channel
    assert channel.gain_trusted
    assert (channel.step_response[0], channel.gain) == pytest.approx((1, 2), rel=0.05)
    loop = control_loop(rng, sp, load=drift(rng, 3000, 0.1, 50))
    assert not Run(*loop, feedthrough=True).channel.gain_trusted
    assert_doubted(Run(*loop, feedthrough=True, setpoint=sp).channel, "feedthrough_in_loop")


def test_a_sticking_valve_oscillates(rng):
    settings = {"time_constant": 5, "dead_time": 1, "kc": 0.4, "ti": 5, "stiction": 0.5}
    u, y = control_loop(rng, np.full(3000, 0.4), load=drift(rng, 3000, 0.02, 100), **settings)
    channel, spectrum = Run(u, y).channel, np.abs(np.fft.rfft(y - y.mean()))
    assert_doubted(channel, "oscillating")
    assert channel.oscillation_period == pytest.approx(3000 / spectrum.argmax(), rel=0.25)
    assert f"{channel.oscillation_period:.3g} s" in channel.reason


@pytest.mark.parametrize("phase", [0, 3])
def test_a_loop_logged_too_slowly(rng, phase):
    sp, settings = steps(rng, 2000, 40).repeat(10), {"kc": 0.1, "ti": 3, "dead_time": 0}
    u, y = control_loop(rng, sp, time_constant=3, load=drift(rng, 20_000, 0.05, 100), **settings)
    channel = Run(u[phase::10], y[phase::10], setpoint=sp[phase::10]).channel
    assert_doubted(channel, "too_slow")
    assert not channel.gain_trusted or channel.gain == pytest.approx(2, rel=0.1)


def test_the_other_doubts(rng):
    u, wander = steps(rng, 3000, 50), 0.02 * rng.normal(size=3000).cumsum()
    y = noisy(rng, lag(u, 2, 10))
    assert_doubted(Run(u[:6], y[:6]).channel, "warming_up")
    assert_doubted(Run(0 * u, wander).channel, "input_still")
    assert_doubted(Run(u, wander).channel, "no_response")
    assert_doubted(Run(u, 0.05 * y + wander).channel, "little_movement")
    echoes = lag(u) + lag(u, dead_time=40) + lag(u, dead_time=90)
    assert_doubted(Run(u, noisy(rng, echoes)).channel, "poor_fit")
    assert_doubted(Run(u + 9, wander, limits=(0, 5)).channel, "saturated")
    assert_doubted(Run(u * np.nan, y).channel, "no_data")
    for channel in Run(np.column_stack([u, noisy(rng, 2 * u, 0.003)]), y).channels:
        assert_doubted(channel, "inputs_together")
    static = Run(u, noisy(rng, lag(u, 2, 0.2))).channel
    assert (static.code, static.gain_trusted, round(static.gain, 1)) == ("too_slow", True, 2)


def test_keeps_its_model_through_weeks_of_quiet(rng):
    sp = np.r_[steps(rng, 4000, 200), np.zeros(80_000)]
    run = Run(*control_loop(rng, sp, load=drift(rng, len(sp), 0.1, 50)), setpoint=sp)
    assert_trusted(run.channel, 2, 3, 20)
    assert not run.pool.changes
    assert sum(share for _, end, share in run.pool.taught_by(0)[0] if end < 4500) > 0.8


@pytest.mark.parametrize("after", [(1.2, 4, 10), (2, 14, 10)])
def test_a_change_is_announced_once_and_relearnt(rng, after):
    u, later = steps(rng, 16_000, 60), np.arange(16_000) >= 12_000
    y = np.where(later, lag(u, after[0], after[2], after[1]), lag(u, 2, 10, 4))
    run = Run(u, y := noisy(rng, y + drift(rng, 16_000, 0.1, 30)))
    (change,) = run.pool.changes
    assert 12_000 < change.tick < 13_500
    assert change.began == pytest.approx(12_000, abs=200)
    assert_allclose([change.old[:3], change.new[:3]], [(2, 4, 10), after], rtol=0.25)
    assert_trusted(run.channel, *after)
    errors = run.predicted - y
    assert rms(errors[13_500:]) < 1.15 * rms(errors[6000:12_000])


def test_an_input_that_begins_to_act_is_a_change(rng):
    u, later = steps(rng, 12_000, 80), np.arange(12_000) >= 8000
    run = Run(u, noisy(rng, lag(u * later, 2, 15, 3) + drift(rng, 12_000, 0.1, 50)))
    assert [change.tick > 8000 for change in run.pool.changes] == [True]
    assert_trusted(run.channel, 2, 3, 15)


def test_a_slow_fouling_is_announced(rng):
    u = steps(rng, 60_000, 60)
    run = Run(u, noisy(rng, lag(u * np.linspace(2, 1.4, 60_000), 1, 10), 0.05))
    assert [change.new[0] < 0.87 * change.old[0] for change in run.pool.changes] == [True]


def test_load_upsets_are_no_change(rng):
    sp, upsets = steps(rng, 10_000, 250), 2 * steps(rng, 10_000, 2000)
    run = Run(*control_loop(rng, sp, load=drift(rng, 10_000, 0.05, 50), inflow=upsets), setpoint=sp)
    assert not run.pool.changes
    assert_trusted(run.channel, 2, 3, 20)


def test_a_curved_valve_is_no_change(rng):
    u, later = steps(rng, 16_000, 80), np.arange(16_000) >= 12_000
    y = lag(np.exp(0.4 * u / u.std()), 2, 15, 3)
    changes = Run(u, noisy(rng, np.where(later, 2 * y, y))).pool.changes
    assert [change.tick > 12_000 for change in changes] == [True]


def test_ignores_what_is_not_the_plant(rng):
    u, enabled = steps(rng, 4000, 50), np.ones(4000)
    y = noisy(rng, 80 + lag(u, 2, 10, 4))
    y[0], y[[300, 900]], y[1200:1600], y[1800:1805] = 850, 130, y[1199], 0
    enabled[2500:3200], y[2500:3200] = 0, 78 - u[2500:3200]
    run = Run(u, y, enabled=-enabled)
    assert_trusted(run.channel, 2, 4, 10, within=0.03)
    skipped = {reason: count.item() for reason, count in run.pool.skipped().items()}
    assert (skipped["disabled"], skipped["frozen"] > 380, skipped["spike"] >= 7) == (
        700,
        True,
        True,
    )
    assert not run.pool.changes


def test_limits_clip_the_input(rng):
    asked = 1.5 * steps(rng, 3000, 50)
    y = noisy(rng, lag(np.clip(asked, -1, 1), 2, 10))
    assert_trusted(Run(asked, y, limits=(-1, 1)).channel, 2, 0, 10, within=0.03)


@pytest.mark.filterwarnings("error")
def test_a_cycle_made_in_manual_is_a_test(rng):
    u = np.sin(np.arange(3000) / 10) + 0.3 * np.sign(np.sin(np.arange(3000) / 10))
    y = noisy(rng, lag(u, 2, 10, 4))
    assert_doubted(Run(u, y, mode=np.ones(3000)).channel, "oscillating")
    assert_trusted(Run(u, y, mode=np.zeros(3000)).channel, 2, 4, 10)


def test_soft_sensor(rng):
    u, rows = steps(rng, 8000, 80), np.arange(8000)
    y = noisy(rng, lag(u, 2, 15, 5) + drift(rng, 8000, 0.2, 40))
    run = Run(u, np.where(rows % 30 == 0, y, np.nan))
    assert np.isfinite(run.predicted[20:]).all()
    assert rms((run.predicted - y)[1500:]) < 0.4 * rms((y[(rows - 1) // 30 * 30] - y)[1500:])
    assert np.mean(((run.result.low[:, 0] < y) & (y < run.result.high[:, 0]))[1500:]) > 0.9


def test_predicts_through_a_long_outage_of_the_sensor(rng):
    u = steps(rng, 3000, 50)
    y = noisy(rng, lag(u, 2, 10, 4))
    assert rms((Run(u, np.r_[y[:2000], [np.nan] * 1000]).predicted - y)[2000:]) < 0.05


def test_forecasts_and_their_bands():
    errors = []
    for rng in map(np.random.default_rng, range(3)):
        u = steps(rng, 4000, 150)
        y = noisy(rng, lag(u, 2, 30, 10) + drift(rng, 4000, 0.1, 60))
        path, low, high = Estimator(horizon=40).update(u, y).forecasts[1000:-40, 0, :, -1].T
        held, later = u[1000:-40] == u[1040:], y[1040:]
        errors.append(rms((path - later)[held]))
        assert 0.88 < np.mean(((low < later) & (later < high))[held]) < 0.995
    assert rms(errors) < 1.5 * 0.09  # What the load alone leaves.


def test_a_worker_thread_changes_no_number(rng):
    u = steps(rng, 3000, 50)
    y = noisy(rng, lag(u, 2, 10, 4))
    with ThreadPoolExecutor(1) as worker:
        assert_array_equal(Run(u, y, worker=worker).predicted, Run(u, y).predicted)


def test_a_slow_tail_is_not_taken_for_drift(rng):
    u = steps(rng, 8000, 30)
    channel = Run(u, noisy(rng, lag(u, 1, 5) + lag(u, 1, 400))).channel
    assert not channel.gain_trusted or channel.gain == pytest.approx(2, rel=0.15)


def test_a_glitch_of_two_rows_in_the_input(rng):
    u = steps(rng, 3000, 50)
    y = noisy(rng, lag(u, 2, 10, 4))
    u[1000:1002] = 500
    assert_trusted(Run(u, y).channel, 2, 4, 10)


def test_a_square_wave_cannot_vouch_for_a_long_dead_time(rng):
    u = np.sign(np.sin(np.arange(3000) / 10 + 0.05))
    for rows in (600, 1500, 3000):
        channel = Run(u[:rows], noisy(rng, lag(u, 2, 40, 70))[:rows]).channel
        assert not channel.gain_trusted or channel.gain > 0


def test_an_analyser_that_repeats_its_last_result(rng):
    u = steps(rng, 8000, 60)
    assert_trusted(Run(u, noisy(rng, lag(u, 2, 20, 3))[::20].repeat(20)).channel, 2, 3, 20)


def test_a_constant_output_has_no_response_and_no_figures(rng):
    channel = Run(steps(rng, 1000, 20), np.full(1000, 7.0)).channel
    assert (channel.code, channel.gain) == ("no_response", None)


@pytest.mark.parametrize("seed", range(4))
def test_a_probe_is_heeded_soon_after_feedback_alone(seed):
    rng, probe = np.random.default_rng(seed), np.repeat(prbs(), 12)[:1300]
    added = np.r_[np.zeros(1500), 0.3 * probe]
    plant = {"time_constant": 10, "dead_time": 2, "ti": 10, "load": drift(rng, 2800, 0.15, 100)}
    estimator = Estimator()
    estimator.update(*control_loop(rng, 0 * added, probe=added, **plant))
    gain = estimator._pool.describe(0, 1)[0][0].gain  # As published, with no review on request.
    assert gain == pytest.approx(2, rel=0.15)
