import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from known_plants import record, rms
from numpy.testing import assert_allclose

from duhamel.estimators import Estimator

U, Y = record(600)
SIGNALS = "--inputs", "u", "--outputs", "y", "--estimator", "rls", "--out", "out"


@pytest.fixture
def replay(duhamel):
    def run(time, *options, u=U, y=Y):
        pl.DataFrame({"time": time, "u": u, "y": y}).write_csv("log.csv")
        status, text = duhamel("replay", "log.csv", *(options or SIGNALS))
        assert status == 0, text
        model = json.loads(Path("out/model.json").read_text())
        return pl.read_csv("out/predictions.csv"), model, text

    return run


def test_gives_what_the_library_gives(replay):
    table, model, text = replay(np.arange(600) * 0.5)
    assert table.columns == ["time", "y", "y_predicted", "y_low", "y_high", "y_free_since"]
    assert_allclose(table["time"], np.arange(600) * 0.5)
    assert_allclose(table["y_predicted"], Estimator("rls").update(U, Y).predicted[:, 0])
    channel = model["outputs"]["y"]["inputs"]["u"]
    assert (model["samples"], model["period"]) == (600, 0.5)
    assert (channel["gain"], channel["time_constant"]) == pytest.approx((2, 2.5), rel=0.03)
    assert "600 rows, 0.5 s apart" in text


def test_dates_come_back_as_dates(replay):
    times = np.datetime64("2026-03-02T10:00:00") + np.arange(600) * 60
    table, model, _ = replay(times.astype(str), *SIGNALS, "--timezone", "Europe/Oslo")
    assert table["time"][1] == "2026-03-02T10:01:00+01:00"
    assert model["time"] == 1772445600 - 3600 + 599 * 60


def test_ahead_follows_the_later_inputs_and_no_later_output(replay):
    ahead = replay(np.arange(600), *SIGNALS, "--horizon", 10)[0]["y_ahead"].to_numpy()
    assert rms((ahead - Y)[200:]) < 0.03
    shifted = replay(np.arange(600), *SIGNALS, "--horizon", 10, y=Y + (np.arange(600) >= 400))
    assert_allclose(shifted[0]["y_ahead"][:410], ahead[:410])
    assert shifted[0]["y_ahead"][410] != ahead[410]


def test_a_short_gap_gives_empty_rows_and_a_long_one_gives_none(replay):
    table, *_ = replay(np.arange(600) + np.repeat([0, 3, 86_400], 200))
    assert len(table) == 603
    assert table["y"].null_count() == 3


def test_takes_its_model_from_a_configuration(replay):
    Path("plant.yaml").write_text(
        "mqtt: {url: 'mqtt://127.0.0.1'}\nmodels: {oven: {period: 1s, estimator: rls,\n"
        "  inputs: {gas: {topic: t, field: u}}, outputs: {temp: {topic: t, field: y}}}}"
    )
    table, model, _ = replay(np.arange(600), "--config", "plant.yaml", "--out", "out")
    assert model["model"] == "oven"
    assert_allclose(table["temp_predicted"], replay(np.arange(600))[0]["y_predicted"])


def test_signals_that_share_a_field_go_by_their_names(replay, duhamel):
    config = (
        "mqtt: {url: 'mqtt://127.0.0.1'}\nmodels: {oven: {period: 2s, estimator: rls,\n"
        "  inputs: {u: {topic: a, field: value}}, outputs: {y: {topic: b, field: value}}}}"
    )
    Path("plant.yaml").write_text(config)
    arguments = "replay", "log.csv", "--config", "plant.yaml", "--out", "out"
    Path("log.csv").write_text("value,u,y\n1,2,3\n4,5,6\n")
    assert duhamel(*arguments)[0] == 0
    assert pl.read_csv("out/predictions.csv")["time", "y"].rows() == [(0, 3), (2, 6)]
    Path("log.csv").write_text("time,value\n0,1\n2,3\n")
    status, text = duhamel(*arguments)
    assert (status, "'u' and 'y' would both be read" in text) == (2, True), text


def test_a_long_file_gives_what_a_wide_one_gives(replay, duhamel):
    wide, *_ = replay(np.arange(600))
    pl.read_csv("log.csv").unpivot(index="time", variable_name="tag").write_csv("long.csv")
    assert duhamel("replay", "long.csv", *SIGNALS)[0] == 0
    assert pl.read_csv("out/predictions.csv").equals(wide)


