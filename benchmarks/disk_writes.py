"""What 100 `auto` models at 1 Hz write in a day, as Linux counts it, from a shorter run.

python benchmarks/disk_writes.py [SECONDS [MQTT_VERSION]]

It needs Mosquitto, and TMPDIR on a real disk.
"""

import sys
import tempfile
import time
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from rig import Broker, Client, Daemon, model, plant

MODELS = 100


def gigabytes_a_day(folder: Path, seconds: int, version: str) -> float:
    """Each model has its own messages, spread evenly over the second, which is the worst case."""
    broker = Broker(folder)
    (folder / "daemon").mkdir()
    models = {f"m{m}": model(f"plant/{m}", estimator="auto") for m in range(MODELS)}
    daemon = Daemon(folder / "daemon", broker, models, refresh=None, mqtt={"version": version})
    try:
        broker.start()
        daemon.start()
        written, began = psutil.Process(daemon.pid).io_counters, time.monotonic()
        before = written().write_bytes
        with Client(broker, "unused") as client:
            for second, row in enumerate(plant(seconds)):
                for m in range(MODELS):
                    time.sleep(max(began + second + m / MODELS - time.monotonic(), 0))
                    client.publish(f"plant/{m}", row)
        return (written().write_bytes - before) / (time.monotonic() - began) * 86_400 / 1e9
    finally:
        daemon.kill()
        broker.kill()


if __name__ == "__main__":
    for version in sys.argv[2:] or ("5", "3.1.1"):
        with tempfile.TemporaryDirectory() as name:
            rate = gigabytes_a_day(Path(name), int([*sys.argv, 300][1]), version)
        print(f"MQTT {version}: {rate:.2f} GB a day")
