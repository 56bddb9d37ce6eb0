"""Each estimator through `replay` and the live service, beside the scripts that people write.

python benchmarks/interfaces.py    (needs Mosquitto)

It gives CPU time a row, with the start left out. Live, a backlog is worked off, as a message for
each row of 50 models.
"""

import contextlib
import io
import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil
from files import PEER, write

from duhamel.daemon.cli import main as duhamel
from duhamel.estimators import ESTIMATORS

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from rig import Broker, Client, Daemon, Program, model, plant, until

SMALL, LARGE = 1000, 100_000  # Rows of a file.
MODELS, ROWS = 50, 200
LIVE_PEER = """
import collections, json, sys, numpy as np, padasip, paho.mqtt.client as mqtt
models = collections.defaultdict(lambda: (padasip.filters.FilterRLS(8, w="zeros"), np.zeros(8)))
def hear(client, _, message):
    body, (rls, past) = json.loads(message.payload), models[message.topic]
    result = {"time": body["time"], "measured": body["y"], "predicted": float(rls.predict(past))}
    rls.adapt(body["y"] - 400, past)
    past[1:] = past[:-1]
    past[0], past[4] = body["y"] - 400, body["u"] - 40
    client.publish("duhamel/prediction/" + message.topic[6:], json.dumps(result))
client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
client.on_message, client.on_subscribe = hear, lambda *_: print("online at", flush=True)
client.connect("127.0.0.1", int(sys.argv[1]))
client.subscribe("plant/#", 1)
client.loop_forever()
"""


def cpu_seconds(run: Callable[[], object]) -> float:
    began = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        run()
    return time.process_time() - began


def replayed(folder: Path, estimator: str | None) -> list[float]:
    def run(rows: int) -> None:
        file, out = str(folder / f"{rows}.csv"), str(folder / "out")
        if estimator:
            duhamel(
                [
                    "replay",
                    file,
                    *f"--inputs u --outputs y --estimator {estimator} --out".split(),
                    out,
                ]
            )
        else:
            sys.argv = ["", file, "pd.read_csv", out]
            exec(PEER, {})

    cpu_seconds(lambda: run(SMALL))
    return [1e6 * cpu_seconds(lambda rows=rows: run(rows)) / rows for rows in (SMALL, LARGE)]


def live(folder: Path, broker: Broker, estimator: str | None) -> float:
    folder.mkdir()
    models = {f"m{n}": model(f"plant/m{n}", estimator=estimator) for n in range(MODELS)}
    peer = Program(folder, [sys.executable, "-c", LIVE_PEER, str(broker.port)])
    program = (
        Daemon(folder, broker, models, instance=estimator, refresh="5s") if estimator else peer
    )
    program.launch()
    try:
        program.until(lambda: "online at" in program.log, 300)
        process, rows = (
            psutil.Process(program.pid),
            [json.dumps(row).encode() for row in plant(ROWS)],
        )
        before = sum(process.cpu_times()[:2])
        with Client(broker, "duhamel/prediction/#") as client:
            for name in models:
                client.publish(f"plant/{name}", *rows)
            until(lambda: sum(map(len, list(client.heard.values()))) >= MODELS * ROWS)
        return 1e6 * (sum(process.cpu_times()[:2]) - before) / (MODELS * ROWS)
    finally:
        program.kill()


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for rows in (SMALL, LARGE):
            write(folder / f"{rows}.csv", "csv", rows)
        (broker := Broker(folder, ["max_queued_messages 100000"])).start()
        print(f"{'us a row':14} {'replay, 1,000':>15} {'100,000':>15} {'live':>15}")
        try:
            peer = []
            for estimator in (None, *ESTIMATORS):
                costs = [
                    *replayed(folder, estimator),
                    live(folder / f"{estimator}", broker, estimator),
                ]
                peer = peer or costs
                cells = (
                    f"{own:6.1f} ({other / own:4.1f} x)"
                    for own, other in zip(costs, peer, strict=True)
                )
                print(f"{estimator or 'padasip':14}", *cells, flush=True)
        finally:
            broker.kill()


if __name__ == "__main__":
    main()
