"""Kills, outages, a full disk and edits, with the real daemon."""

import csv
import json
import resource
import signal
import socket
import sqlite3
import sys
import threading
import time
from contextlib import closing

import numpy as np
import pytest
from rig import COLD_START, STATUS, duhamel, model, plant, replayed, until

from duhamel.estimators import Estimator

pytestmark = pytest.mark.usefixtures("mosquitto")
ROWS, OVEN = plant(600), {"oven": model("plant")}
ROOMY = "max_queued_messages 100000"


def predicted(client, count):
    """By row, once all have come. One that came twice must agree with itself."""
    heard = client.heard["duhamel/prediction/oven"]
    until(lambda: len({one["time"] for one in list(heard)}) >= count)
    distinct = {(one["time"], one["outputs"]["y"]["predicted"]) for one in heard}
    assert len(distinct) == count
    return [value for _, value in sorted(distinct)]


@pytest.mark.parametrize(("version", "forked"), [("5", False), ("3.1.1", True)])
def test_kills_and_stops_lose_and_change_nothing(bench, tmp_path, version, forked):
    broker = bench.broker(ROOMY)
    daemon = bench.daemon(broker, OVEN, forked=forked, mqtt={"version": version})
    client = bench.client(broker)
    for start, end in ((0, daemon.kill), (200, daemon.stop)):
        client.publish("plant", *ROWS[start : start + 100])
        end()
        client.publish("plant", *ROWS[start + 100 : start + 200])
        daemon.start()
    client.publish("plant", *ROWS[400:])
    assert predicted(client, 600) == [line["y_predicted"] for line in replayed(ROWS, tmp_path)]


def test_a_backlog_waits_for_predictions_to_be_confirmed(bench):
    broker, rows = bench.broker(ROOMY), plant(3000)
    models = OVEN | {f"m{i}": model("plant") for i in range(39)}
    daemon = bench.daemon(broker, models, mqtt={"prediction_qos": 1})
    client = bench.client(broker, "duhamel/prediction/oven")
    daemon.stop()
    client.publish("plant", *rows)
    daemon.start()
    until(lambda: daemon.metric("samples_total") == len(models) * len(rows))
    assert daemon.metric("publications_dropped_total") == 0
    predicted(client, len(rows))


def test_a_kill_during_a_save(bench):
    broker = bench.broker(ROOMY)
    models = OVEN | {
        f"m{i}": model("plant", estimator={"name": "kernel", "window": 20_000}) for i in range(60)
    }
    daemon, client = bench.daemon(broker, models), bench.client(broker, "duhamel/prediction/oven")
    client.publish("plant", *ROWS[:50])
    predicted(client, 50)
    log = daemon.folder / "state" / "duhamel.db-wal"
    daemon.signal(signal.SIGTERM)
    deadline = time.monotonic() + 60
    while daemon.running and log.stat().st_size < 5 << 20 and time.monotonic() < deadline:
        pass
    daemon.kill()
    assert "stopped" not in daemon.log
    daemon.start()
    assert daemon.metric("samples_total") == 61 * 50


@pytest.mark.parametrize("persistence", [True, False])
def test_a_broker_restart_and_the_gap_that_it_may_leave(bench, persistence):
    broker = bench.broker(f"persistence {str(persistence).lower()}")
    daemon = bench.daemon(broker, OVEN)
    with bench.client(broker) as client:
        client.publish("plant", *ROWS[:100])
        predicted(client, 100)
        daemon.stop()
        client.publish("plant", *ROWS[100:200])
    broker.stop(), broker.start()
    client = bench.client(broker)
    daemon.start()
    client.publish("plant", *ROWS[200:300])
    client.model("oven", 300 if persistence else 200)
    gaps = [event["details"]["rows"] for event in client.heard["duhamel/event/oven"]]
    assert gaps == ([] if persistence else [100])


