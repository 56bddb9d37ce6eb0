"""What each release saved opens whole. tests/released/write_sample.py wrote the samples."""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from duhamel.adapters.formats import decoder as payloads
from duhamel.adapters.http.metrics import Traffic, exposition, make_registry
from duhamel.adapters.readings import Readings, Step
from duhamel.adapters.stamps import SECOND
from duhamel.daemon.cli import main
from duhamel.daemon.config import columns
from duhamel.daemon.config.reader import read_config
from duhamel.daemon.config.types import Model
from duhamel.daemon.storage import migration
from duhamel.daemon.storage.database import Database
from duhamel.daemon.storage.keeper import Keeper
from duhamel.estimators import ESTIMATORS, Estimator, Network, Regression
from duhamel.estimators.core.migration import FORMAT
from duhamel.estimators.core.state import Legend
from duhamel.estimators.diagnosis import Monitor, States

SAMPLES = sorted((Path(__file__).parent / "released").glob("format-*.tar.xz"))
BACK_ON = 1_772_445_600 + 710  # When the samples' oven was last switched on.
NOISE = 0.01  # Of the samples' plant. Later estimators may differ by a little of it.


@pytest.fixture(params=SAMPLES, ids=lambda path: path.name.split(".")[0])
def sample(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path)
    return tmp_path


@pytest.fixture(params=["stop", "kill"])
def folder(request, sample):
    return sample / request.param


def started(folder):
    keeper = Keeper(Database(folder / "state", writing=True))
    keeper.recover(batch=False)
    assert keeper.configure(read_config(folder / "plant.yaml").models, keeper.unsent) == []
    return keeper


def predictions(keeper, rows):
    engine = keeper.engine
    decoder = payloads.Decoder(columns.sources(engine.by_name), payloads.Readers(pytest.fail, {}))
    readings = Readings()
    for row in rows:
        decoder.decode("plant", json.dumps(row).encode(), None, row["time"] * SECOND, readings)
    found = {name: [] for name in engine.names}
    for block in engine.run([Step(keeper.clock, readings)]):
        for m, predicted in zip(block.models, block.predicted, strict=True):
            found[engine.names[m]].append(predicted[0])
    return found


def assert_whole(keeper, folder):
    found = json.loads((folder / "found.json").read_text())
    engine = keeper.engine
    for m, name in enumerate(engine.names):
        said, report = found["said"][name], msgspec.to_builtins(engine.report(m))
        assert (report["samples"], report["time"]) == (said["samples"], said["time"])
        if name == "oven" and folder.name == "kill":
            # Its health is learnt again from the journal, without the release's false alarm.
            said["diagnosis"]["since"] = BACK_ON
        for key in ("state", "since", "examples", "reason") if "diagnosis" in said else ():
            assert report["diagnosis"][key] == said["diagnosis"][key]
        output, earlier = report["outputs"]["y"], said["outputs"]["y"]
        errors = {one["estimator"]: one["error"] for one in earlier.get("ranking", ())}
        assert {
            one["estimator"]: one["error"] for one in output.get("ranking", ())
        } == pytest.approx(errors, rel=0.05)
        if said["estimator"] == "auto":  # The others are judged anew at each start.
            for key, channel in earlier["inputs"].items():
                # After a kill the last reviews are done again, and may find a doubt needless.
                codes = {channel["code"], None} if folder.name == "kill" else {channel["code"]}
                assert output["inputs"][key]["code"] in codes
                assert output["inputs"][key]["gain_trusted"] == channel["gain_trusted"]
                assert output["inputs"][key]["gain"] == (
                    channel["gain"] and pytest.approx(channel["gain"], rel=0.01)
                )
    metrics = b"".join(exposition(make_registry(Traffic(), engine.standings))).decode()
    assert found["skipped"] and set(found["skipped"]) <= set(metrics.splitlines())
    for name, predicted in predictions(keeper, found["next_rows"]).items():
        assert_allclose(predicted, found["predicted"][name], rtol=0, atol=NOISE)


def test_a_store_keeps_its_rows_trust_health_and_rivals(folder):
    said = json.loads((folder / "found.json").read_text())["said"]
    assert said["pair"]["outputs"]["y"]["inputs"]["u"]["trusted"]
    assert said["oven"]["diagnosis"]["state"] == "healthy"
    with closing((keeper := started(folder)).database):
        assert keeper.loss is None
        assert keeper.database.value("PRAGMA user_version") == FORMAT
        assert_whole(keeper, folder)


def test_it_opens_again_after_a_kill_and_after_a_stop(folder):
    started(folder).database.close()
    with closing((keeper := started(folder)).database):
        keeper.save_all([])
    with closing((keeper := started(folder)).database):
        assert_whole(keeper, folder)


