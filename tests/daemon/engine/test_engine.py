import time

import numpy as np
import pytest
from known_plants import drift, lag, rms, steps

from duhamel.adapters.http.metrics import Traffic, make_registry
from duhamel.adapters.readings import Readings, Step
from duhamel.adapters.results import Block
from duhamel.adapters.stamps import SECOND
from duhamel.daemon.config.types import Input, Model, Output
from duhamel.daemon.engine.engine import Engine
from duhamel.daemon.live.signal_watch import SignalWatch
from duhamel.estimators.options import method_named

RNG = np.random.default_rng(0)
U = steps(RNG, 6000, 80)
Y = 50 + lag(U, 2, 15, 5) + drift(RNG, 6000, 0.1, 40)


def with_lab_samples(estimator, start):
    """Every 30th output arrives 45 rows after its sampling time."""
    model = Model(SECOND, {"u": Input("u")}, {"y": Output("y")}, method_named(estimator))
    engine, blocks = Engine({"column": model}), []
    for row in range(6000):
        readings, now = Readings(), (start + row) * SECOND
        late = [(1, now - 45 * SECOND, Y[row - 45])] if row >= 45 and row % 30 == 15 else []
        for signal, stamp, value in [(0, now, U[row]), *late]:
            readings.signals.append(signal), readings.stamps.append(stamp)
            readings.values.append(value), readings.end_message(now)
        blocks += engine.run([Step(now, readings)])
    return engine, np.concatenate([block.predicted[:, 0] for block in blocks])


