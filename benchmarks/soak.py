"""Ten million samples over 1,000 models, with bad messages, kills and broker restarts.

pip install '.[benchmark]' && python benchmarks/soak.py [ROWS [ESTIMATOR]]    (needs Mosquitto)

It fails unless every sample is answered, every figure is finite and memory stays flat.
"""

import sys
import tempfile
import time
from pathlib import Path

import msgspec
import numpy as np
import paho.mqtt.client as paho
import psutil
from paho.mqtt.enums import CallbackAPIVersion

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from rig import START, Broker, Daemon, model, until

MODELS, PER_MESSAGE, ROWS_AHEAD = 1000, 100, 100
BAD = (b'{"time": 17', b"21.5\xb0C", b"", b"[" * 500)


class Output(msgspec.Struct):
    predicted: float | None
    low: float | None
    high: float | None


class Prediction(msgspec.Struct):
    model: str
    time: float
    outputs: dict[str, Output]


class Plant:
    """Publishes, and files each prediction under its row. Its own session outlives the broker."""

    def __init__(self, port: int, rows: int) -> None:
        self.seen = np.zeros((rows, MODELS), bool)
        self.predicted = np.full((rows, MODELS), np.nan, np.float32)
        self.changed = self.not_finite = 0
        self._decode = msgspec.json.Decoder(list[Prediction]).decode
        self._rng, self._u, self._y = np.random.default_rng(0), np.zeros(MODELS), np.zeros(MODELS)
        self.client = paho.Client(CallbackAPIVersion.VERSION2, "soak", clean_session=False)
        self.client.on_message = self._file
        self.client.reconnect_delay_set(1, 1)
        self.client.connect("127.0.0.1", port)
        self.client.subscribe("duhamel/prediction", 1)
        self.client.loop_start()

    def publish(self, row: int) -> None:
        self._y = 0.9 * self._y + 0.2 * self._u + 0.02 * self._rng.normal(size=MODELS)
        self._u = np.where(self._rng.random(MODELS) < 0.1, self._rng.normal(size=MODELS), self._u)
        parts = (x.round(4).reshape(-1, PER_MESSAGE).tolist() for x in (self._u, self._y))
        for topic, (us, ys) in enumerate(zip(*parts, strict=True)):
            body = {f"{name}{i}": v for name, x in (("u", us), ("y", ys)) for i, v in enumerate(x)}
            self.client.publish(
                f"plant/{topic}", msgspec.json.encode(body | {"time": START + row}), 1
            )
        if row % 10 == 0:
            self.client.publish("plant/0", BAD[row // 10 % len(BAD)], 1)

    def _file(self, _client: object, _data: object, message: paho.MQTTMessage) -> None:
        batch = self._decode(message.payload)
        places = [int(one.time) - START for one in batch], [int(one.model) for one in batch]
        outputs = [one.outputs["y"] for one in batch]
        figures = np.array([(y.predicted, y.low, y.high) for y in outputs], np.float32)
        started = np.array(places[0]) >= 20
        self.not_finite += np.sum(started & ~np.isfinite(figures).all(axis=1))
        self.changed += np.sum(
            started & self.seen[places] & (self.predicted[places] != figures[:, 0])
        )
        self.seen[places], self.predicted[places] = True, figures[:, 0]


def soak(folder: Path, rows: int, estimator: str) -> bool:
    def wired(m: int) -> dict[str, object]:
        topic, i = f"plant/{m // PER_MESSAGE}", m % PER_MESSAGE
        signals = ({name: {"topic": topic, "field": f"{name}{i}"}} for name in "uy")
        return model(topic, *signals, estimator=estimator)

    for name in ("broker", "daemon"):
        (folder / name).mkdir()
    broker = Broker(folder / "broker", ["persistence true", "max_queued_messages 100000"])
    models = {str(m): wired(m) for m in range(MODELS)}
    settings = {"publish": "batch", "refresh": None, "mqtt": {"prediction_qos": 1}}
    daemon, memory, began = Daemon(folder / "daemon", broker, models, **settings), [], time.time()
    try:
        broker.start()
        daemon.start()
        plant = Plant(broker.port, rows)
        for row in range(rows):
            plant.publish(row)
            until(lambda row=row: row < ROWS_AHEAD or plant.seen[row - ROWS_AHEAD].all(), 180)
            if row in (rows // 10, rows // 5, rows * 3 // 10):
                daemon.kill()
                daemon.start()
            if row in (rows // 4, rows * 3 // 4):
                broker.stop()
                broker.start()
            if row > rows // 2 and row % 100 == 0:
                memory.append(psutil.Process(daemon.pid).memory_info().rss / 2**20)
        until(plant.seen.all)
        counted = daemon.metric("samples_total")
        disk = sum(file.stat().st_size for file in (daemon.folder / "state").iterdir()) / 2**20
        plant.client.loop_stop()
    finally:
        daemon.kill()
        broker.kill()
    print(
        f"{plant.seen.sum():,} of {plant.seen.size:,} samples answered and {counted:,.0f} counted, "
        f"in {time.time() - began:.0f} s; {plant.changed} changed, {plant.not_finite} not finite\n"
        f"memory over the second half: {memory[0]:.0f} to {memory[-1]:.0f} MiB; disk {disk:.0f} MiB"
    )
    flat = memory[-1] < 1.05 * memory[0]
    return counted == plant.seen.size and flat and not plant.changed and not plant.not_finite


if __name__ == "__main__":
    rows, estimator = [*sys.argv[1:], *["10000", "rls"][len(sys.argv) - 1 :]]
    with tempfile.TemporaryDirectory() as name:
        sys.exit(not soak(Path(name), int(rows), estimator))
