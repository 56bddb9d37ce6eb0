"""One daemon serves all tests that restart nothing. Each has models and topics of its own."""

import time

import pytest
from pytest import approx
from rig import START, STATUS, model, plant, replayed, until

from duhamel.adapters.formats.sparkplug.schema import Payload


def on_topics(prefix, field=None):
    """A model with each signal on a topic of its own."""
    u, y = ({"topic": f"{prefix}/{name}", "field": field} for name in "uy")
    return model(None, {"u": u}, {"y": y})


PLAIN = ("known", "replayed", "clean", "dirty", "twice", "stale", "dated", "measured", "flat")
MODELS = {name: model(name) for name in PLAIN} | {
    "nested": model(
        None,
        {"u": {"topic": "nested", "field": "valves.1.at", "time_field": "head.ms"}},
        {"y": {"topic": "nested", "field": "oven.temp", "time_field": "head.ms"}},
    ),
    "split": on_topics("split", "value"),
    "bare": on_topics("bare") | {"period": "50ms"},
    "unstamped": model("unstamped", period="50ms"),
    "waiting": model("waiting", wait="50ms"),
    "ahead": model("ahead", horizon=12),
    "square": model("wide", ["u", "v"], ["y", "z"]),
    "tall": model("wide", ["u", "v"], ["sum"]),
}


@pytest.fixture(scope="module")
def broker(shared_bench):
    return shared_bench.broker()


@pytest.fixture(scope="module")
def daemon(shared_bench, broker):
    earlier = shared_bench.client(broker, "nothing")
    earlier.publish("stale", {"u": 1, "y": 2}, retain=True)
    earlier.publish("dated", {"time": START, "u": 1, "y": 2}, retain=True)
    return shared_bench.daemon(broker, MODELS)


@pytest.fixture(scope="module")
def client(shared_bench, broker, daemon):
    return shared_bench.client(broker)


def figures(predictions):
    return [(one["time"], one["outputs"]) for one in predictions]


def answers(client, name, rows):
    client.publish(name, *rows)
    return client.predictions(name, len(rows))


def test_status_is_online_and_retained(broker, client):
    assert client.wait(STATUS) == ["online"]
    assert broker.retained(STATUS) == "online"


def test_a_known_plant_is_predicted_and_described(broker, client):
    rows = plant(600)
    predictions = answers(client, "known", rows)
    assert [(p["model"], p["time"]) for p in predictions] == [("known", r["time"]) for r in rows]
    ys = [one["outputs"]["y"] for one in predictions]
    assert [y["measured"] for y in ys] == [row["y"] for row in rows]
    assert set(ys[-1]) == {"measured", "predicted", "low", "high", "next", "free_since"}
    assert all(y["low"] < y["predicted"] < y["high"] for y in ys[19:])
    assert [y["next"] for y in ys[100:-1]] == approx([y["predicted"] for y in ys[101:]], abs=1e-9)
    assert max(abs(y["predicted"] - y["measured"]) for y in ys[200:]) < 0.06
    assert 0.9 < sum(y["low"] <= y["measured"] <= y["high"] for y in ys[200:]) / 400 < 0.995

    described = client.model("known", 600)
    assert broker.retained("duhamel/model/known") == described
    assert (described["estimator"], described["time"]) == ("rls", START + 599)
    channel = described["outputs"]["y"]["inputs"]["u"]
    assert channel["gain"] == approx(2, rel=0.02)
    assert channel["time_constant"] == approx(4.48, rel=0.05)
    assert channel["dead_time"] == approx(1, abs=0.2)


def test_live_predictions_equal_those_of_replay(client, tmp_path):
    rows = plant(400, seed=1)
    del rows[300:305]
    for start in range(0, len(rows), 37):
        client.publish("replayed", *rows[start : start + 37])
        client.predictions("replayed", min(start + 37, len(rows)))
    live = [
        (when, *(y["y"][key] for key in ("measured", "predicted", "low", "high", "free_since")))
        for when, y in figures(client.predictions("replayed", 400))
    ]
    assert live == [tuple(line.values()) for line in replayed(rows, tmp_path)]


def test_nested_fields_and_several_topics_give_what_flat_messages_give(client):
    rows = plant(60)
    for row in rows:
        valves, head = [{"at": 0}, {"at": row["u"]}], {"ms": row["time"] * 1000}
        client.publish("nested", {"head": head, "valves": valves, "oven": {"temp": row["y"]}})
        for name in "uy":
            client.publish(f"split/{name}", {"time": row["time"], "value": row[name]})
    expected = figures(answers(client, "flat", rows))
    assert figures(client.predictions("nested", 60)) == expected
    assert figures(client.predictions("split", 60)) == expected