def test_auto_learns_from_late_lab_samples_and_publishes_only_trusted_figures():
    engine, predicted = with_lab_samples("auto", start=3_000_000_000)
    known = Y[(np.arange(6000) - 45) // 30 * 30]
    assert rms((predicted - Y[: len(predicted)])[2000:]) < 0.25 * rms((known - Y)[2000:])
    assert sum(next(engine.standings()).refused.values()) <= 1  # The first jump is doubted.
    registry = make_registry(Traffic(), engine.standings)
    labels = {"model": "column", "output": "y", "input": "u"}
    assert registry.get_sample_value("duhamel_gain", labels) == pytest.approx(2, rel=0.05)
    assert registry.get_sample_value("duhamel_slope", labels) is None


def with_results(results):
    """`results` gives, by row, those that arrive in it: the row of the sample, and the value."""
    engine = Engine({"column": Model(SECOND, {"u": Input("u")}, {"y": Output("y")})})
    blocks = []
    for row in range(4500):
        readings, now = Readings(), (3_000_000_000 + row) * SECOND
        late = [(1, now - (row - taken) * SECOND, value) for taken, value in results.get(row, ())]
        for signal, stamp, value in [(0, now, U[row]), *late]:
            readings.signals.append(signal), readings.stamps.append(stamp)
            readings.values.append(value), readings.end_message(now)
        blocks += engine.run([Step(now, readings)])
    kept, origins = engine.record(0, 0)
    outputs = np.full(4500, np.nan)
    outputs[kept.ticks - 3_000_000_000] = kept.samples[0] + origins[0]
    return engine, Block.joined(blocks), outputs


def assert_holds_each_result_once(engine, block, outputs):
    taken = np.arange(0, 1500, 30)
    assert np.flatnonzero(np.isfinite(outputs)).tolist() == taken.tolist()
    assert outputs[taken] == pytest.approx(Y[taken], abs=1e-5)
    assert next(engine.standings()).refused == {}
    blind = slice(1470 + 84 * 30, len(block.times))  # Two weeks on, at six results a day.
    assert np.mean((block.low[blind, 0] < Y[blind]) & (Y[blind] < block.high[blind, 0])) > 0.85
    assert set(block.free_since[blind, 0]) == {3_000_000_000 + 1470}


def test_results_that_come_out_of_order_are_learnt():
    delays = {taken: 40 if taken % 60 else 100 for taken in range(0, 1500, 30)}
    results = {taken + delay: [(taken, Y[taken])] for taken, delay in delays.items()}
    assert_holds_each_result_once(*with_results(results))


@pytest.mark.parametrize("after", [10, 100])
def test_a_corrected_result_replaces_the_first(after):
    results = {}
    for taken in range(0, 1500, 30):
        is_mistaken = taken % 150 == 90
        results[taken + 45] = [(taken, Y[taken] + is_mistaken)]
        if is_mistaken:
            results[taken + 45 + after] = [(taken, Y[taken])]
    assert_holds_each_result_once(*with_results(results))


def test_late_results_in_successive_rows_do_not_replace_each_other():
    _, _, outputs = with_results({taken + 45: [(taken, Y[taken])] for taken in range(100, 200)})
    assert np.isfinite(outputs[100:200]).sum() > 95  # Screening doubts the first moves.


def test_other_estimators_count_them_as_late():
    engine, _ = with_lab_samples("rls", start=0)
    assert next(engine.standings()).refused == {"late": 199}
    assert engine.report(0).outputs["y"].inputs["u"].code == "no_data"


@pytest.mark.parametrize(
    ("lag", "told"), [(lambda t: 3600, 1), (lambda t: 3600 - t / 2, 0), (lambda t: 1, 0)]
)
def test_a_steady_skew_is_told_once_and_a_backlog_is_not(lag, told):
    engine = Engine(
        {"m": Model(SECOND, {"u": Input("u")}, {"y": Output("y")}, method_named("rls"))}
    )
    watch, events = SignalWatch(engine, 10_000 * SECOND), []
    for t in range(400):
        readings, now = Readings(), (10_000 + t) * SECOND
        readings.signals.extend([0, 1]), readings.values.extend([1, 2])
        readings.stamps.extend([now - int(lag(t) * SECOND)] * 2), readings.end_message(now)
        engine.run([Step(now, readings)])
        events += watch.look(now)
    assert [event.kind for event in events] == ["clock_skew"] * told


def watched(value_of_y, seconds=80):
    """An engine and its events, after a row each second. A value of None is not sent."""
    model = Model(SECOND, {"u": Input("u")}, {"y": Output("y")}, method_named("rls"))
    engine = Engine({"m": model})
    start = time.time_ns() - seconds * SECOND
    watch, events = SignalWatch(engine, start), []
    for t in range(seconds):
        readings, now = Readings(), start + t * SECOND
        for signal, value in enumerate([t // 7 % 2, value_of_y(t)]):
            if value is not None:
                readings.signals.append(signal), readings.values.append(value)
                readings.stamps.append(now), readings.end_message(now)
        engine.run([Step(now, readings)])
        events += watch.look(now)
    return engine, [event.kind for event in events]


@pytest.mark.parametrize(("bad", "kind"), [(None, "signal_stale"), (-9999, "signal_unused")])
def test_a_lapse_and_its_end_are_told_once(bad, kind):
    _, kinds = watched(lambda t: bad if 30 <= t < 60 else t % 5)
    assert kinds == [kind, "signal_returned"]


def test_the_gauges_of_a_dead_output_go_away():
    engine, _ = watched(lambda t: t % 5 if t < 60 else None)
    value = make_registry(Traffic(), engine.standings).get_sample_value
    assert value("duhamel_signal_stale", {"model": "m", "signal": "y", "cause": "silent"}) == 1
    assert value("duhamel_channel_trusted", {"model": "m", "output": "y", "input": "u"}) is None


@pytest.mark.parametrize(("state", "known"), [("healthy", None), ("fouled", "fouled")])
def test_a_dead_signal_hides_health_but_no_fault(state, known):
    standing = watched(lambda t: t % 5 if t < 60 else None)[0].standing(0)
    standing.state = state
    assert standing.known_state == known


def test_a_signal_that_really_rests_at_its_full_scale_is_no_trouble():
    engine, kinds = watched(lambda t: min(32_000 + 20 * t, 32_767))
    assert (engine.troubles(), kinds) == ({}, [])
