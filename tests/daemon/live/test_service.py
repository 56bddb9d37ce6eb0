"""Starts, stops, outages and load."""

import signal
import socket
import sys

import pytest
from rig import START, STATUS, model, plant, until

MODELS = {"oven": model("oven")}
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def times(predictions):
    return [one["time"] - START for one in predictions]


@posix
@pytest.mark.parametrize(("number", "qos"), [(signal.SIGTERM, 1), (signal.SIGINT, 0)])
def test_a_stop_sends_what_is_pending_and_says_offline(bench, number, qos):
    broker = bench.broker()
    client = bench.client(broker)
    daemon = bench.daemon(broker, MODELS, forked=False, refresh="1h", mqtt={"prediction_qos": qos})
    rows = plant(200)
    client.publish("oven", rows[0])
    client.model("oven", 1)
    client.publish("oven", *rows[1:])
    until(lambda: daemon.metric("samples_total") == 200)
    daemon.signal(number)
    assert daemon.wait() == 0
    assert client.wait(STATUS, 2) == ["online", "offline"]
    assert times(client.predictions("oven", 200)) == list(range(200))
    assert broker.retained(STATUS) == "offline"
    assert broker.retained("duhamel/model/oven")["samples"] == 200
    assert client.heard[STATUS] == ["online", "offline"]  # A will would make a third.
    assert "WARNING" not in daemon.log


def test_a_kill_leaves_the_will_and_a_restart_keeps_the_instance(bench):
    broker = bench.broker()
    client, daemon = bench.client(broker), bench.daemon(broker, MODELS, instance=None)
    status = until(lambda: next((t for t in list(client.heard) if "/status/" in t), None))
    daemon.kill()
    assert client.wait(status, 2) == ["online", "offline"]
    assert broker.retained(status) == "offline"
    daemon.start()
    assert client.wait(status, 3) == ["online", "offline", "online"]


def test_it_outlasts_a_broker_that_is_absent_and_then_restarts(bench):
    broker, rows = bench.broker(start=False), plant(200)
    daemon = bench.daemon(broker, MODELS, start=False)
    daemon.start(ready=False)
    until(lambda: f"no connection to the broker at 127.0.0.1:{broker.port}" in daemon.log)
    assert (daemon.get("/readyz")[0], daemon.metric("connected")) == (503, 0)

    broker.start()
    daemon.until(lambda: daemon.ready)
    client = bench.client(broker)
    client.publish("oven", *rows[:100])
    before = client.model("oven", 100)
    last = client.predictions("oven", 100)[-1]["outputs"]["y"]

    broker.kill()
    daemon.until(lambda: daemon.get("/readyz")[0] == 503)
    assert (daemon.get("/healthz")[0], daemon.metric("connected")) == (200, 0)
    broker.start()
    assert broker.retained(STATUS) == "online"
    again = broker.retained("duhamel/model/oven")  # A review may have changed its verdict since.
    assert (again["time"], again["outputs"]["y"]["error"]) == (
        before["time"],
        before["outputs"]["y"]["error"],
    )
    client = bench.client(broker)
    client.publish("oven", *rows[100:])
    after = client.predictions("oven", 100)
    assert times(after) == list(range(100, 200))
    assert after[0]["outputs"]["y"]["predicted"] == pytest.approx(last["next"], abs=1e-9)
    assert daemon.metric("connections_total") == 2


@posix
def test_an_outage_is_logged_amid_bad_messages_and_does_not_delay_a_stop(bench):
    broker, names = bench.broker(), [f"oven{n}" for n in range(30)]
    daemon = bench.daemon(broker, {name: model(name) for name in names})
    client = bench.client(broker)
    for name in names:
        client.publish(name, b"?")
    until(lambda: daemon.metric("messages_skipped_total") == 30)
    assert daemon.log.count("skipped a message") < 30
    broker.stop()
    daemon.until(lambda: not daemon.ready)
    assert "no connection to the broker" in daemon.log
    assert daemon.stop() == 0


def test_it_falls_back_to_mqtt_311(bench):
    broker = bench.broker(embedded=True)
    daemon, client = bench.daemon(broker, MODELS, mqtt={"version": "auto"}), bench.client(broker)
    client.publish("oven", *plant(30))
    assert times(client.predictions("oven", 30)) == list(range(30))
    assert "MQTT 3.1.1" in daemon.log
    assert "WARNING" not in daemon.log


def test_batches_hold_the_predictions_of_all_models(bench):
    broker, rows = bench.broker(), plant(100)
    bench.daemon(broker, {"a": model("oven"), "b": model("oven", horizon=2)}, publish="batch")
    client = bench.client(broker)
    client.publish("oven", *rows)
    batches = client.heard["duhamel/prediction"]
    until(lambda: sum(map(len, batches)) == 200)
    for name in "ab":
        own = [one for batch in batches for one in batch if one["model"] == name]
        assert times(own) == list(range(100))
        assert own[-1]["outputs"]["y"]["predicted"] == pytest.approx(rows[-1]["y"], abs=0.1)
        assert not client.heard[f"duhamel/prediction/{name}"]


@posix
def test_a_burst_is_answered_in_full(mosquitto, bench):
    # The queue's limit is lifted for the sake of the test's own client, which may fall behind.
    broker = bench.broker("max_queued_messages 0")
    daemon, client = bench.daemon(broker, MODELS), bench.client(broker)
    daemon.signal(signal.SIGSTOP)  # So that they all come at once.
    client.publish("oven", *plant(20_000))
    daemon.signal(signal.SIGCONT)
    assert times(client.predictions("oven", 20_000)) == list(range(20_000))
    assert daemon.metric("messages_total") == 20_000
    assert (daemon.metric("connections_total"), daemon.metric("publications_dropped_total")) == (
        1,
        0,
    )


@posix
def test_a_pause_loses_nothing_to_the_brokers_short_queue(mosquitto, bench):
    broker = bench.broker("max_inflight_messages 20", "max_queued_messages 100")
    daemon, client = bench.daemon(broker, MODELS), bench.client(broker, "nothing")
    assert "MQTT 5" in daemon.log
    daemon.signal(signal.SIGSTOP)
    client.publish("oven", *plant(500))
    daemon.signal(signal.SIGCONT)
    until(lambda: daemon.metric("samples_total") == 500)


def test_an_http_port_in_use_may_pass(bench):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        daemon = bench.daemon(
            bench.broker(start=False), MODELS, start=False, forked=False, http=address
        )
        daemon.launch()
        assert daemon.wait() == 75
    assert f"cannot serve HTTP on {address}" in daemon.log
    assert "choose another" in daemon.log
