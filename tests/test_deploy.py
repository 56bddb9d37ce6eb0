"""What can be checked of deploy/ without a container engine or a running systemd."""

import socket
import subprocess
from pathlib import Path

import pytest
import yaml
from rig import DUHAMEL, PATIENCE, duhamel, model, needs, plant, until

DEPLOY = Path(__file__).parents[1] / "deploy"


def run(*command, cwd=None):
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_the_alert_rules_pass_their_unit_tests():
    folder = DEPLOY / "prometheus"
    run(needs("promtool"), "check", "config", "prometheus.yml", cwd=folder)
    run("promtool", "test", "rules", "alerts.test.yml", cwd=folder)
    rules = yaml.safe_load((folder / "alerts.yml").read_text())["groups"][0]["rules"]
    alerts = [rule["alert"] for rule in rules if "alert" in rule]
    for naming_each in (folder / "alerts.test.yml", DEPLOY.parent / "docs/deploy.md"):
        assert all(alert in naming_each.read_text() for alert in alerts)


def test_systemd_accepts_the_unit(tmp_path):
    text = (DEPLOY / "duhamel.service").read_text().replace("/opt/duhamel/bin/duhamel", DUHAMEL)
    (unit := tmp_path / "duhamel.service").write_text(text.replace("/bin/kill", "/bin/sh"))
    assert "duhamel.service" not in run(needs("systemd-analyze"), "verify", unit)


@pytest.mark.skipif(not hasattr(socket, "AF_UNIX"), reason="needs Unix sockets")
def test_it_tells_its_supervisor_also_while_the_broker_is_away(bench, tmp_path, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
        line.bind(str(tmp_path / "notify"))
        line.settimeout(PATIENCE)
        monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "notify"))
        monkeypatch.setenv("WATCHDOG_USEC", "600000")
        broker = bench.broker(start=False)
        daemon = bench.daemon(broker, {"a": model("plant/a")}, start=False, forked=False)
        daemon.start(ready=False)
        assert line.recv(999) == b"READY=1"
        until(lambda: line.recv(999).startswith(b"WATCHDOG=1\nSTATUS=no connection"))
        monkeypatch.delenv("NOTIFY_SOCKET")
        broker.start()
        until(lambda: line.recv(999) == b"WATCHDOG=1\nSTATUS=online")
        daemon.signal(15)
        until(lambda: line.recv(999) == b"STOPPING=1")
        assert daemon.wait() == 0


def test_the_sample_access_rules_let_it_work_and_no_one_else_forge_its_results(bench, mosquitto):
    broker = bench.broker(f"acl_file {DEPLOY / 'mosquitto.acl'}")
    daemon = bench.daemon(
        broker, {"a": model("plant/a")}, mqtt={"username": "duhamel"}, publish="batch"
    )
    operator, plc = bench.client(broker, user="operator"), bench.client(broker, user="plc")
    plc.publish("duhamel/event/a", {"kind": "forged"})
    plc.publish("plant/a", *plant(30))
    operator.model("a", 30)
    assert operator.wait("duhamel/prediction") and not operator.heard["duhamel/event/a"]
    assert "refused" not in daemon.log


def test_the_compose_file_mounts_files_that_exist_and_a_valid_configuration():
    services = yaml.safe_load((DEPLOY / "compose/compose.yaml").read_text())["services"].values()
    mounts = [mount.split(":")[0] for service in services for mount in service.get("volumes", ())]
    assert all((DEPLOY / "compose" / mount).exists() for mount in mounts if mount[0] == ".")
    assert all(port.startswith("127.0.0.1:") for one in services for port in one.get("ports", ()))
    assert duhamel("check", DEPLOY / "compose/plant.yaml").returncode == 0
