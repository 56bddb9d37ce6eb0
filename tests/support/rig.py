"""A broker, the real daemon and a client, each on loopback. As a script: the embedded broker."""

import asyncio
import csv
import getpass
import http.client
import json
import os
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from pathlib import Path

import paho.mqtt.client as paho
import pytest
import yaml
from forking import CAN_FORK, Fork
from paho.mqtt.enums import CallbackAPIVersion
from prometheus_client.parser import text_string_to_metric_families

from duhamel.adapters.mqtt.embedded_broker import embedded_broker, free_port

DUHAMEL = shutil.which("duhamel", path=Path(sys.executable).parent) or "duhamel"
MOSQUITTO = shutil.which(os.environ.get("MOSQUITTO", "mosquitto")) or (
    None if "MOSQUITTO" in os.environ else shutil.which("mosquitto", path="/usr/sbin")
)
PATIENCE, COLD_START = 60, 300  # Seconds. Only a failing test waits so long.
START = 1_772_445_600
STATUS = "duhamel/status/test"


def needs(name, path=None):
    """A program's path. Without it the test is skipped or, with DUHAMEL_SKIP_NOTHING, fails."""
    if not (path := path or shutil.which(name)):
        end = pytest.fail if os.environ.get("DUHAMEL_SKIP_NOTHING") == "1" else pytest.skip
        end(f"this needs {name}")
    return path


def until(condition, seconds=PATIENCE):
    """Waits for a true value, and returns it."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.01)
    return value


def get(port, path, **headers):
    """The status and the text, or None and the error."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    try:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode()
    except OSError as error:
        return None, str(error)
    finally:
        connection.close()


def spawn(command, cwd, stdout, stderr, forked):
    """Starts a process that adds its output to two files. Only `duhamel` can be `forked`."""
    with stdout.open("ab") as out, stderr.open("ab") as errors:
        if forked and CAN_FORK:
            return Fork(command[1:], cwd, stdout, stderr)
        return subprocess.Popen(command, stdout=out, stderr=errors, cwd=cwd)


def duhamel(*arguments, cwd=None):
    """Runs a command to its end."""
    command = [DUHAMEL, *map(str, arguments)]
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "stdout"), Path(folder, "stderr")
        process = spawn(command, cwd or Path.cwd(), *files, forked=True)
        try:
            status = process.wait(COLD_START)
        finally:
            process.kill()
        texts = [file.read_text(encoding="utf-8") for file in files]
    return subprocess.CompletedProcess(command, status, *texts)


def plant(count, seed=0):
    """Rows of a first-order lag from u to y: gain 2, time constant 4.48 s, dead time 1 s."""
    draw, rows, moves, state = random.Random(seed), [], [0.0, 0.0], 0.0
    for row in range(count):
        state = 0.8 * state + 0.4 * moves[-2]
        moves.append(draw.uniform(-3, 3) if row % 7 == 0 else moves[-1])
        y = 400 + state + draw.gauss(0, 0.01)
        rows.append({"time": START + row, "u": round(40 + moves[-1], 4), "y": round(y, 4)})
    return rows


def model(topic, inputs=("u",), outputs=("y",), **settings):
    """A model whose signals are fields of one topic. A dict of signals is taken as it is."""

    def signals(names):
        return names if type(names) is dict else {n: {"topic": topic, "field": n} for n in names}

    wiring = {"inputs": signals(inputs), "outputs": signals(outputs)}
    return {"period": "1s", "estimator": "rls", **wiring, **settings}


