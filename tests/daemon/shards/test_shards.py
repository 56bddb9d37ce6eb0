"""Shards: by hand, on all cores and on Dask, with their number changed and their owners killed."""

import json
import os
import shutil
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from rig import COLD_START, DUHAMEL, duhamel, free_port, get, model, plant, replayed, until

from duhamel.daemon.shards.lease import Fenced, Lease, newest_store

pytestmark = pytest.mark.usefixtures("mosquitto")
ROWS = plant(1500)
MODELS = {f"m{n}": model(f"plant/{n}") for n in range(8)}


@pytest.fixture(scope="module")
def wanted(tmp_path_factory):
    return [line["y_predicted"] for line in replayed(ROWS, tmp_path_factory.mktemp("replay"))]


class Site:
    """A broker, a plant, and a configuration for commands to run on."""

    def __init__(self, bench, **settings):
        self.bench, broker = bench, bench.broker("max_queued_messages 100000")
        self.client, self.sent = bench.client(broker), 0
        self.daemon = bench.daemon(broker, MODELS, start=False, **settings)
        self.file = self.daemon.folder / "plant.yaml"

    def run(self, command, *options, forked=False):
        program = self.bench.program(DUHAMEL, command, self.file, *options, forked=forked)
        program.launch()
        return program

    def shard(self, which, *options):
        port = free_port()
        address = f"127.0.0.1:{port}"
        program = self.run("run", "--shard", which, "--http", address, *options, forked=True)
        program.until(lambda: get(port, "/readyz")[0] == 200, COLD_START)
        program.address = address
        return program

    def send(self, count):
        for n in range(len(MODELS)):
            self.client.publish(f"plant/{n}", *ROWS[self.sent : self.sent + count])
        self.sent += count

    def check(self, wanted):
        """Every row sent has its prediction, and one that came twice agrees with itself."""
        for name in MODELS:
            heard = self.client.heard[f"duhamel/prediction/{name}"]
            until(lambda heard=heard: len({one["time"] for one in list(heard)}) >= self.sent)
            distinct = {(one["time"], one["outputs"]["y"]["predicted"]) for one in list(heard)}
            assert [value for _, value in sorted(distinct, key=lambda one: one[0])] == wanted[
                : self.sent
            ]

    def api(self, path):
        return json.loads(get(self.daemon.port, path)[1])


def test_of_many_claimants_one_holds_the_lease_and_the_state(tmp_path):
    (tmp_path / "duhamel.db").write_text("learnt")

    def claim(_):
        try:
            (lease := Lease(tmp_path)).move_store()
        except Fenced:
            return None
        return lease

    def holds(lease):
        try:
            return lease.check() is None
        except Fenced:
            return False

    with ThreadPoolExecutor(6) as pool:
        leases = list(filter(None, pool.map(claim, range(60))))
    (owner,) = filter(holds, leases)
    assert (tmp_path / f"epoch-{owner.epoch}/duhamel.db").read_text() == "learnt"


def test_a_lost_token_is_replaced_above_every_epoch(tmp_path):
    for _ in range(3):
        Lease(tmp_path).move_store()
    shutil.rmtree(tmp_path / "owner")
    assert Lease(tmp_path).move_store() == newest_store(tmp_path) == tmp_path / "epoch-4"


@pytest.mark.parametrize("instance", ["test", None])
def test_changing_the_number_of_shards_loses_and_changes_nothing(bench, wanted, instance):
    site = Site(
        bench, instance=instance, mqtt={} if instance else {"prediction_qos": 1, "version": "3.1.1"}
    )
    site.daemon.start()
    site.send(100)
    refusal = duhamel("reshard", site.file, "--to", 3)
    assert refusal.returncode == 75 and "Stop it first" in refusal.stderr
    site.daemon.kill()
    refusal = duhamel("run", site.file, "--shard", "0/3")
    assert refusal.returncode == 2 and "reshard FILE --to 3" in refusal.stderr
    site.send(100)  # For the old session.
    assert duhamel("reshard", site.file, "--to", 3).returncode == 0
    site.send(100)  # For the new ones.
    shards = [site.shard(f"{n}/3") for n in range(3)]
    site.check(wanted)
    assert duhamel("state", "list", site.file).stdout.count("in use") == len(MODELS)
    if instance:
        assert site.client.heard["duhamel/status/test"][-1] == ""
        hub = bench.program(
            DUHAMEL,
            "hub",
            *(one.address for one in shards),
            "--http",
            f"127.0.0.1:{site.daemon.port}",
        )
        hub.launch()
        hub.until(lambda: site.daemon.ready)
        assert {one["model"] for one in site.api("/api/models")["models"]} == set(MODELS)
        assert hub.stop() == 0
    for shard in shards:
        shard.kill()
    site.send(100)
    assert duhamel("reshard", site.file, "--to", 1).returncode == 0
    site.send(100)
    site.daemon.start()
    site.check(wanted)
    # The kills cost the history some rows, but not those that were drained from the sessions.
    assert set(range(100, 200)) | set(range(300, 400)) <= {
        time - ROWS[0]["time"] for time in site.api("/api/model?name=m3")["rows"]["time"]
    }


