"""The probe, with a loop that runs in real time and adds the bias as a PLC would."""

import asyncio
import contextlib
import random
import signal
import threading
import time

import pytest
from rig import Client, duhamel, model, until

from duhamel.adapters.http.metrics import Traffic
from duhamel.adapters.mqtt.broker import Broker
from duhamel.adapters.stamps import SECOND
from duhamel.daemon.config.types import Input, Model, Output, Probe
from duhamel.daemon.engine.engine import Engine
from duhamel.daemon.live.connection import stay_connected
from duhamel.daemon.probing.probe import Host
from duhamel.daemon.probing.probes import Probes

PERIOD, AMPLITUDE, BAND = 0.005, 1.0, (396, 404)
BIAS, COMMAND = "duhamel/probe/loop/u", "duhamel/command/probe/loop/u"
NO_RETAINING = "retain_available false"


class Loop(threading.Thread):
    """Gain 2, a lag of 10 rows and 2 of dead time, under PI control at a fixed set point."""

    def __init__(self, broker, history=0):
        super().__init__()
        self.client, self.row = Client(broker), int(time.time() / PERIOD) - history
        self.changes, self.outputs, self.ending = {}, [], threading.Event()

    @property
    def biases(self):
        return self.client.heard[BIAS]

    def run(self):
        draw, state, load, integral, moves = random.Random(0), 0.0, 0.0, 0.0, [0.0] * 3
        while not self.ending.wait(self.row * PERIOD - time.time()):
            load = 0.95 * load + draw.gauss(0, 0.05)
            y = state + load + draw.gauss(0, 0.03)
            integral -= y / 10
            last = self.biases[-1] if self.biases else {"expires": 0}
            moves = [
                *moves[1:],
                0.3 * (integral - y) + (last["bias"] if time.time() < last["expires"] else 0),
            ]
            state += 0.095 * (2 * moves[0] - state)
            self.outputs.append(400 + y)
            body = {
                "time": self.row * PERIOD,
                "u": 40 + moves[-1],
                "y": 400 + y,
                "on": 1,
            } | self.changes
            self.client.post(
                "plant/loop", {key: value for key, value in body.items() if value is not None}
            )
            self.row += 1


@contextlib.contextmanager
def probed(bench, history=0, estimator="rls", lines=(), version="auto", **probe):
    broker = bench.broker(*lines)
    options = {"amplitude": AMPLITUDE, "longest": "5min", "band": {"y": list(BAND)}} | probe
    inputs = {"u": {"topic": "plant/loop", "field": "u", "probe": options}}
    enabled = {"topic": "plant/loop", "field": "on"}
    settings = {"period": "5ms", "estimator": estimator, "enabled": enabled, "wait": "100ms"}
    models = {"loop": model("plant/loop", inputs, **settings)}
    daemon = bench.daemon(broker, models, mqtt={"version": version})
    loop = Loop(broker, history)
    with loop.client:
        loop.start()
        try:
            until(lambda: (daemon.metric("samples_total") or 0) > history + 20)
            until(lambda: loop.biases or NO_RETAINING in lines)
            yield broker, daemon, loop
        finally:
            loop.ending.set()
            loop.join()
    assert all(abs(message["bias"]) <= AMPLITUDE for message in loop.biases)
    assert all(topic.startswith("duhamel/") for topic in loop.client.heard)


def start(loop):
    loop.client.publish(COMMAND, b"start")
    until(lambda: loop.biases[-1]["bias"])


def stopped(loop, cause):
    until(lambda: not loop.biases[-1]["running"])
    assert cause in loop.biases[-1]["reason"] and loop.biases[-1]["bias"] == 0


def test_a_quiet_loop_is_trusted_only_once_it_is_probed(bench, mosquitto):
    with probed(bench, 2000, "auto") as (_, daemon, loop):

        def channel():
            return loop.client.wait("duhamel/model/loop")[-1]["outputs"]["y"]["inputs"]["u"]

        until(lambda: channel()["code"] == "feedback_only")
        assert not any(message["running"] for message in loop.biases)
        result = duhamel("probe", "start", "plant.yaml", "loop", cwd=daemon.folder)
        assert (result.returncode, result.stdout) == (0, "The probe of u is running.\n")
        until(lambda: loop.biases[-1]["bias"])
        stopped(loop, "the model is trusted")
        until(lambda: channel()["trusted"])
        assert channel()["gain"] == pytest.approx(2, rel=0.1)
        assert BAND[0] < min(loop.outputs) and max(loop.outputs) < BAND[1]
        kinds = [event["kind"] for event in loop.client.wait("duhamel/event/loop", 2)]
        assert kinds == ["probe_started", "probe_stopped"]