def test_says_what_it_understood(duhamel):
    Path("log.csv").write_text(
        'Oven\ntime;u;"y, top"\n;%;C\n13.3.26 10:01;1;Bad\n13.3.26 10:00;2;3,5'
    )
    status, text = duhamel("replay", "log.csv", *SIGNALS, "--outputs", "y, top")
    assert status == 0, text
    for told in ("decimal commas", "day first", "newest first", "line 3", "1 'Bad'", "60 s apart"):
        assert told in text
    assert "From 2026-03-13 10:00:00 UTC to 2026-03-13 10:01:00 UTC" in text


def test_lists_the_columns_without_inputs(duhamel):
    Path("log.csv").write_text("time,gas,temp\n0,41.5,412\n")
    status, text = duhamel("replay", "log.csv")
    assert (status, "gas" in text, "41.5" in text, "--inputs" in text) == (2, True, True, True)


def test_a_name_like_a_formula_stays_text(duhamel):
    Path("log.csv").write_text("time,u,=1+1\n0,1,2\n1,2,3\n")
    assert duhamel("replay", "log.csv", *SIGNALS, "--outputs", "=1+1")[0] == 0
    assert Path("out/predictions.csv").read_text().startswith("time,'=1+1,")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("time,u,y1\n0,1,2\n1,1,2\n", (), "no column 'y'. Did you mean 'y1'?"),
        ("time,u,y\n0,1,2\n1,1,2\n", ("--encoding", "hex"), "Try cp1252"),
        ("time,u,y\n", (), "no rows"),
        ("time,u,y\n0,1,2\n1 o'clock,1,2\n2,1,2\n", (), "line 3"),
        ("time,u,y,y\n0,1,2,3\n1,1,2,3\n", (), "two columns named 'y'"),
        ("time,u,y\n0,1,2\n1,1,2\n", ("--estimator", "rsl"), "Did you mean 'rls'?"),
        ("time,u,y\n0,1,2\n1,1,2\n", ("--timezone", "Europe/Olso"), "'Europe/Oslo'"),
        ("time,u,y\n0,1,2\n1,1,2\n", ("--out", "log.csv"), "cannot write"),
    ],
)
def test_a_mistake_is_named(duhamel, content, options, message):
    Path("log.csv").write_text(content)
    status, text = duhamel("replay", "log.csv", *SIGNALS, *options)
    assert (status, message in text) == (2, True), text


def test_estimators_side_by_side_are_ranked_against_holding(duhamel, tmp_path):
    u, y = record(1500, noise=0.1)
    np.savetxt("log.csv", np.c_[np.arange(1500), u, y], "%.6f", ",", header="time,u,y", comments="")
    options = "replay", "log.csv", "--inputs", "u", "--outputs", "y", "--estimator"
    assert duhamel(*options, "rls", "--out", "alone")[0] == 0
    status, text = duhamel(*options, "rls, {name: rls, lags: 1, delay: 9}, armax", "--out", "out")
    ranking = json.loads(Path("out/model.json").read_text())["outputs"]["y"]["ranking"]
    names = ["armax", "rls", "rls (delay: 9, lags: 1)", "holding the last value"]
    assert status == 0 and [one["estimator"] for one in ranking] == names
    assert [one["trusted"] for one in ranking] == [True, True, False, False]
    assert ranking[0]["gains"]["u"] == pytest.approx(2, rel=0.05) and ranking[-1]["skill"] == 0
    assert all(name in text for name in names)
    assert Path("out/predictions.csv").read_bytes() == Path("alone/predictions.csv").read_bytes()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{name: rls, lag: 3}", "unknown key 'lag'"),
        ("{name: rls", "write it like"),
        ("rls, rls", "only once"),
        ("{name: robbins_monro, power: 2}", "stop short"),
        ("{name: gradient, noise: [1, 2, 3]}", "needs 2 values"),
    ],
)
def test_a_wrong_estimator_is_explained(duhamel, text, message):
    Path("log.csv").write_text("time,u,y\n0,1,2\n1,2,3\n")
    status, said = duhamel(
        "replay", "log.csv", "--inputs", "u", "--outputs", "y", "--estimator", text
    )
    assert status == 2 and message in said