@pytest.mark.parametrize(
    ("name", "messages"),
    [
        ("bare", {"bare/u": b"ON", "bare/y": b" 7.5\n"}),
        ("unstamped", {"unstamped": {"u": 1, "y": 7.5}}),
    ],
)
def test_without_a_stamp_the_arrival_time_counts(client, name, messages):
    began, heard = time.time(), client.heard[f"duhamel/prediction/{name}"]

    def publish_until_predicted():
        for topic, body in messages.items():
            client.publish(topic, body)
        return any(one["outputs"]["y"]["predicted"] == approx(7.5) for one in heard)

    until(publish_until_predicted)
    for one in list(heard):
        assert began - 0.1 < one["time"] < time.time() + 0.1
        assert round(one["time"] * 1000) % 50 == 0
        assert one["outputs"]["y"]["measured"] in (7.5, None)


def test_a_row_stops_waiting_for_a_missing_signal(client):
    *_, last = answers(client, "waiting", [*plant(30), {"time": START + 30, "u": 40}])
    assert (last["time"], last["outputs"]["y"]["measured"]) == (START + 30, None)


def test_models_with_several_inputs_and_outputs_share_a_topic(client):
    rows = [
        a | {"v": b["u"], "z": -b["y"], "sum": a["y"] + b["y"] / 2}
        for a, b in zip(plant(500, seed=2), plant(500, seed=3), strict=True)
    ]
    client.publish("wide", *rows)
    gains = {"square": {"y": [2, 0], "z": [0, -2]}, "tall": {"sum": [2, 1]}}
    for name, expected in gains.items():
        last, described = client.predictions(name, 500)[-1], client.model(name, 500)
        assert list(last["outputs"]) == list(expected)
        for y, true_gains in expected.items():
            assert last["outputs"][y]["measured"] == rows[-1][y]
            assert last["outputs"][y]["predicted"] == approx(rows[-1][y], abs=0.1)
            channels = described["outputs"][y]["inputs"]
            assert [channels[u]["gain"] for u in "uv"] == approx(true_gains, abs=0.1)


def test_a_forecast_holds_the_inputs_where_they_are(client):
    rows = plant(353)
    y = answers(client, "ahead", rows)[-1]["outputs"]["y"]
    settled = 400 + 2 * (rows[-1]["u"] - 40)
    expected = [settled + (rows[-1]["y"] - settled) * 0.8**lead for lead in range(1, 13)]
    assert y["forecast"] == approx(expected, abs=0.1)
    assert y["forecast"][0] == approx(y["next"])


def test_bad_messages_are_counted_logged_once_and_change_nothing(daemon, client):
    bad = {
        "unreadable": [b'{"time": 17724', b"21.5\xb0C", b"", b"[" * 50],
        "bad_time": [{"time": "soon", "u": 1, "y": 2}],
        "no_field": [{"time": START, "other": 1}, b"3"],
    }
    rows = plant(50)
    for row in rows:
        client.publish("dirty", *(body for bodies in bad.values() for body in bodies), row)
    assert figures(client.predictions("dirty", 50)) == figures(answers(client, "clean", rows))
    for reason, bodies in bad.items():
        assert daemon.metric("messages_skipped_total", reason=reason) == 50 * len(bodies)
    assert 1 <= daemon.log.count("skipped a message on 'dirty'") <= 2 * len(bad)
    assert daemon.metric("connections_total") == 1


def test_a_repeated_message_is_answered_once(daemon, client):
    rows = plant(30)
    client.publish("twice", *(row for row in rows for _ in range(2)))
    until(lambda: daemon.metric("readings_skipped_total", model="twice", reason="repeated") == 60)
    assert [one["time"] for one in client.predictions("twice", 30)] == [r["time"] for r in rows]


def test_a_retained_value_is_learnt_only_with_a_stamp(daemon):
    until(lambda: daemon.metric("messages_skipped_total", reason="retained") == 1)
    until(lambda: daemon.metric("samples_total", model="dated") == 1)
    assert daemon.metric("samples_total", model="stale") == 0
    assert daemon.metric("last_sample_timestamp_seconds", model="stale") is None


