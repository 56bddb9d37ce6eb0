"""Wrong clocks and dead signals. They take seconds to show, so one daemon has them all at once."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from rig import START, duhamel, model, until

ZONE = "Europe/Oslo"
DAY = 86_400
EARLIER_ROWS = 30  # Sound ones, which show each signal's pace.


def two_devices(name, **input_options):
    u, y = ({"topic": f"{name}/{signal}", "field": "value"} for signal in "uy")
    return model(None, {"u": u | input_options}, {"y": y})


# By model: what becomes of its messages for u and y. None is not sent.
AILMENTS = {
    "sound": lambda u, y: (u, y),
    "behind": lambda u, y: (u, y | {"time": y["time"] - 7}),
    "delayed": lambda u, y: (u, y | {"time": y["time"] - 7}),
    "ahead": lambda u, y: (u | {"time": u["time"] + 3600}, y),
    "dead_input": lambda u, y: (None, y),
    "dead_output": lambda u, y: (u, None),
    "null": lambda u, y: (u | {"value": None}, y),
    "coded": lambda u, y: (u, y | {"value": -9999}),
    "undatable": lambda u, y: (u, y | {"time": "noon"}),
}
MODELS = {name: two_devices(name) for name in AILMENTS}
MODELS |= {name: model(name) for name in ("stopped", "uptime")}
MODELS["behind"]["wait"] = "200ms"  # Five waits pass before late data no longer count as stored.
MODELS["autumn"] = model("autumn", period="60s")
MODELS["jump"] = two_devices("jump", hold=True) | {"wait": "50ms"}


@pytest.fixture(scope="module")
def broker(shared_bench):
    return shared_bench.broker()


@pytest.fixture(scope="module")
def daemon(shared_bench, broker):
    return shared_bench.daemon(broker, MODELS, timezone=ZONE)


@pytest.fixture(scope="module")
def client(shared_bench, broker, daemon):
    """The plant runs until the last test is over."""
    client = shared_bench.client(broker)
    over = threading.Event()

    def run_plant():
        start = time.time()
        row = -EARLIER_ROWS
        while not over.wait(max(start + row - time.time(), 0)):
            u = {"time": start + row, "value": row // 5 % 2}
            y = {"time": start + row, "value": 20 + row % 3}
            for name, ail in AILMENTS.items():
                bodies = ail(u, y) if row >= 0 or name == "behind" else (u, y)
                for signal, body in zip("uy", bodies, strict=True):
                    if body:
                        client.post(f"{name}/{signal}", body)
            if row >= 0:
                both = {"u": u["value"], "y": y["value"]}
                client.post("stopped", both | {"ts": START})
                client.post("uptime", both | {"ts": 1000 * (DAY + row)})
            row += 1

    with ThreadPoolExecutor() as pool:
        plant = pool.submit(run_plant)
        yield client
        over.set()
        plant.result()


def view(daemon, name):
    return json.loads(daemon.get(f"/api/model?name={name}")[1])


def events(client, name, kind):
    return [one for one in client.heard[f"duhamel/event/{name}"] if one["kind"] == kind]


def test_check_names_the_signal_the_cause_and_the_remedy(daemon, client):
    checked = duhamel("check", "plant.yaml", "--connect", "--seconds", 6.5, cwd=daemon.folder)
    assert checked.returncode == 2
    for line in (
        "behind: the stamps of y are 7 s behind",
        "delayed: the stamps of y are 7 s behind",
        "null: u keeps arriving with no value",
        "coded: y sends only the fault code -9999. Check the sensor.",
        "stopped: the stamp of y stands still",
    ):
        assert line in checked.stdout
    assert "sound:" not in checked.stdout


def test_a_set_point_does_not_confirm_its_own_jump(client):
    outputs = [{"time": START + row, "value": row} for row in range(20)]
    client.publish("jump/y", *outputs[:10])
    client.publish("jump/u", *({"time": time.time() + DAY + k, "value": k} for k in range(2)))
    time.sleep(0.5)  # The pause in which every wait ends.
    client.publish("jump/y", *outputs[10:])
    assert [one["time"] for one in client.predictions("jump", 20)] == [y["time"] for y in outputs]


def test_a_backlog_that_begins_in_the_repeated_hour_loses_no_row(client):
    first = datetime(2025, 10, 26, 0, 30, tzinfo=UTC).timestamp()
    times = [first + 60 * row for row in range(120)]
    local = (datetime.fromtimestamp(t, ZoneInfo(ZONE)).replace(tzinfo=None) for t in times)
    client.publish("autumn", *({"time": t.isoformat(), "u": 1, "y": 2} for t in local))
    assert [one["time"] for one in client.predictions("autumn", 120)] == times


@pytest.mark.parametrize("name", ["stopped", "uptime"])
def test_a_stamp_that_is_no_time_gives_rows_in_the_present(daemon, client, name):
    assert abs(client.predictions(name, 6)[-1]["time"] - time.time()) < 60
    assert len(events(client, name, "stamp_stopped")) == (2 if name == "stopped" else 0)
    assert not view(daemon, name)["troubles"]


@pytest.mark.parametrize(
    ("name", "signal", "kind", "cause"),
    [
        ("behind", "y", "signal_unused", "behind"),
        ("ahead", "u", "signal_unused", "ahead"),
        ("dead_input", "u", "signal_stale", "silent"),
        ("dead_output", "y", "signal_stale", "silent"),
        ("null", "u", "signal_unused", "no_value"),
        ("coded", "y", "signal_unused", "fault_code"),
    ],
)
def test_an_event_the_log_and_the_page_tell_of_it(daemon, client, name, signal, kind, cause):
    (event,) = daemon.until(lambda: events(client, name, kind))
    assert event["details"].pop("since") < event["time"]
    assert event["details"] == {"signal": signal, "cause": cause}
    assert f"{name}: {event['message']}" in daemon.log
    shown = view(daemon, name)
    assert (shown["summary"]["stale"], shown["summary"]["stale_signals"]) == (True, [signal])
    assert [trouble["cause"] for trouble in shown["troubles"]] == [cause]


def test_the_model_message_lists_it(daemon, client):
    messages = client.heard["duhamel/model/dead_output"]
    daemon.until(lambda: messages and messages[-1].get("stale_signals") == ["y"])
    for report in (messages[-1], view(daemon, "dead_output")["report"]):
        assert report["outputs"]["y"]["inputs"]["u"]["code"] == "signal_stale"


def test_the_page_says_why_messages_are_skipped(daemon, client):
    (trouble,) = until(lambda: view(daemon, "undatable")["troubles"])
    assert (trouble["cause"], "'noon'" in trouble["message"]) == ("skipped", True)


def test_a_sound_model_stays_fresh(daemon, client):
    until(lambda: not view(daemon, "sound")["summary"]["stale"])
    assert not client.heard["duhamel/event/sound"]
