"""Records that a historian stored by exception or by a swinging door, in each form of export."""

import json

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from known_plants import control_loop, drift, lag, steps
from numpy.testing import assert_allclose, assert_array_equal

from duhamel.adapters.stamps import SECOND
from duhamel.adapters.tables.table import Table, Trace
from duhamel.daemon.config.types import Input, Model, Output, Signal
from duhamel.daemon.replay.rebuilding import rebuild
from duhamel.daemon.replay.storage import Export, find_storage

ROWS = np.arange(6000)
LOOP = Model(0, {"u": Input("u")}, {"y": Output("y", setpoint=Signal("sp"))})
DEADBAND = 0.15


def loop(seed, setpoint_moves=1.0):
    rng = np.random.default_rng(seed)
    setpoint = setpoint_moves * steps(rng, len(ROWS), 200)
    load = drift(rng, len(ROWS), 0.2, 60)
    return *control_loop(rng, setpoint, dead_time=8, kc=0.3, load=load), setpoint


def by_exception(x, deadband):
    kept = [0]
    for row in ROWS[1:]:
        if abs(x[row] - x[kept[-1]]) > deadband:
            kept.append(row)
    return np.array(kept)


def by_door(x, deadband):
    """A line is drawn as far as it stays near every value on its way."""
    kept = [0]
    for row in ROWS[2:]:
        line = np.linspace(x[kept[-1]], x[row], row - kept[-1] + 1)
        if np.abs(line - x[kept[-1] : row + 1]).max() > deadband:
            kept.append(row - 1)
    return np.array([*kept, ROWS[-1]])


def points(x, kept):
    return Trace(kept * SECOND, x[kept])


def lines(x, kept):
    return Trace(ROWS * SECOND, np.interp(ROWS, kept, x[kept]).round(6))


def held(x, kept):
    return Trace(ROWS * SECOND, x[kept][np.searchsorted(kept, ROWS, "right") - 1])


def stored(signals, keep, export):
    deadbands = DEADBAND / 3, DEADBAND, 1e-9
    return [export(x, keep(x, size)) for x, size in zip(signals, deadbands, strict=True)]


def rebuilt(traces):
    return rebuild(Table(traces, None, []), LOOP, None)


FORMS = [
    (by_exception, points, Export.POINTS),
    (by_exception, lines, Export.LINES),
    (by_exception, held, Export.HELD),
    (by_door, points, Export.POINTS),
    (by_door, lines, Export.LINES),
]


@pytest.mark.parametrize(("keep", "export", "found"), FORMS)
@settings(max_examples=3, phases=[Phase.generate])
@given(seed=st.integers(0, 1000))
def test_each_signal_is_rebuilt_as_it_was_stored(keep, export, found, seed):
    u, y, setpoint = signals = loop(seed)
    traces = stored(signals, keep, export)
    storage = find_storage(traces[1])
    assert (storage.export, storage.deadband is not None) == (found, keep is by_exception)
    stored_y = storage.points
    assert np.quantile(np.abs(stored_y.values - y[stored_y.stamps // SECOND]), 0.99) < 1e-5
    table, period = rebuilt(traces)
    new_u, new_y, new_setpoint = table.traces
    assert period in (SECOND, 2 * SECOND) and len(table.notes) >= 2
    if period == SECOND:
        assert_array_equal(new_y, traces[1])
        # A stored point that happens to lie on the line between its neighbours cannot be found.
        assert np.quantile(np.abs(new_u.values - u[new_u.stamps // SECOND]), 0.97) < DEADBAND / 2.9
        if export is not lines or keep is by_door:
            assert_allclose(new_setpoint.values, setpoint[new_setpoint.stamps // SECOND], atol=1e-5)


def test_a_line_towards_a_later_step_does_not_act_early():
    rng = np.random.default_rng(0)
    u = steps(rng, len(ROWS), 100)
    y = lag(u, time_constant=20) + 0.02 * rng.normal(size=len(ROWS))
    new_u = rebuilt(stored((u, y, 0 * u), by_exception, lines)).table.traces[0]
    assert_allclose(new_u.values[:-500], u[:-500], atol=DEADBAND / 2.9)


def test_nothing_is_made_up_for_an_outage():
    traces = stored(loop(0), by_exception, points)
    month = 30 * 86_400 * SECOND
    traces = [Trace(stamps + month * (stamps > 3000 * SECOND), x) for stamps, x in traces]
    assert len(rebuilt(traces).table.traces[0].stamps) <= len(ROWS)


def plain_records():
    rng = np.random.default_rng(0)
    u, y, setpoint = loop(0)
    steady = ROWS * SECOND
    uneven = np.cumsum(rng.exponential(SECOND, len(ROWS))).astype(np.int64)
    laboratory = np.sort(rng.choice(ROWS, 80, replace=False))
    smooth = lag(steps(rng, len(ROWS), 300), time_constant=60)
    for stamps, output in (
        (steady, Trace(steady, y)),
        (steady, Trace(steady, y.round())),  # A coarse sensor.
        (steady, Trace(steady, smooth)),
        (steady, Trace(steady, smooth.round(3))),
        (steady, Trace(steady, y[ROWS // 20 * 20])),  # An analyser.
        (steady, points(y.round(), laboratory)),
        (uneven, Trace(uneven, y)),
        (uneven, Trace(uneven, y.round())),
    ):
        yield [Trace(stamps, u), output, Trace(stamps, setpoint)]


@pytest.mark.parametrize("traces", list(plain_records()))
def test_a_record_that_was_not_compressed_is_left_alone(traces):
    table, period = rebuilt(traces)
    assert (period, table.notes) == (None, [])
    assert_array_equal(table.traces[1].values, traces[1].values)


@pytest.mark.parametrize("keep", [by_exception, by_door])
@pytest.mark.parametrize("setpoint_moves", [1, 0])
def test_a_replay_finds_the_plant_and_not_the_controller(duhamel, tmp_path, keep, setpoint_moves):
    traces = stored(loop(0, setpoint_moves), keep, points)
    with (tmp_path / "log.csv").open("w") as file:
        print("tag,time,value", file=file)
        for name, (stamps, values) in zip(("u", "y", "sp"), traces, strict=True):
            for stamp, value in zip(stamps // SECOND, values, strict=True):
                print(name, stamp, value, sep=",", file=file)
    status, said = duhamel("replay", "log.csv", "--inputs=u", "--outputs=y", "--setpoint=sp")
    assert (status, "Only those count as measurements" in said) == (0, True)
    model = json.loads((tmp_path / "log-replay" / "model.json").read_text())
    channel = model["outputs"]["y"]["inputs"]["u"]
    assert channel["gain_trusted"] == bool(setpoint_moves)
    if setpoint_moves:
        assert channel["gain"] == pytest.approx(2, rel=0.1)
        assert channel["dead_time"] + channel["time_constant"] == pytest.approx(28, rel=0.15)