def test_a_stale_owner_is_fenced_out(bench, wanted):
    site = Site(bench)
    stale, _ = site.shard("0/2", "--shared"), site.shard("1/2")
    site.send(100)
    refusal = duhamel("run", site.file, "--shard", "1/2", "--http", "127.0.0.1:0")
    assert refusal.returncode == 75 and "another duhamel" in refusal.stderr
    stale.signal(signal.SIGSTOP)
    site.send(100)
    site.shard("0/2", "--shared")
    site.send(100)
    stale.signal(signal.SIGCONT)
    site.send(100)
    assert stale.wait() == 3 and "taken over" in stale.log
    site.check(wanted)
    assert site.client.heard["duhamel/status/test-0of2"][-1] == "online"


def test_all_cores_shows_one_fleet_and_restarts_a_shard(bench, wanted):
    site = Site(bench)
    (site.daemon.folder / "state/shards-2").mkdir(parents=True)  # However many cores there are.
    parent = site.run("run", "--all-cores")
    parent.until(lambda: site.daemon.ready, COLD_START)
    site.send(100)
    os.kill(children(parent.pid)[0], signal.SIGKILL)
    site.send(100)
    site.check(wanted)
    until(lambda: site.daemon.ready)
    assert site.api("/api/model?name=m3")["report"]["samples"] == 200
    ports = [int(one["targets"][0].rpartition(":")[2]) for one in site.api("/targets")]
    assert sum(get(port, "/metrics")[1].count("\nduhamel_samples_total") for port in ports) == 8
    parent.kill()
    until(lambda: all(get(port, "/healthz")[0] is None for port in ports))


def children(pid):
    return [child.pid for child in psutil.Process(pid).children()]


def test_a_dask_worker_dies_under_load_and_its_models_go_on(bench, wanted):
    site, address = Site(bench), f"tcp://127.0.0.1:{free_port()}"
    quiet = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    dask = sys.executable, "-m"
    scheduler = bench.program(
        *dask, "distributed.cli.dask_scheduler", "--port", address.rpartition(":")[2], *quiet
    )
    workers = [
        bench.program(
            *dask, "distributed.cli.dask_worker", address, "--no-nanny", "--nthreads", "1", *quiet
        )
        for _ in range(2)
    ]
    for program in (scheduler, *workers):
        program.launch()
    until(lambda: all("Registered to" in worker.log for worker in workers))
    cluster = site.run("cluster", "--scheduler", address)
    cluster.until(lambda: site.daemon.ready, COLD_START)
    assert [len(children(worker.pid)) for worker in workers] == [1, 1]

    def load():
        while site.sent < 1400 and not ending.wait(0.05):
            site.send(5)

    ending = threading.Event()
    (loading := threading.Thread(target=load)).start()
    until(lambda: site.sent > 200)
    (shard,) = children(workers[0].pid)
    killed = time.monotonic()
    os.kill(shard, signal.SIGKILL)  # As when their host loses its power.
    workers[0].kill()
    until(lambda: len(children(workers[1].pid)) == 2)
    until(lambda: workers[1].log.count("online at") == 2)
    print(f"The shard was online again after {time.monotonic() - killed:.1f} s.")
    ending.set()
    loading.join()
    site.send(50)
    site.check(wanted)
    assert len(site.api("/api/models")["models"]) == len(MODELS)
    assert cluster.stop() == 0 and not children(workers[1].pid)