def test_unstamped_messages_that_queued_up_are_counted_and_not_learnt(bench):
    broker = bench.broker()
    daemon, client = bench.daemon(broker, OVEN, mqtt={"version": "3.1.1"}), bench.client(broker)
    daemon.stop()
    client.publish("plant", *[{"u": 1, "y": 2}] * 300)
    daemon.start()
    until(lambda: daemon.metric("messages_skipped_total", reason="queued") == 300)
    assert daemon.metric("samples_total") == 0
    until(lambda: client.publish("plant", {"u": 1, "y": 2}) or daemon.metric("samples_total"))


def test_a_connection_that_goes_silent(bench):
    broker, muted = bench.broker(), set()
    gate, pairs = bench.enter_context(socket.create_server(("127.0.0.1", 0))), []

    def relay(source, target):
        with source:
            while data := source.recv(65536):
                if source not in muted:
                    target.sendall(data)

    def accept():
        near, _ = gate.accept()
        pairs.append(pair := (near, socket.create_connection(("127.0.0.1", broker.port))))
        for ends in (pair, pair[::-1]):
            threading.Thread(target=quietly, args=(relay, *ends), daemon=True).start()
        accept()

    threading.Thread(target=quietly, args=(accept,), daemon=True).start()
    mqtt = {"url": f"mqtt://127.0.0.1:{gate.getsockname()[1]}", "keepalive": "2s"}
    daemon, client = bench.daemon(broker, OVEN, mqtt=mqtt), bench.client(broker)
    muted.update(pairs[0])
    client.publish("plant", *ROWS[:100])
    assert len(predicted(client, 100)) == 100
    assert daemon.metric("connections_total") >= 2


def quietly(function, *arguments):
    try:
        function(*arguments)
    except OSError:
        return


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
def test_a_full_disk(bench):
    broker = bench.broker(ROOMY)
    daemon, client = bench.daemon(broker, OVEN), bench.client(broker)
    size, unlimited = (
        (daemon.folder / "state" / "duhamel.db-wal").stat().st_size,
        resource.RLIM_INFINITY,
    )
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (size + 2000, unlimited))
    client.publish("plant", *ROWS[:300])
    (event,) = client.wait("duhamel/event/test")
    assert (event["kind"], daemon.metric("saving")) == ("storage_failed", 0)
    status, reason = daemon.get("/readyz")
    assert (status, "cannot save" in reason) == (503, True)
    daemon.kill(), daemon.start()  # Nothing unsaved was acknowledged.
    until(lambda: daemon.metric("samples_total") == 300)
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (3000, unlimited))
    client.publish("plant", *ROWS[300:])
    until(lambda: not daemon.ready)
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    until(
        lambda: (
            daemon.ready and client.heard["duhamel/event/test"][-1]["kind"] == "storage_recovered"
        )
    )
    daemon.kill(), daemon.start()
    until(lambda: daemon.metric("samples_total") == 600)


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
def test_unstamped_messages_that_queued_behind_a_full_disk_are_not_learnt(bench):
    broker, unlimited = bench.broker(), resource.RLIM_INFINITY
    daemon, client = bench.daemon(broker, OVEN, mqtt={"version": "3.1.1"}), bench.client(broker)
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (3000, unlimited))
    client.publish("plant", {"u": 1, "y": 2})
    until(lambda: not daemon.ready)
    client.publish("plant", *[{"u": 1, "y": 2}] * 299)
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    until(lambda: daemon.metric("messages_total") == 300)
    assert daemon.metric("messages_skipped_total", reason="queued") >= 280  # 20 were in flight.


def test_a_second_daemon_and_a_cut_short_store_are_refused(bench):
    daemon = bench.daemon(bench.broker(), OVEN)
    second = duhamel("run", "plant.yaml", cwd=daemon.folder)
    assert (second.returncode, "another duhamel" in second.stderr) == (75, True)
    daemon.stop()
    file = daemon.folder / "state" / "duhamel.db"
    file.write_bytes(half := file.read_bytes()[:3000])
    third = duhamel("run", "plant.yaml", cwd=daemon.folder)
    assert (third.returncode, "is damaged" in third.stderr, file.read_bytes()) == (2, True, half)