def test_metrics_tell_how_a_model_is_doing(daemon, client):
    began, rows = time.time(), plant(600)
    rows[100]["y"] = None
    messages, timed = daemon.metric("messages_total"), daemon.metric("latency_seconds_count")
    assert daemon.metric("prediction_error", model="measured") is None
    answers(client, "measured", rows)
    until(lambda: daemon.metric("latency_seconds_count") >= timed + 600)
    assert daemon.metric("messages_total") >= messages + 600
    assert daemon.metric("latency_seconds_sum") > 0
    assert daemon.metric("samples_total", model="measured") == 600
    assert daemon.metric("samples_skipped_total", model="measured", output="y") >= 1
    y = client.model("measured", 600)["outputs"]["y"]
    assert 0.01 < daemon.metric("prediction_error", model="measured") == y["error"] < 0.2
    assert 0.6 < daemon.metric("prediction_skill", model="measured", horizon="1") == y["skill"] < 1
    assert began < daemon.metric("last_sample_timestamp_seconds", model="measured") < time.time()
    assert (daemon.metric("connected"), daemon.metric("publications_dropped_total")) == (1, 0)


def test_health_and_readiness(daemon):
    assert daemon.get("/healthz") == (200, "ok\n")
    assert daemon.get("/readyz") == (200, "ready\n")
    assert daemon.get("/")[0] == 200
    assert daemon.get("/other")[0] == 404


class EdgeNode:
    """A Sparkplug node with one device. Its `u` never changes, so only a birth tells it."""

    DATA, COMMANDS = "spBv1.0/Mill/DDATA/edge/Dryer", "spBv1.0/Mill/NCMD/edge"
    DOUBLE = 10

    def __init__(self):
        self._seq = self._row = 0
        self._aliases = {}

    def births(self, **aliases):
        self._seq, self._aliases = 0, aliases
        node, device = self._payload(), self._payload()
        device.metrics.add(
            name="u", alias=aliases["u"], datatype=self.DOUBLE, double_value=40
        ).timestamp = 1000 * (START - 3600)
        device.metrics.add(name="y", alias=aliases["y"], datatype=self.DOUBLE, is_null=True)
        return [("spBv1.0/Mill/NBIRTH/edge", node), ("spBv1.0/Mill/DBIRTH/edge/Dryer", device)]

    def data(self, count):
        """Each `y` is the number of its row."""
        messages = []
        for _ in range(count):
            self._row += 1
            body = self._payload()
            body.metrics.add(alias=self._aliases["y"], double_value=self._row)
            messages.append((self.DATA, body))
        return messages

    def _payload(self):
        self._seq += 1
        return Payload(timestamp=1000 * (START + self._row), seq=self._seq - 1)


def test_sparkplug_through_disorder_and_restarts(mosquitto, bench):
    def send(messages):
        for topic, body in messages:
            client.publish(topic, body.SerializeToString())

    def expect_rows(first, last):
        """A row has a prediction only if its input is known."""
        heard = client.heard["duhamel/prediction/dryer"]
        until(lambda: heard and heard[-1]["time"] == START + last)
        rows = {one["time"] - START: one["outputs"]["y"] for one in heard}
        measured = {row: y["measured"] for row, y in rows.items() if y["measured"] is not None}
        assert {row: y for row, y in measured.items() if row >= first} == {
            row: row for row in range(first, last + 1)
        }
        assert all(rows[row]["predicted"] is not None for row in range(last - 9, last + 1))

    broker, node = bench.broker(), EdgeNode()
    u, y = ({"topic": node.DATA, "field": name} for name in "uy")
    models = {"dryer": model(None, {"u": u}, {"y": y}, wait="200ms")}
    daemon = bench.daemon(broker, models, mqtt={"request_rebirth": True})
    client = bench.client(broker)
    messages = node.births(u=1, y=2) + node.data(40)
    for first in (0, 10, 20):  # The device's birth comes before the node's, too.
        messages[first], messages[first + 1] = messages[first + 1], messages[first]
    send(messages)
    expect_rows(1, 40)
    assert daemon.metric("messages_skipped_total") == 0

    # The node is back first, so the birth that swaps its aliases is missed.
    broker.stop()
    node.births(u=2, y=1)
    broker.start()
    until(lambda: daemon.metric("connections_total") == 2 and daemon.ready)
    client = bench.client(broker)
    send(node.data(3))
    until(lambda: daemon.metric("messages_skipped_total", reason="awaiting_birth") == 3)
    send(node.births(u=2, y=1) + node.data(40))
    expect_rows(44, 83)

    daemon.stop()
    daemon.start()
    commands, requests = bench.client(broker, node.COMMANDS), []  # These are not text.
    commands._paho.on_message = lambda _client, _data, message: requests.append(message.payload)
    send(node.data(3))
    (request,) = until(lambda: requests)
    assert Payload.FromString(request).metrics[0].name == "Node Control/Rebirth"
    send(node.births(u=1, y=2) + node.data(40))
    expect_rows(87, 126)
