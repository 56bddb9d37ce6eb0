"""Outputs that are sent only once they have moved."""

import numpy as np
import pytest
from grid_bench import SECOND, Bench, U, Y, model
from known_plants import resting_plant, sent_by_exception
from msgspec.structs import replace

from duhamel.daemon.config.types import Output
from duhamel.daemon.engine.grid import CAUSES
from duhamel.daemon.engine.grid.by_exception import LONGEST_REST

END, DEADBAND, HEARTBEAT = 3000, 0.1, 120
INPUT, OUTPUT = resting_plant(END)


def after_some_steps(heartbeat=np.inf, plant=None, polled_input=False):
    input_rows = range(END) if polled_input else sent_by_exception(INPUT, 0)
    inputs = [(t, t, {U: INPUT[t]}) for t in input_rows]
    outputs = [(t, t, {Y: OUTPUT[t]}) for t in sent_by_exception(OUTPUT, DEADBAND, heartbeat)]
    return Bench(plant or model()).play(inputs + outputs)


def causes(bench):
    return [CAUSES[lapse.cause] for lapse in bench.grid.lapses()]


@pytest.mark.parametrize(("heartbeat", "found"), [(np.inf, 0), (HEARTBEAT, HEARTBEAT)])
def test_a_rest_gives_rows_with_held_inputs_and_no_measurement(heartbeat, found):
    bench = after_some_steps(heartbeat).flush()
    ((place, size, beat),) = bench.grid.deadbands(0)
    assert (place, size, beat) == (Y, pytest.approx(DEADBAND, rel=0.3), found * SECOND)
    assert (bench.restarts, bench.refused()) == ([0], {})
    sent = sent_by_exception(OUTPUT, DEADBAND, heartbeat)
    rows = [(t, INPUT[t], OUTPUT[t] if t in sent else None) for t in range(sent[-1] + 1)]
    assert bench.rows[600 : len(rows)] == rows[600:]


def test_a_gateway_may_send_all_its_signals_whenever_one_has_moved():
    sent = sorted({*sent_by_exception(INPUT, 0), *sent_by_exception(OUTPUT, DEADBAND)})
    bench = Bench().play((t, t, {U: INPUT[t], Y: OUTPUT[t]}) for t in sent)
    assert bench.grid.deadbands(0)
    assert max(bench.restarts) < END / 3
    assert all(u in (None, INPUT[t]) for t, u, _ in bench.rows)
    assert np.mean([u is None for _, u, _ in bench.rows]) < 0.02


def test_the_reading_that_ends_a_rest_needs_no_second_to_confirm_it():
    bench = after_some_steps().send(END + 500, {U: 50}).wait(END + 503)
    assert bench.rows[-2:] == [(END + 499, INPUT[-1], None), (END + 500, 50, None)]


def test_a_very_long_rest_gives_only_its_last_rows():
    time = END + 100 * LONGEST_REST
    bench = after_some_steps().send(time, {U: 50}).flush()
    assert bench.restarts == [0, time - LONGEST_REST]
    assert bench.rows[-2:] == [(time - 1, INPUT[-1], None), (time, 50, None)]


@pytest.mark.parametrize("witness", [{"heartbeat": HEARTBEAT}, {"polled_input": True}])
def test_silence_is_an_outage_if_something_should_have_come(witness):
    bench = after_some_steps(**witness).live(range(END + 500, END + 503))
    assert bench.restarts == [0, END + 500]


@pytest.mark.parametrize(
    ("heartbeat", "longest_silence", "expected"),
    [(np.inf, None, []), (HEARTBEAT, None, ["silent"]), (np.inf, 1000 * SECOND, ["silent"])],
)
def test_it_is_stale_only_when_it_owes_a_reading(heartbeat, longest_silence, expected):
    plant = replace(model(), outputs={"y": Output("y", longest_silence=longest_silence)})
    bench = after_some_steps(heartbeat, plant, polled_input=True)
    assert causes(bench.play((t, t, {U: 1}) for t in range(END, END + HEARTBEAT))) == []
    assert causes(bench.play((t, t, {U: 1}) for t in range(END + HEARTBEAT, 3 * END))) == expected


@pytest.mark.parametrize("kind", ["laboratory", "analyser on a ramp", "coarse, with dropouts"])
def test_other_sparse_outputs_are_not_taken_for_it(kind):
    rng = np.random.default_rng(0)
    times, values = {
        "laboratory": (rng.integers(5, 50, 500).cumsum(), rng.normal(size=500)),
        "analyser on a ramp": (10 * np.arange(500), np.arange(500)),
        "coarse, with dropouts": (rng.geometric(0.7, 500).cumsum(), rng.random(500) < 0.3),
    }[kind]
    bench = Bench()
    for t, value in zip(times.tolist(), values.tolist(), strict=True):
        assert not bench.send(t, {U: 0, Y: value}).grid.deadbands(0)


def test_a_gateway_that_is_changed_to_polling_is_found_out():
    bench = after_some_steps().play((t, t, {Y: 70 + t % 2 / 100}) for t in range(END, END + 20))
    assert not bench.grid.deadbands(0)


def test_a_model_may_be_silent_for_some_heartbeats_unless_an_input_is_polled():
    assert after_some_steps(HEARTBEAT).grid.longest_rests()[0] >= 2 * HEARTBEAT * SECOND
    assert after_some_steps(HEARTBEAT, polled_input=True).grid.longest_rests()[0] == 0
