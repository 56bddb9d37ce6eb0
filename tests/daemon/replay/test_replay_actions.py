"""Diagnosis and advice, through replay and the engine."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml
from known_plants import control_loop, drift, lag, steps


def write(name, **columns):
    count = len(next(iter(columns.values())))
    pl.DataFrame({"time": np.arange(count), **columns}).write_csv(name)


def results():
    events = [json.loads(line) for line in Path("out/events.jsonl").read_text().splitlines()]
    faults = [event for event in events if event["kind"] == "fault"]
    rows = pl.read_csv("out/predictions.csv", infer_schema_length=None)
    return rows, faults, json.loads(Path("out/model.json").read_text())


def configured(duhamel, inputs=("u",), **settings):
    def signals(names):
        return {name: {"topic": name, "span": [0, 100 if name != "y" else 400]} for name in names}

    model = {"period": "1s", "inputs": signals(inputs), "outputs": signals("y"), **settings}
    Path("plant.yaml").write_text(
        yaml.safe_dump({"mqtt": {"url": "mqtt://x"}, "models": {"m": model}})
    )
    return duhamel("replay", "log.csv", "--config", "plant.yaml", "--out", "out")


def plant(seed, rows):
    rng = np.random.default_rng(seed)
    u = np.clip(steps(rng, rows, 25), -1.5, 1.5)
    return u, lag(u) + drift(rng, rows, 0.05, 20) + 0.02 * rng.normal(size=rows)


OPTIONS = "replay", "log.csv", "--inputs", "u", "--outputs", "y", "--out", "out"


def test_a_healthy_file_teaches_and_each_episode_is_told_once(duhamel):
    write("healthy.csv", **dict(zip("uy", plant(0, 3000), strict=True)))
    u, y = plant(3, 3000)
    for start in (500, 700, 2000):  # The first two are one episode.
        y[start : start + 100] += 0.3 * np.sin(np.arange(100))
    write("log.csv", u=u, y=y)
    assert duhamel(*OPTIONS, "--healthy", "healthy.csv")[0] == 0
    rows, faults, report = results()
    assert set(rows["state"][:500]) == {"healthy"} and set(rows["state"][510:600]) == {"unknown"}
    assert [round(event["time"], -2) for event in faults] == [500, 2000]
    assert next(iter(faults[0]["details"]["signals"])) == "y"
    assert report["diagnosis"]["state"] == "healthy" and report["diagnosis"]["confidence"] > 0.9


@pytest.mark.parametrize(("rows", "cause"), [(50, "200 healthy rows"), (0, "no column 'y'")])
def test_a_healthy_file_that_will_not_do(duhamel, rows, cause):
    u, y = plant(0, 300)
    write("log.csv", u=u, y=y)
    write("healthy.csv", **({"u": u[:rows], "y": y[:rows]} if rows else {"u": u}))
    status, text = duhamel(*OPTIONS, "--healthy", "healthy.csv")
    assert status == 2 and "healthy.csv" in text and cause in text


def test_a_log_that_starts_faulty_is_healthy_once_mended(duhamel):
    write("healthy.csv", **dict(zip("uy", plant(0, 2000), strict=True)))
    u, y = plant(2, 5000)
    y[:2000] -= 0.4 * lag(u)[:2000]
    write("log.csv", u=u, y=y)
    assert duhamel(*OPTIONS, "--healthy", "healthy.csv")[0] == 0
    assert "model_changed" in Path("out/events.jsonl").read_text()
    unknown = results()[0]["state"] == "unknown"
    assert unknown[100:2000].mean() > 0.9 and unknown[2200:].mean() < 0.01


def test_after_a_stated_period_a_changed_gain_stays_a_fault(duhamel):
    u, y = plant(2, 9000)
    y[5000:] -= 0.3 * lag(u)[5000:]
    write("log.csv", u=u, y=y)
    assert configured(duhamel, diagnosis={"healthy_for": "3000s"})[0] == 0
    rows, faults, report = results()
    assert (
        rows["state"][:3000].is_null().all()
        and (rows["state"][3000:5000] == "healthy").mean() > 0.98
    )
    assert set(rows["state"][7500:]) == {"unknown"} and report["diagnosis"]["state"] == "unknown"
    assert faults and min(event["time"] for event in faults) >= 5000


@pytest.mark.parametrize("spelt", [True, False])
def test_labels_teach_states_and_a_new_one_is_unknown(duhamel, spelt):
    rng, kinds = np.random.default_rng(0), np.repeat([0, 1, 2, 0, 2, 1, 3], 400)
    y = np.array([0, 3, 0, -6])[kinds] + np.array([0.1, 0.1, 0.8, 0.1])[kinds] * rng.normal(
        size=2800
    )
    names = ["healthy", "hot", "=shaky"]
    labels = [
        (names[k].upper() if spelt else str(k)) if r < 1200 else None for r, k in enumerate(kinds)
    ]
    write("log.csv", u=rng.normal(size=2800), y=y, note=labels)
    assert duhamel(*OPTIONS, "--label", "note", "--states", ",".join(names))[0] == 0
    rows, _, report = results()
    for start, name in zip(
        range(1200, 2800, 400), ["healthy", "'=shaky", "hot", "unknown"], strict=True
    ):
        assert (rows["state"][start + 50 : start + 400] == name).mean() > 0.9
    assert min(report["diagnosis"]["examples"].values()) > 300


@pytest.mark.parametrize(("target", "limit"), [(302, None), (304.5, "bounds"), (280, "data")])
def test_a_target_is_met_as_far_as_bounds_and_data_allow(duhamel, target, limit):
    u, y = plant(0, 3000)
    write("log.csv", u=40 + u, y=300 + y)
    configured(duhamel, goal={"target": target, "bounds": {"u": [0, 41.8]}})
    advice = results()[2]["advice"]
    assert advice["limited_by"] == limit and (advice["distance"] > 0.05) == bool(limit)
    assert advice["inputs"]["u"] == pytest.approx(
        {302: 41, 304.5: 41.8, 280: 37.75}[target], abs=0.05
    )
    assert advice["expected_low"] < 220 + 2 * advice["inputs"]["u"] < advice["expected_high"]


@pytest.mark.parametrize("aim", [{"target": 1}, {"seek": "maximum"}])
@pytest.mark.parametrize("scene", ["feedback", "unrelated"])
def test_advice_is_withheld_without_trust(duhamel, aim, scene):
    rng = np.random.default_rng(0)
    u, y = control_loop(rng, np.zeros(4000), load=drift(rng, 4000, 0.5, 40))
    write("log.csv", u=u if scene == "feedback" else steps(rng, 4000, 100), y=y)
    configured(duhamel, goal={**aim, "bounds": {"u": [-5, 5]}})
    report = results()[2]
    assert report["advice"]["inputs"] is None and report["advice"]["reason"]
    assert "tuning" not in report["outputs"]["y"]


@pytest.mark.parametrize(
    ("gain", "time_constant", "dead_time", "every"),
    [(2, 40, 0, 1), (2, 40, 0, 5), (-0.5, 30, 25, 1), (-0.5, 30, 25, 5), (0.05, None, 6, 1)],
)
def test_the_advised_settings_give_a_calm_loop(duhamel, gain, time_constant, dead_time, every):
    rng, process = np.random.default_rng(0), (gain, time_constant, dead_time)
    u, y = control_loop(
        rng, steps(rng, 12_000, 200), *process, kc=0.4 / gain / (1 if time_constant else 20), ti=80
    )
    pl.DataFrame({"time": np.arange(12_000), "u": u, "y": y})[::every].write_csv("log.csv")
    _, text = configured(duhamel, period=f"{every}s")
    tuning = results()[2]["outputs"]["y"]["tuning"]
    assert "PI for y" in text and tuning["gain_in_percent"] == pytest.approx(4 * tuning["gain"])
    _, y = control_loop(rng, np.ones(1500), *process, kc=tuning["gain"], ti=tuning["integral_time"])
    assert y.max() < 1.45 and np.abs(y[500:] - 1).max() < 0.12


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"goal": {"bounds": {"u": [0, 1]}}}, "either `target` or `seek`"),
        ({"goal": {"target": 1, "bounds": {"y": [0, 1]}}}, "no input"),
        ({"diagnosis": {"healthy_for": "1min"}}, "at least 200 rows"),
        ({"diagnosis": {"healthy_for": "1h", "healthy_from": "2026-03-02 10:00"}}, "with its zone"),
        ({"diagnosis": {"states": ["a"]}}, "go together"),
    ],
)
def test_a_wrong_section_is_explained(duhamel, settings, cause):
    write("log.csv", u=[1, 2], y=[1, 2])
    status, text = configured(duhamel, **settings)
    assert status == 2 and cause in text