def replayed(rows, folder, inputs="u", outputs="y"):
    """What `duhamel replay` predicts for the rows: the lines of predictions.csv."""
    with (folder / "rows.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    options = "--inputs", inputs, "--outputs", outputs, "--estimator", "rls", "--out", "out"
    result = duhamel("replay", "rows.csv", *options, cwd=folder)
    assert result.returncode == 0, result.stderr
    with (folder / "out" / "predictions.csv").open(newline="") as file:
        lines = list(csv.DictReader(file))
    return [{key: float(cell) if cell else None for key, cell in line.items()} for line in lines]


class Program:
    """A process that can be stopped, killed and started again. Its output gathers in `log`."""

    def __init__(self, folder, command, forked=False):
        self.folder, self._command, self._process = folder, command, None
        self._forked = forked

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    @property
    def running(self):
        return self._process is not None and self._process.poll() is None

    @property
    def pid(self):
        return self._process.pid

    def launch(self):
        assert not self.running
        log = self.folder / "log"
        self._process = spawn(self._command, self.folder, log, log, self._forked)

    def until(self, condition, seconds=PATIENCE):
        """As `until`, but fails at once if the process ends."""

        def alive_and_true():
            assert self.running, self.log
            return condition()

        return until(alive_and_true, seconds)

    def signal(self, number):
        assert self._process
        self._process.send_signal(number)

    def wait(self):
        """Returns the exit status."""
        assert self._process
        return self._process.wait(COLD_START)

    def stop(self):
        assert self._process
        self._process.terminate()
        return self.wait()

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()


class Broker(Program):
    """Mosquitto, with `lines` added to its configuration, or else the embedded broker."""

    def __init__(self, folder, lines=(), embedded=False):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.embedded = embedded or not MOSQUITTO
        if embedded or not MOSQUITTO:
            assert not lines, "configuration lines need Mosquitto"
            super().__init__(folder, [sys.executable, __file__, str(self.port)])
            return
        usual = [f"user {getpass.getuser()}", f"listener {self.port} 127.0.0.1"]
        usual += ["allow_anonymous true", "set_tcp_nodelay true"]
        (folder / "mosquitto.conf").write_text("\n".join([*usual, *lines, ""]))
        super().__init__(folder, [MOSQUITTO, "-c", "mosquitto.conf"])

    def start(self):
        self.launch()
        self.until(self._listening)

    def retained(self, topic):
        """What a new subscriber is given."""
        with Client(self, topic) as client:
            return client.wait(topic)[0]

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Daemon(Program):
    """A test of the program's own start or end turns `forked` off."""

    def __init__(self, folder, broker, models, forked=True, **settings):
        super().__init__(folder, [DUHAMEL, "run", "plant.yaml"], forked)
        self.port = free_port()
        version = "3.1.1" if broker.embedded else "auto"  # Falling back takes seconds.
        self.settings = {
            "mqtt": {"url": broker.url, "version": version, **settings.pop("mqtt", {})},
            "http": f"127.0.0.1:{self.port}",
            "instance": "test",
            "refresh": "100ms",
        }
        self.configure(models=models, **settings)

    def configure(self, **settings):
        """Rewrites the file. None removes a key."""
        self.settings = {k: v for k, v in (self.settings | settings).items() if v is not None}
        (self.folder / "plant.yaml").write_text(yaml.safe_dump(self.settings, sort_keys=False))

    def start(self, ready=True):
        """Waits until it is subscribed or, without `ready`, until it serves HTTP."""
        self.launch()
        self.until(lambda: self.ready if ready else self.get("/healthz")[0] == 200, COLD_START)

    @property
    def ready(self):
        return self.get("/readyz")[0] == 200

    def get(self, path):
        return get(self.port, path)

    def metric(self, name, **labels):
        """The sum of the samples of duhamel_<name> that have these labels, or None."""
        status, text = self.get("/metrics")
        assert status == 200, text
        values = [
            sample.value
            for family in text_string_to_metric_families(text)
            for sample in family.samples
            if sample.name == f"duhamel_{name}" and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None


class Client:
    """Plays the plant, and keeps what it hears, by topic. It lasts for one connection."""

    def __init__(self, broker, topic="duhamel/#", user=None):
        self.heard, subscribed = defaultdict(list), threading.Event()
        self._paho = paho.Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        self._paho.on_subscribe = lambda *_: subscribed.set()
        self._paho.on_message = self._keep
        self._paho.max_inflight_messages = 0
        self._paho.username_pw_set(user)
        self._paho.connect("127.0.0.1", broker.port)
        self._paho.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._paho.subscribe(topic, 1)
        self._paho.loop_start()
        assert subscribed.wait(PATIENCE)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._paho.disconnect()
        self._paho.loop_stop()

    def publish(self, topic, *bodies, retain=False):
        """At QoS 1, and as JSON unless bytes. Returns once the broker has them all."""
        payloads = [body if type(body) is bytes else json.dumps(body) for body in bodies]
        for start in range(0, len(payloads), 100):
            part = payloads[start : start + 100]
            for receipt in [self._paho.publish(topic, payload, 1, retain) for payload in part]:
                receipt.wait_for_publish(PATIENCE)
                assert receipt.is_published()

    def post(self, topic, body):
        """At QoS 0, without waiting."""
        self._paho.publish(topic, json.dumps(body))

    def wait(self, topic, count=1):
        """All that was heard on a topic, once that is at least `count` messages."""
        until(lambda: len(self.heard[topic]) >= count)
        return list(self.heard[topic])

    def predictions(self, name, count):
        return self.wait(f"duhamel/prediction/{name}", count)

    def model(self, name, samples):
        """The model message that covers this many rows."""
        heard = self.heard[f"duhamel/model/{name}"]
        return until(lambda: next((one for one in heard if one["samples"] == samples), None))

    def _keep(self, _client, _data, message):
        text = message.payload.decode()
        self.heard[message.topic].append(json.loads(text) if text[:1] in ("{", "[") else text)


async def _serve(port):
    async with embedded_broker(port):
        await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(_serve(int(sys.argv[1])))
