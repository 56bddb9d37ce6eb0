"""The daemon behind brokers with limits, announced or not."""

import signal
import sys
import time

import pytest
from rig import START, STATUS, duhamel, model, plant, until

OVEN = {"oven": model("oven")}
EVENTS, PREDICTIONS, BATCHES = "duhamel/event/test", "duhamel/prediction/oven", "duhamel/prediction"
ROOMY = "max_queued_messages 0"
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
both_versions = pytest.mark.parametrize("version", ["5", "3.1.1"])


def rows_of(predictions):
    return {round(one["time"] - START) for one in predictions}


def batched_rows(client):
    return rows_of(one for batch in list(client.heard[BATCHES]) for one in batch)


def kinds(events):
    return [event["kind"] for event in events]


@posix
@pytest.mark.parametrize("window", [1, 10])
def test_a_small_window_does_not_limit_the_rate(mosquitto, bench, window):
    """At a window for each regular commit, these would take 250 s: four times the patience."""
    broker, count = bench.broker(f"max_inflight_messages {window}", ROOMY), 1000 * window
    daemon = bench.daemon(broker, OVEN, mqtt={"version": "3.1.1"})
    client = bench.client(broker, "nothing")
    daemon.signal(signal.SIGSTOP)
    client.publish("oven", *plant(count))
    daemon.signal(signal.SIGCONT)
    daemon.until(lambda: daemon.metric("samples_total") >= count / 2)
    daemon.kill()  # What was acknowledged early must be in the journal.
    daemon.start()
    daemon.until(lambda: daemon.metric("samples_total") == count)


def test_a_window_smaller_than_the_one_asked_for_is_found(bench):
    broker = bench.mock_broker()
    broker.window = 10
    bench.daemon(broker, OVEN)
    broker.deliver("oven", *plant(5000))
    until(lambda: broker.acknowledged == 5000)
    assert rows_of(broker.heard(PREDICTIONS)) == set(range(5000))


@pytest.mark.parametrize("window", [1, 10])
def test_an_unstamped_backlog_is_not_learnt_behind_a_small_window(mosquitto, bench, window):
    broker = bench.broker(f"max_inflight_messages {window}", ROOMY)
    daemon = bench.daemon(broker, OVEN, mqtt={"version": "3.1.1"})
    client = bench.client(broker, "nothing")
    daemon.stop()
    client.publish("oven", *[{"u": 1, "y": 2}] * 500)
    daemon.start()
    daemon.until(lambda: daemon.metric("messages_total") == 500)
    assert daemon.metric("messages_skipped_total", reason="queued") == 500

    def a_fresh_one_is_taken():
        client.publish("oven", {"u": 1, "y": 2})
        return daemon.metric("last_sample_timestamp_seconds")

    daemon.until(a_fresh_one_is_taken)


def test_it_says_when_it_falls_behind_and_when_it_has_caught_up(bench):
    broker = bench.mock_broker()
    broker.window, broker.delay = 10, 0.005
    daemon = bench.daemon(broker, OVEN)
    broker.deliver("oven", *plant(20_000))
    until(lambda: broker.heard(EVENTS))
    status, reason = daemon.get("/readyz")
    assert (status, daemon.metric("behind")) == (503, 1)
    assert "falling behind" in reason and "falling behind" in daemon.log
    broker.forget_queue()
    until(lambda: kinds(broker.heard(EVENTS)) == ["fell_behind", "caught_up"])
    assert (daemon.ready, daemon.metric("behind")) == (True, 0)


@pytest.mark.parametrize(
    ("line", "version", "qos"),
    [
        ("max_packet_size 131072", "5", 0),
        ("max_packet_size 20000", "5", 1),
        ("max_packet_size 20000", "3.1.1", 0),
        ("message_size_limit 20000", "5", 1),
    ],
)
def test_batches_are_split_to_the_brokers_packets(mosquitto, bench, line, version, qos):
    broker, models = bench.broker(line, ROOMY), {"oven": model("oven", horizon=10)}
    mqtt = {"version": version, "prediction_qos": qos}
    daemon, client = bench.daemon(broker, models, publish="batch", mqtt=mqtt), bench.client(broker)
    daemon.stop()
    client.publish("oven", *plant(1000))
    daemon.start(ready=False)
    daemon.until(lambda: len(batched_rows(client)) == 1000 and daemon.ready)
    assert daemon.metric("publications_dropped_total") == 0
    assert "uses the id" not in daemon.log
    if "packet" in line and version == "5":  # Only then is the limit announced.
        assert daemon.metric("connections_total") == 1


def test_batches_from_the_store_are_split_for_a_stricter_broker(mosquitto, bench):
    deaf, models = bench.mock_broker(), {"oven": model("oven", horizon=10)}
    deaf.confirmation = None
    daemon = bench.daemon(deaf, models, publish="batch", mqtt={"prediction_qos": 1})
    deaf.deliver("oven", *plant(300))
    until(lambda: deaf.acknowledged == 300)
    daemon.kill()
    strict = bench.broker("max_packet_size 5000")
    client = bench.client(strict)
    daemon.configure(mqtt={"url": strict.url})
    daemon.start()
    until(lambda: len(batched_rows(client)) == 300)
    assert daemon.metric("connections_total") == 1
    assert "had no session" in daemon.log


