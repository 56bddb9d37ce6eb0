import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from known_plants import lag, record, steps

RNG, TIME = np.random.default_rng(0), 2 * np.arange(4000)
U = steps(RNG, 4000, 40)
Y = lag(U * np.where(TIME < 4000, 2, 1.2), 1, 10, 3) + 0.02 * RNG.normal(size=4000)


@pytest.fixture
def replay(duhamel):
    pl.DataFrame({"time": TIME, "gas": U, "temp": Y, "on": TIME >= 4200}).write_csv("log.csv")

    def run(*options):
        status, text = duhamel(
            "replay", "log.csv", "--inputs", "gas", "--outputs", "temp", *options
        )
        assert status == 0, text
        events = list(map(json.loads, Path("log-replay/events.jsonl").read_text().splitlines()))
        return (
            json.loads(Path("log-replay/model.json").read_text())["outputs"]["temp"],
            events,
            text,
        )

    return run


def test_reports_a_change_in_the_plants_units(replay):
    output, (event,), text = replay()
    channel, details = output["inputs"]["gas"], event["details"]
    assert (event["kind"], channel["trusted"]) == ("model_changed", True)
    assert event["message"].startswith("gas to temp: gain fell from ")
    assert event["message"] in text
    assert list(details["old"].values()) == pytest.approx([2, 6, 20], rel=0.05)
    figures = [channel[key] for key in ("gain", "dead_time", "time_constant")]
    assert figures == pytest.approx([1.2, 6, 20], rel=0.05)
    assert min(stretch["start"] for stretch in output["taught_by"]) > 3800
    assert sum(stretch["share"] for stretch in output["taught_by"]) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("options", "gain"),
    [(("--only", "..3900"), 2), (("--skip", "0..4200"), 1.2), (("--enabled", "on"), 1.2)],
)
def test_takes_or_leaves_out_spans(replay, options, gain):
    output, events, _ = replay(*options)
    assert (output["inputs"]["gas"]["gain"], events) == (pytest.approx(gain, rel=0.03), [])


def test_on_a_guessed_period_only_the_gain_is_trusted(duhamel):
    np.savetxt(
        "log.csv",
        np.transpose(record(2000, hold=30, dead_time=3)),
        "%.4f",
        ",",
        header="u,y",
        comments="",
    )
    for options, code in (([], "period_unknown"), (["--period", "1s"], None)):
        assert duhamel("replay", "log.csv", "--inputs=u", "--outputs=y", *options)[0] == 0
        output = json.loads(Path("log-replay/model.json").read_text())["outputs"]["y"]
        channel = output["inputs"]["u"]
        assert (channel["code"], channel["trusted"]) == (code, not code)
        assert (channel["gain_trusted"], "tuning" in output) == (True, not code)


def test_a_stopwatch_that_may_be_a_clock_gives_no_trusted_dynamics(duhamel):
    rows = enumerate(zip(*record(1200, hold=30, dead_time=3), strict=True), 60)
    lines = (f"{t // 60:02}:{t % 60:02},{u:.4f},{y:.4f}\n" for t, (u, y) in rows)
    Path("log.csv").write_text("time,u,y\n" + "".join(lines))

    def channel(*options):
        assert duhamel("replay", "log.csv", "--inputs=u", "--outputs=y", *options)[0] == 0
        return json.loads(Path("log-replay/model.json").read_text())["outputs"]["y"]["inputs"]["u"]

    guessed = channel()
    assert (guessed["code"], guessed["gain_trusted"]) == ("period_unknown", True)
    assert "--time-format %M:%S" in guessed["reason"]
    told = channel("--time-format=%M:%S")
    assert (told["trusted"], round(told["dead_time"])) == (True, 3)