def test_a_sighup_during_the_start_is_not_lost(bench):
    daemon = bench.daemon(bench.broker(), OVEN, start=False, forked=False)
    daemon.launch()
    daemon.until((daemon.folder / "state" / "lock").exists)
    daemon.configure(models=OVEN | {"new": model("new")})
    daemon.signal(signal.SIGHUP)
    daemon.until(lambda: "reloaded plant.yaml: 2 model(s)" in daemon.log, COLD_START)


def test_an_edit_by_sighup(bench):
    broker = bench.broker()
    daemon, client = (
        bench.daemon(broker, OVEN | {"old": model("old")}, log="json"),
        bench.client(broker),
    )
    for topic in ("plant", "old"):
        client.publish(topic, *ROWS[:100])
    client.model("old", 100)
    daemon.configure(models={"oven": model("plant", perod="1s")})
    daemon.signal(signal.SIGHUP)
    daemon.until(lambda: "the edit was not taken" in daemon.log)
    daemon.configure(models={"oven": model("plant", horizon=2), "new": model("new")})
    daemon.signal(signal.SIGHUP)
    until(lambda: client.heard["duhamel/model/old"][-1] == "" and len(client.heard[STATUS]) == 2)
    for topic in ("old", "plant", "new"):
        client.publish(topic, *ROWS[100:150])
    client.model("oven", 150), client.model("new", 50)
    assert len(client.predictions("oven", 150)[-1]["outputs"]["y"]["forecast"]) == 2
    assert (daemon.metric("messages_total"), daemon.metric("connections_total")) == (300, 1)
    assert {json.loads(line)["level"] for line in daemon.log.splitlines()} == {"info", "error"}


def test_an_edit_that_meets_damaged_state_is_refused_and_the_next_is_taken(bench):
    daemon = bench.daemon(bench.broker(), OVEN)
    with closing(sqlite3.connect(daemon.folder / "state" / "duhamel.db")) as store, store:
        store.execute("INSERT INTO aside VALUES (1, 'old', x'00', 0, 'edited', 1, x'00', '')")
    daemon.configure(models={"new": model("new")})
    daemon.signal(signal.SIGHUP)
    daemon.until(lambda: "the edit was not taken" in daemon.log)
    daemon.configure(models=OVEN)
    daemon.signal(signal.SIGHUP)
    daemon.until(lambda: "reloaded" in daemon.log)


def test_warm_start_list_export_and_reset(bench):
    broker = bench.broker()
    daemon, client = bench.daemon(broker, OVEN, start=False), bench.client(broker)

    def command(*arguments):
        result = duhamel(*arguments, cwd=daemon.folder)
        return result.returncode, result.stdout + result.stderr

    with (daemon.folder / "log.csv").open("w", newline="") as file:
        csv.writer(file).writerows([list(ROWS[0]), *(row.values() for row in ROWS[:500])])
    assert command("replay", "log.csv", "--config", "plant.yaml", "--save-state")[0] == 0
    daemon.start()
    client.publish("plant", *ROWS[590:])
    gain = client.model("oven", 510)["outputs"]["y"]["inputs"]["u"]["gain"]
    assert gain == pytest.approx(2, rel=0.02)
    until(lambda: "510" in command("state", "list", "plant.yaml")[1])
    assert command("state", "export", "plant.yaml", "oven", "oven.npz")[0] == 0
    (copy := Estimator("rls")).restore(np.load(daemon.folder / "oven.npz"))
    assert copy.describe()[0][0].gain == gain
    assert command("state", "reset", "plant.yaml", "oven")[0] == 75
    status, text = command("replay", "log.csv", "--config", "plant.yaml", "--save-state")
    assert (status, text.startswith("duhamel: another duhamel")) == (75, True)
    daemon.stop()
    assert command("state", "reset", "plant.yaml", "oven")[0] == 0
    assert "set aside: reset" in command("state", "list", "plant.yaml")[1]
    daemon.start()
    assert daemon.metric("samples_total") == 0
    daemon.stop()
    assert command("state", "restore", "plant.yaml", "oven") == (
        0,
        "oven is back at 510 samples.\n",
    )