def test_each_trouble_stops_it_until_a_person_starts_it_again(bench, mosquitto):
    with probed(bench, estimator="kernel", shape="sines") as (_, daemon, loop):
        for change, cause in (
            ({"y": 405}, "y is outside its band"),
            ({"on": 0}, "disabled"),
            ({"y": None}, "y is stale"),
        ):
            start(loop)
            assert daemon.metric("probe_running") == 1
            loop.changes = change
            stopped(loop, cause)
            refusal = duhamel("probe", "start", "plant.yaml", "loop", cwd=daemon.folder)
            assert refusal.returncode == 2 and cause in refusal.stderr
            loop.changes = {}
            time.sleep(0.5)
            assert not loop.biases[-1]["running"]
        start(loop)
        assert duhamel("probe", "stop", "plant.yaml", "loop", cwd=daemon.folder).returncode == 0
        stopped(loop, "a person")
        start(loop)
        loop.ending.set()
        stopped(loop, "stale")


def test_it_ends_at_its_longest_duration_and_at_an_edit(bench, mosquitto):
    with probed(bench, estimator="kernel", longest="1s", shape="step") as (_, daemon, loop):
        start(loop)
        stopped(loop, "longest duration")
        start(loop)
        daemon.configure(models={"loop": daemon.settings["models"]["loop"] | {"horizon": 2}})
        daemon.signal(signal.SIGHUP)
        until(lambda: loop.biases[-1]["reason"] == "no one has started it")
        start(loop)


@pytest.mark.parametrize(("end", "cause"), [("kill", "has gone"), ("stop", "has stopped")])
def test_it_ends_with_the_daemon_and_no_old_command_starts_it(bench, mosquitto, end, cause):
    with probed(bench, estimator="kernel", shape="pulse") as (broker, daemon, loop):
        start(loop)
        getattr(daemon, end)()
        stopped(loop, cause)
        assert broker.retained(BIAS)["bias"] == 0
        loop.client.publish(COMMAND, b"start", retain=True)
        count = len(loop.biases)
        daemon.start()
        until(lambda: len(loop.biases) > count)
        time.sleep(1)
        assert not any(message["running"] for message in loop.biases[count:])


def test_a_frozen_daemon_lets_the_bias_expire_and_does_not_go_on(bench, mosquitto):
    with probed(bench, estimator="kernel") as (_, daemon, loop):
        start(loop)
        daemon.signal(signal.SIGSTOP)
        until(lambda: loop.biases[-1]["expires"] < time.time())
        count = len(loop.biases)
        daemon.signal(signal.SIGCONT)
        until(lambda: not loop.biases[-1]["running"])
        assert not any(message["bias"] for message in loop.biases[count:])


def test_a_backlog_never_drives_it(bench, mosquitto):
    with probed(bench, estimator="kernel") as (_, _, loop):
        loop.ending.set()
        loop.join()
        time.sleep(3)
        for batch in range(5):
            rows = range(loop.row + 20 * batch, loop.row + 20 * batch + 20)
            loop.client.publish(
                "plant/loop", *({"time": r * PERIOD, "u": 40, "y": 400, "on": 1} for r in rows)
            )
            loop.client.publish(COMMAND, b"start")
        until(lambda: "stale" in loop.biases[-1]["reason"])
        assert not any(message["running"] for message in loop.biases)


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_it_does_not_start_where_its_zero_cannot_be_retained(bench, mosquitto, version):
    with probed(bench, lines=[NO_RETAINING], version=version) as (_, daemon, loop):
        result = duhamel("probe", "start", "plant.yaml", "loop", cwd=daemon.folder)
        assert result.returncode == 2 and "the broker retains no messages" in result.stderr
        assert not any(message["running"] for message in loop.biases)


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_at_qos_0_its_will_still_leaves_a_retained_zero(bench, mosquitto, version):
    settings = {"estimator": "kernel", "lines": ["max_qos 0"], "version": version}
    with probed(bench, **settings) as (broker, daemon, loop):
        assert duhamel("probe", "start", "plant.yaml", "loop", cwd=daemon.folder).returncode == 0
        until(lambda: loop.biases[-1]["bias"])
        daemon.kill()
        stopped(loop, "has gone")
        assert broker.retained(BIAS)["reason"] == "the daemon has gone"


def test_it_does_not_start_once_the_broker_has_refused_its_zero(bench):
    broker = bench.mock_broker()
    broker.confirmation = 0x87
    options = Probe(amplitude=AMPLITUDE, longest=60 * SECOND, band={"y": BAND})
    wiring = Model(SECOND, {"u": Input("u", probe=options)}, {"y": Output("y")})
    address = Broker("127.0.0.1", broker.port, client_id="test")
    probes = Probes(Host(address, stay_connected, Traffic(), print, time.time_ns))

    async def start_it():
        probes.configure(Engine({"loop": wiring}))
        async with probes.serving():
            await asyncio.to_thread(until, lambda: broker.heard(BIAS))
            broker.deliver(COMMAND, "start")
            await asyncio.to_thread(until, lambda: len(broker.heard(BIAS)) > 1)

    asyncio.run(start_it(), loop_factory=asyncio.SelectorEventLoop)
    assert "not started: the broker refused a message" in broker.heard(BIAS)[1]["reason"]
