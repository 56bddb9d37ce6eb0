"""From an unknown broker to a first model."""

import threading
import time

import pytest
import yaml
from rig import START, duhamel, model, plant, until

ROWS = plant(3000)


def kepware(row):
    tags = {"Line 1.TIC1.OP": row["u"], "Line 1.TIC1.PV": row["y"], "Line 1.TIC1.SP": 400}
    return {
        "values": [
            {"id": tag, "v": v, "q": True, "t": 1000 * row["time"]} for tag, v in tags.items()
        ]
    }


@pytest.fixture
def busy(bench):
    broker, done = bench.broker(), threading.Event()
    client = bench.client(broker)

    def publish():
        for row in ROWS:
            client.publish("gateway", kepware(row))
            client.publish("odd: [x]", b"7.5")
            if done.wait(0.03):
                return

    (thread := threading.Thread(target=publish)).start()
    yield broker, client
    done.set()
    thread.join()


def test_discover_writes_a_configuration_that_checks_and_learns(bench, busy, tmp_path):
    broker, client = busy
    found = duhamel("discover", broker.url, "--seconds", 1, cwd=tmp_path)
    assert (found.returncode, "1 loop(s)" in found.stdout, "kepware" in found.stdout) == (
        0,
        True,
        True,
    )
    assert not client.heard
    checked = duhamel("check", "plant.yaml", "--connect", "--seconds", 1, cwd=tmp_path)
    assert (checked.returncode, "pv.setpoint" in checked.stdout) == (0, True), checked.stderr
    assert duhamel("discover", broker.url, cwd=tmp_path).returncode == 2  # It overwrites nothing.

    text = (tmp_path / "plant.yaml").read_text()
    ((name, loop),) = yaml.safe_load(text)["models"].items()
    assert (name, loop["period"]) == ("Line-1-TIC1", "1s")
    bench.daemon(broker, {name: loop | {"estimator": "rls"}})
    latest = client.predictions(name, 60)[-1]["outputs"]["pv"]
    assert latest["predicted"] == pytest.approx(latest["measured"], abs=0.1)

    (tmp_path / "plant.yaml").write_text(text.replace("TIC1.OP", "TIC1.0P"))
    wrong = duhamel("check", "plant.yaml", "--connect", "--seconds", 0.5, cwd=tmp_path)
    assert (wrong.returncode, "1 signal(s) did not arrive" in wrong.stderr) == (2, True)


def test_range_unit_and_longest_silence(bench):
    u = {"topic": "u", "field": "u", "hold": True, "longest_silence": "2s", "unit": "%"}
    y = {"topic": "y", "field": "y", "range": [0, 1000]}
    broker = bench.broker()
    daemon, client = (
        bench.daemon(broker, {"m": model(None, {"u": u}, {"y": y})}),
        bench.client(broker),
    )
    client.publish("u", ROWS[0])
    client.publish("y", *ROWS[:9], {"time": START + 9, "y": 1200})
    assert client.predictions("m", 10)[-1]["outputs"]["y"]["measured"] is None
    assert client.model("m", 10)["units"] == {"u": "%"}
    assert daemon.metric("readings_skipped_total", reason="out_of_range") == 1
    assert daemon.metric("samples_skipped_total", reason="missing_input") == 6
    assert client.wait("duhamel/event/m")[0]["kind"] == "signal_stale"
    client.publish("u", {"time": time.time(), "u": 1})
    until(lambda: client.heard["duhamel/event/m"][-1]["kind"] == "signal_returned")