def test_unstamped_messages_that_arrive_during_a_stall_are_not_fresh(bench):
    broker = bench.broker()
    daemon, client = bench.daemon(broker, OVEN), bench.client(broker)
    daemon.signal(signal.SIGSTOP)
    client.publish("plant", *[{"u": 1, "y": 2}] * 4)
    time.sleep(2.5)
    daemon.signal(signal.SIGCONT)
    until(lambda: daemon.metric("messages_skipped_total", reason="queued") == 4)


def test_a_sighup_takes_a_new_format_and_later_edits_too(bench):
    broker = bench.broker()
    daemon, client = bench.daemon(broker, OVEN), bench.client(broker)
    signals = {name: {"topic": "gate", "field": name, "format": "ours"} for name in "uy"}
    gated = model("gate", {"u": signals["u"]}, {"y": signals["y"]})
    for count, key in enumerate(["data", "tags"], 1):
        rule = {"records": f"{key}.*", "time": "time"}
        daemon.configure(models=OVEN | {"gated": gated}, formats={"ours": [rule]})
        daemon.signal(signal.SIGHUP)
        daemon.until(lambda count=count: len(client.heard[STATUS]) == 1 + count)
        rows = ROWS[50 * count - 50 : 50 * count]
        client.publish("gate", *[{"time": row["time"], key: row} for row in rows])
        client.model("gated", 50 * count)


def test_rows_that_a_damaged_write_ahead_log_has_lost_are_reported(bench):
    broker = bench.broker()
    daemon, client = bench.daemon(broker, OVEN), bench.client(broker)
    log = daemon.folder / "state" / "duhamel.db-wal"
    sound = log.stat().st_size
    client.publish("plant", *ROWS[:100])
    until(lambda: "100" in duhamel("state", "list", "plant.yaml", cwd=daemon.folder).stdout)
    daemon.kill()
    content = bytearray(log.read_bytes())
    content[sound + 100] ^= 1
    log.write_bytes(content)
    daemon.start()
    (event,) = client.wait("duhamel/event/test")
    assert (event["kind"], event["details"]["rows"]) == ("rows_lost", 100)
    assert daemon.metric("rows_lost") == 100


@pytest.mark.parametrize("named_before", [True, False])
def test_siemens_data_that_queued_up_ahead_of_their_names_are_learnt(bench, named_before):
    data, meta = "ie/d/j/simatic/v1/c1/dp/r/Kiln/default", "ie/m/j/simatic/v1/c1/dp"
    points = [{"id": "1", "name": "u"}, {"id": "2", "name": "y"}]
    names = {"connections": [{"dataPoints": [{"topic": data, "dataPointDefinitions": points}]}]}
    signals = [{name: {"topic": data, "field": name, "format": "siemens"}} for name in "uy"]
    broker = bench.broker("max_inflight_messages 10")
    client = bench.client(broker)
    if named_before:
        client.publish(meta, names, retain=True)
    daemon = bench.daemon(broker, {"oven": model(data, *signals)}, mqtt={"version": "3.1.1"})
    until(lambda: daemon.metric("messages_total") == named_before)
    daemon.stop()
    for row in ROWS[:100]:
        values = [{"id": "1", "val": row["u"], "qc": 3}, {"id": "2", "val": row["y"], "qc": 3}]
        client.publish(data, {"ts": row["time"], "vals": values})
    daemon.start()
    if not named_before:
        until(lambda: daemon.metric("messages_total") == 100)
        daemon.stop(), daemon.start()
        client.publish(meta, names, retain=True)
    client.model("oven", 100)
