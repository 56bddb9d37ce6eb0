"""Writes a sample of all that the installed release saves, for every later version to open.

    PYTHONPATH=tests/support python tests/released/write_sample.py tests/released/format-N.tar.xz

The archive holds a state folder after a stop and one after a kill, the library's saved objects,
and what the release itself said and predicted from them. It needs Mosquitto.
"""

import json
import shutil
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np
from rig import Broker, Client, Daemon, duhamel, model, plant

from duhamel.estimators import ESTIMATORS, Estimator, Network, Regression
from duhamel.estimators.diagnosis import Monitor, States

EARLY, SAVED, ALL = 300, 1500, 1560  # Rows: before an edit, in the stores, and in all.
OPTIONS = {"rls": {"lags": 3, "delay": 1}, "gradient": {"weights": [1, 2], "noise": [0.01, 0]}}


def field(name):
    return {"topic": "plant", "field": name}


def models():
    oven = model(
        "plant",
        outputs={"y": field("y") | {"setpoint": field("setpoint"), "mode": field("mode")}},
        estimator="auto",
        horizon=3,
        enabled=field("on"),
        compare=[
            {"name": "rls", "lags": 6, "forgetting": 0.99},
            "rls",
            {"name": "rls", "forgetting": 1},
            {"name": "gradient", **OPTIONS["gradient"]},
        ],
        diagnosis={"healthy_for": "600s", "label": field("label"), "states": ["healthy", "worn"]},
    )
    return {
        "oven": oven,
        "pair": model("plant", inputs=("u", "still"), estimator="auto"),
        "slow": model("plant", diagnosis={"healthy_for": "1h"}),
        "again": model("plant", estimator={"name": "armax", "evidence": 512}),
    }


def plant_rows():
    rows = plant(ALL)
    for number, row in enumerate(rows):
        row |= {"still": 5, "setpoint": 400, "mode": 0, "on": int(not 700 <= number < 710)}
        row["label"] = 0 if number < 600 else -1
    rows[800]["y"] = -9999
    return rows


def feed(client, rows, names):
    """Returns once each model has answered the last row."""
    for start in range(0, len(rows), 50):
        client.publish("plant", *rows[start : start + 50])
        time.sleep(0.1)  # So that the journal has many entries.
    for name in names:
        heard = client.heard[f"duhamel/prediction/{name}"]
        while not heard or heard[-1]["time"] != rows[-1]["time"]:
            time.sleep(0.05)


def write_store(folder, ending):
    rows, running = plant_rows(), models()
    (work := Path(tempfile.mkdtemp())).joinpath("broker").mkdir()
    broker = Broker(work / "broker", ["max_queued_messages 100000"])
    broker.start()
    daemon = Daemon(work, broker, running | {"retired": model("plant", feedthrough=True)})
    with Client(broker) as client:
        daemon.start()
        feed(client, rows[:EARLY], [*running, "retired"])
        daemon.stop()
        daemon.configure(models=running)
        assert duhamel("state", "reset", "plant.yaml", "again", cwd=work).returncode == 0
        daemon.start()
        feed(client, rows[EARLY:SAVED], running)
        client.publish("plant", rows[SAVED - 1])  # A repeat, which is counted.
        time.sleep(2)
        pages = {name: daemon.get(f"/api/model?name={name}")[1] for name in running}
        said = {name: json.loads(page)["report"] for name, page in pages.items()}
        metrics = daemon.get("/metrics")[1]
        daemon.kill() if ending == "kill" else daemon.stop()
        shutil.copytree(work / "state", folder / "state", ignore=shutil.ignore_patterns("*-shm"))
        daemon.start()
        feed(client, rows[SAVED:], running)
        daemon.stop()
        predicted = {
            name: [one["outputs"]["y"]["predicted"] for one in heard[SAVED - ALL :]]
            for name in running
            if (heard := client.heard[f"duhamel/prediction/{name}"])
        }
    broker.stop()
    shutil.rmtree(work)
    settings = {"mqtt": {"url": "mqtt://127.0.0.1"}, "models": running}
    skipped = [line for line in metrics.splitlines() if "_skipped_total{model" in line]
    found = {"said": said, "skipped": skipped, "next_rows": rows[SAVED:], "predicted": predicted}
    (folder / "plant.yaml").write_text(json.dumps(settings, indent=1))
    (folder / "found.json").write_text(json.dumps(found))


def write_library(folder):
    """Beside each object, what it was given next and what it answered."""
    table = np.array([[row["u"], row["y"]] for row in plant(ALL)])
    early, later = table[:SAVED], table[SAVED:]
    answers = {"rows": later}
    for name in ESTIMATORS:
        estimator = Estimator(name, **OPTIONS.get(name, {}))
        estimator.update(*early.T)
        np.savez(folder / name, **estimator.save())
        answers[f"{name} options"] = json.dumps(OPTIONS.get(name, {}))
        answers[f"{name} trusted"] = estimator.describe()[0][0].trusted
        answers[name] = estimator.update(*later.T).predicted
    for name, learner in (
        ("Regression", Regression("rls", regressors=1)),
        ("Network", Network(regressors=1, targets=1)),
    ):
        learner.update(*early.T)
        np.savez(folder / name, **learner.save())
        answers[name] = learner.predict(later[:, 0])
    monitor, states = Monitor(early), States(states=2, features=2)
    states.update(early, (early[:, 0] > 40).astype(int))
    np.savez(folder / "Monitor", **monitor.save())
    np.savez(folder / "States", **states.save())
    answers["Monitor"] = monitor.update(later).scores
    answers["States"] = states.update(later)[0]
    np.savez(folder / "answers", **answers)


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(sys.argv[1], "w:xz") as archive:
        for name in ("stop", "kill", "library"):
            (folder := Path(scratch, name)).mkdir()
            write_library(folder) if name == "library" else write_store(folder, name)
            archive.add(folder, name, filter=anonymous)