def test_what_was_set_aside_comes_back(folder, capsys):
    assert main(["state", "restore", str(folder / "plant.yaml"), "again"]) == 0
    assert "again is back at 300 samples" in capsys.readouterr().out
    with closing((keeper := started(folder)).database):
        retired = msgspec.structs.replace(
            keeper.engine.by_name["slow"], feedthrough=True, diagnosis=None
        )
        keeper.configure({"retired": retired}, [])
        assert keeper.engine.grid.rows.tolist() == [300]


def test_looking_at_a_store_does_not_upgrade_it(folder, capsys):
    before = (folder / "state" / "duhamel.db").read_bytes()
    assert main(["state", "list", str(folder / "plant.yaml")]) == 0
    assert "1,500" in capsys.readouterr().out
    assert (folder / "state" / "duhamel.db").read_bytes() == before


def test_an_upgrade_that_breaks_off_changes_nothing(folder, monkeypatch):
    def contents(file):
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as store:
            return store.execute("PRAGMA user_version").fetchone(), list(store.iterdump())

    def fail_at_the_third(arrays, packed=[]):  # noqa: B006
        packed.append(arrays)
        if len(packed) == 3:
            raise KeyboardInterrupt
        return b"spoilt"

    file = folder / "state" / "duhamel.db"
    before = contents(file)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(migration, "pack_arrays", fail_at_the_third)
        started(folder)
    assert contents(file) == before
    with closing((keeper := started(folder)).database):
        assert_whole(keeper, folder)
    (way_back,) = (folder / "state").glob("duhamel.format-*.db")
    assert contents(way_back) == before
    with closing(sqlite3.connect(way_back)) as store:
        assert store.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_the_journal_goes_by_names_if_the_columns_are_reordered(sample, monkeypatch):
    in_order = Model.circumstances
    monkeypatch.setattr(Model, "circumstances", lambda model: in_order(model)[::-1])
    with closing((keeper := started(sample / "kill")).database):
        assert_whole(keeper, sample / "kill")


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_saved_estimator_goes_on(sample, name):
    answers, saved = (np.load(sample / "library" / f"{key}.npz") for key in ("answers", name))
    options = json.loads(answers[f"{name} options"].item())
    estimator = Estimator(name, **options)
    estimator.restore(saved)
    assert estimator.describe()[0][0].trusted >= answers[f"{name} trusted"]
    assert_allclose(estimator.update(*answers["rows"].T).predicted, answers[name], 0, NOISE)
    with pytest.raises(ValueError, match="another estimator"):
        Estimator(name, feedthrough=True, **options).restore(saved)


def test_the_librarys_other_objects_go_on(sample):
    saved = {path.stem: np.load(path) for path in (sample / "library").iterdir()}
    answers, rows = saved["answers"], saved["answers"]["rows"]
    for learner in (Regression("rls", regressors=1), Network(regressors=1, targets=1)):
        learner.restore(saved[name := type(learner).__name__])
        assert_allclose(learner.predict(rows[:, 0]), answers[name])
    assert_allclose(
        Monitor.restored(saved["Monitor"]).update(rows).scores, answers["Monitor"], 1e-4
    )
    (states := States(states=2, features=2)).restore(saved["States"])
    assert_array_equal(states.update(rows)[0], answers["States"])


def test_a_saved_monitor_still_tells_a_fault(sample):
    rows = np.load(sample / "library" / "answers.npz")["rows"]
    monitor = Monitor.restored(Monitor.restored(np.load(sample / "library" / "Monitor.npz")).save())
    rows[40:, 1] += 100 * NOISE
    departed = monitor.update(rows).departed
    assert not departed[20:40].any() and departed[41:].all()


def test_a_saved_method_does_not_rest_on_the_defaults():
    options = json.loads(Estimator("rls").save()["method"].tobytes())
    assert options.keys() == {"name", *ESTIMATORS["rls"].__struct_fields__}


def test_what_a_later_release_saved_is_refused():
    saved = Estimator("rls").save() | {"format": np.array(FORMAT + 1)}
    with pytest.raises(ValueError, match="newer duhamel"):
        Estimator("rls").restore(saved)


def test_codes_and_counts_follow_their_names():
    old = Legend("why", ("none", "cold", "hot"), codes=("code",), counts=("count",))
    new = old._replace(names=("none", "wet", "hot", "cold"))
    saved = new.renumbered(
        {"code": np.array([1, 2, 0]), "count": np.array([[7, 8, 9]])} | old.save()
    )
    assert (saved["code"].tolist(), saved["count"].tolist()) == ([3, 2, 0], [[7, 0, 9, 8]])
    with pytest.raises(ValueError, match="unknown code 'wet'"):
        old.renumbered(new.save())