@both_versions
def test_a_message_that_can_never_fit_is_named_and_holds_nothing_up(mosquitto, bench, version):
    broker = bench.broker("max_packet_size 4500")
    models = {"oven": model("oven"), "far": model("far", horizon=200)}
    daemon, client = bench.daemon(broker, models, mqtt={"version": version}), bench.client(broker)
    client.publish("far", *plant(40))
    daemon.until(lambda: "refused a message on 'duhamel/prediction/far'. It takes" in daemon.log)
    client.publish("oven", *plant(50))
    daemon.until(lambda: len(rows_of(client.heard[PREDICTIONS])) == 50)
    assert daemon.metric("publications_dropped_total") > 0


@both_versions
@pytest.mark.parametrize(
    ("lines", "told"),
    [
        (["retain_available false"], ["retains no messages"]),
        (["max_qos 0"], ["takes only QoS 0", "grants only QoS 0 on 1 topic(s), such as oven"]),
        (["retain_available false", "max_qos 0"], ["retains no", "takes only", "grants only"]),
    ],
    ids=["retain", "qos", "both"],
)
def test_it_works_without_retaining_or_qos_1_and_says_so(mosquitto, bench, version, lines, told):
    broker = bench.broker(*lines)
    client = bench.client(broker)
    daemon = bench.daemon(broker, OVEN, mqtt={"version": version, "prediction_qos": 1})
    for row in plant(30):
        client.post("oven", row)
    assert rows_of(client.predictions("oven", 30)) == set(range(30))
    client.model("oven", 30)
    events = client.wait(EVENTS, len(told))
    assert set(kinds(events)) == {"broker_limited"}
    for words, event in zip(told, events, strict=True):
        assert words in event["message"] and words in daemon.log
    assert daemon.metric("connections_total") == 1
    daemon.kill()
    assert client.wait(STATUS, 2) == ["online", "offline"]


def test_a_shortened_session_and_a_lowered_subscription_are_told_once(bench):
    broker = bench.mock_broker(SessionExpiryInterval=3600)
    broker.grant = 0
    daemon = bench.daemon(broker, OVEN)
    broker.hang_up()
    daemon.until(lambda: daemon.log.count("online at") == 2)
    assert daemon.log.count("keeps the session for 3,600 s, not the 604,800 s") == 1
    assert daemon.log.count("grants only QoS 0") == 1


@pytest.mark.parametrize("end", ["hang_up", "kill"])
def test_predictions_that_were_never_confirmed_are_sent_again(bench, end):
    broker = bench.mock_broker()
    daemon = bench.daemon(broker, OVEN, mqtt={"prediction_qos": 1})
    broker.confirmation = None
    broker.deliver("oven", *plant(40))
    until(lambda: broker.acknowledged == 40)
    time.sleep(1.5)  # Long enough to ask the broker, and to be misled by its ping's answer.
    broker.deliver("oven", plant(41)[-1])  # Its entry records what counts as delivered.
    until(lambda: broker.acknowledged == 41)
    broker.confirmation = 0
    if end == "kill":
        daemon.kill()
        daemon.start()
    else:
        broker.hang_up()
    until(lambda: rows_of(broker.heard(PREDICTIONS, connection=2)) == set(range(41)))


def test_the_brokers_reason_for_hanging_up_is_told_and_no_rival_is_blamed(bench):
    broker = bench.mock_broker()
    daemon = bench.daemon(broker, OVEN)
    for connection in range(1, 4):
        daemon.until(lambda n=connection: daemon.log.count("online at") == n)
        broker.hang_up(0x96)
    daemon.until(lambda: daemon.log.count("online at") == 4)
    assert "the broker ended the connection: message rate too high" in daemon.log
    assert "uses the id" not in daemon.log
    broker.hang_up(0x8E)
    daemon.until(lambda: "another client uses the id 'duhamel-test'" in daemon.log)


def test_a_broker_that_hangs_up_at_a_request_is_not_taken_for_a_rival(bench):
    broker = bench.mock_broker()
    broker.most_topics = 0
    daemon = bench.daemon(broker, OVEN, start=False)
    daemon.start(ready=False)
    daemon.until(lambda: "before the broker had answered" in daemon.log)
    assert "uses the id" not in daemon.log


def test_discovery_names_a_broker_without_wildcards(bench, tmp_path):
    broker = bench.mock_broker(WildcardSubscriptionAvailable=0)
    result = duhamel("discover", broker.url, cwd=tmp_path)
    assert result.returncode != 0 and "It allows no wildcards" in result.stderr
    assert broker.requests == []
