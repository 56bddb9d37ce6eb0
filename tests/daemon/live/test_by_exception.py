"""A plant whose gateway sends each signal only once it has moved."""

import json
import time

import numpy as np
import pytest
from known_plants import drift, resting_plant, sent_by_exception
from rig import model, until

ROWS, DEADBAND = 6000, 0.1
HEARTBEATS = {"plain": np.inf, "beating": 60}


def two_topics(name):
    u, y = ({signal: {"topic": f"{name}/{signal}", "field": "value"}} for signal in "uy")
    return model(None, u, y, estimator="auto", wait="200ms")  # Stored data get five waits.


def send_backlog(client, name):
    """Returns the time of the last reading but one. In a backlog, the next stamp confirms it."""
    u, y = resting_plant(ROWS)
    y += drift(np.random.default_rng(0), ROWS, DEADBAND, 300)
    sent = [(row, "u", u[row]) for row in sent_by_exception(u, 0)]
    sent += [(row, "y", y[row]) for row in sent_by_exception(y, DEADBAND, HEARTBEATS[name])]
    sent.sort()
    start = int(time.time()) - ROWS
    for row, signal, value in sent:
        client.post(f"{name}/{signal}", {"time": start + row, "value": value})
    return start + sent[-2][0]


@pytest.mark.parametrize("name", HEARTBEATS)
def test_it_is_learnt_and_told_of(bench, mosquitto, name):
    broker = bench.broker()
    daemon = bench.daemon(broker, {name: two_topics(name)})
    client = bench.client(broker)
    end = send_backlog(client, name)

    reports = client.heard[f"duhamel/model/{name}"]
    report = until(lambda: next((one for one in reports if one["time"] >= end), None))
    output = report["outputs"]["y"]
    channel = output["inputs"]["u"]
    assert channel["trusted"] and "stale_signals" not in report
    assert channel["gain"] == pytest.approx(2, rel=0.03)
    assert channel["dead_time"] == pytest.approx(5, abs=0.5)
    assert channel["time_constant"] == pytest.approx(15, rel=0.07)
    assert output["by_exception"] == {
        "deadband": pytest.approx(DEADBAND, rel=0.3),
        "heartbeat": None if name == "plain" else HEARTBEATS[name],
    }

    events = client.heard[f"duhamel/event/{name}"]
    (event,) = until(lambda: [one for one in events if one["kind"] == "reports_by_exception"])
    assert f"{name}: {event['message']}" in daemon.log
    assert not json.loads(daemon.get(f"/api/model?name={name}")[1])["summary"]["stale"]
