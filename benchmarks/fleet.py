"""A large fleet at 1 Hz in one process: its memory, and what a scrape or an open page delays.

python benchmarks/fleet.py ESTIMATOR MODELS ROWS    (needs Mosquitto and Chromium)

ROWS are sent as a backlog first. They should be enough to fill each model's record.
"""

import itertools
import shutil
import socket
import sys
import tempfile
import threading
import time
from pathlib import Path

import msgspec
import numpy as np
import paho.mqtt.client as paho
import psutil
from paho.mqtt.enums import CallbackAPIVersion
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from browsing import QUIET
from rig import Broker, Daemon, model, until

PER_MESSAGE, SECONDS, ROWS_AHEAD = 100, 15, 5
VISITS = {
    "after a gap": None,  # From the backlog to the present.
    "alone": None,
    "scraped": "/metrics",
    "fleet page": "/#",
    "model page": "/#m7?last=1e9",
    "loops page": "/#?tab=loops",
    "events page": "/#?tab=events",
}


class Stamp(msgspec.Struct):
    model: str
    time: float


class Plant:
    def __init__(self, port: int, models: int) -> None:
        self.topics, self.answered, self.sent, self.waits = models // PER_MESSAGE, 0, {}, []
        self._rng, self._u, self._y = np.random.default_rng(0), np.zeros(models), np.zeros(models)
        self._names = [f"{signal}{i}" for signal in "uy" for i in range(PER_MESSAGE)]
        self.client = paho.Client(CallbackAPIVersion.VERSION2)
        self.client.on_message, self.client.max_inflight_messages = self._hear, 0
        self.client.connect("127.0.0.1", port)
        self.client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.client.subscribe("duhamel/prediction")
        self.client.loop_start()

    def publish(self, stamp: int, paced: bool) -> None:
        noise, moves = self._rng.normal(size=(2, len(self._u)))
        self._y = 0.9 * self._y + 0.2 * self._u + 0.02 * noise
        self._u = np.where(self._rng.random(len(moves)) < 0.1, moves, self._u)
        table = np.hstack([x.round(4).reshape(-1, PER_MESSAGE) for x in (self._u, self._y)])
        for topic, values in enumerate(table.tolist()):
            if paced:
                time.sleep(max(stamp + topic / self.topics - time.time(), 0))
                self.sent[topic, stamp] = time.time()
            body = dict(zip(self._names, values, strict=True), time=stamp)
            self.client.publish(f"plant/{topic}", msgspec.json.encode(body), 1)

    def keep_publishing(self) -> None:
        for stamp in itertools.count(int(time.time()) + 1):
            self.publish(stamp, paced=True)

    def _hear(self, _client: object, _data: object, message: paho.MQTTMessage) -> None:
        now, stamps = time.time(), msgspec.json.decode(message.payload, type=list[Stamp])
        self.answered += len(stamps)
        keys = ((int(one.model[1:]) // PER_MESSAGE, int(one.time)) for one in stamps[::PER_MESSAGE])
        self.waits += [now - self.sent[key] for key in keys if key in self.sent]


def scrape(daemon: Daemon, path: str | None, done: threading.Event) -> None:
    while path and not done.wait(1):
        assert daemon.get(path)[0] == 200


def browse(daemon: Daemon, path: str, done: threading.Event) -> None:
    """Opens the view, and leaves it open."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page()
        began = time.perf_counter()
        page.goto(f"http://127.0.0.1:{daemon.port}{path}")
        page.wait_for_selector(".verdict")
        print(f"{path} opens in {time.perf_counter() - began:.2f} s")
        done.wait()


def measure(folder: Path, broker: Broker, estimator: str, count: int, rows: int) -> None:
    def wiring(m: int) -> dict:
        signals = [
            {s: {"topic": f"plant/{m // PER_MESSAGE}", "field": f"{s}{m % PER_MESSAGE}"}}
            for s in "uy"
        ]
        return model("", *signals, estimator=estimator)

    models = {f"m{m}": wiring(m) for m in range(count)}
    daemon, plant = (
        Daemon(folder, broker, models, publish="batch", refresh="5s", forked=False),
        Plant(broker.port, count),
    )
    try:
        began = time.time()
        daemon.start()
        print(f"{count:,} {estimator} models: online after {time.time() - began:.1f} s")
        first, process = int(time.time()) - rows, psutil.Process(daemon.pid)
        for row in range(rows):
            plant.publish(first + row, paced=False)
            until(lambda row=row: plant.answered >= (row - ROWS_AHEAD) * count)
        until(lambda: plant.answered >= rows * count)
        # It never pauses from here on, since each gap would be an event of every model.
        threading.Thread(target=plant.keep_publishing, daemon=True).start()
        for name, path in VISITS.items():
            done = threading.Event()
            plant.waits = []
            visit = browse if path and "#" in path else scrape
            (visitor := threading.Thread(target=visit, args=(daemon, path, done))).start()
            time.sleep(SECONDS)
            done.set()
            visitor.join()
            usual, longest = 1e3 * np.quantile(plant.waits, [0.5, 1])
            memory = process.memory_info().rss >> 20
            print(f"{name:11}  median {usual:4.0f} ms, longest {longest:4.0f} ms, {memory} MiB")
    finally:
        plant.client.loop_stop()
        daemon.kill()


def main() -> None:
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        (broker := Broker(Path(one), ["max_queued_messages 1000000"])).start()
        try:
            measure(Path(other), broker, sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
        finally:
            broker.kill()


if __name__ == "__main__":
    main()
