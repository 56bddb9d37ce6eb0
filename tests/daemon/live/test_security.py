"""TLS, logins, access rules and WebSockets, against Mosquitto."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
import trustme
from rig import MOSQUITTO, model, plant, until

from duhamel.adapters.mqtt.embedded_broker import free_port

pytestmark = pytest.mark.usefixtures("mosquitto")
OVEN, SECRET = {"oven": model("plant")}, "s3cret-word"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("secrets"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca")
    trustme.CA().cert_pem.write_to_path(folder / "other_ca")
    for name in ("server", "client"):
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
            folder / name
        )
    (folder / "password").write_text(SECRET + "\r\n")
    (folder / "acl").write_text("topic readwrite plant\ntopic read duhamel/#\n")
    return {file.name: str(file) for file in folder.iterdir()}


def second_listener(bench, *lines):
    """The first stays plain, for the test's own client."""
    port = free_port()
    return bench.broker(f"listener {port} 127.0.0.1", *lines), f"127.0.0.1:{port}"


def tls(files):
    return f"cafile {files['ca']}", f"certfile {files['server']}", f"keyfile {files['server']}"


def assert_works(bench, broker, **mqtt):
    daemon, client = bench.daemon(broker, OVEN, mqtt=mqtt), bench.client(broker)
    client.publish("plant", *plant(300))
    assert len(client.predictions("oven", 300)) == 300
    return daemon


def assert_refused(bench, broker, message, **mqtt):
    daemon = bench.daemon(broker, OVEN, start=False, mqtt=mqtt)
    daemon.start(ready=False)
    daemon.until(lambda: message in daemon.log and message in daemon.get("/readyz")[1])
    return daemon


def test_mutual_tls(bench, files):
    broker, address = second_listener(bench, *tls(files), "require_certificate true")
    url = f"mqtts://{address}"
    assert_works(bench, broker, url=url, ca=files["ca"], cert=files["client"]).stop()
    assert_refused(bench, broker, "client certificate", url=url, ca=files["ca"])
    wrong = {"ca": files["other_ca"], "cert": files["client"]}
    assert_refused(bench, broker, "its certificate is not trusted", url=url, **wrong)


@pytest.mark.parametrize("scheme", ["ws", "wss"])
def test_websockets(bench, files, scheme):
    secure = scheme == "wss"
    lines = "protocol websockets", "socket_domain ipv4", *tls(files) * secure
    broker, address = second_listener(bench, *lines)
    assert_works(
        bench, broker, url=f"{scheme}://{address}", **{"ca": files["ca"]} if secure else {}
    )


def test_passwords_never_show(bench, files, tmp_path, monkeypatch):
    tool = shutil.which("mosquitto_passwd") or Path(MOSQUITTO).parents[1] / "bin/mosquitto_passwd"
    subprocess.run([tool, "-b", "-c", tmp_path / "users", "ann", SECRET], check=True)
    broker = bench.broker(f"password_file {tmp_path / 'users'}")
    monkeypatch.setenv("WRONG", SECRET + "!")
    for daemon in (
        assert_works(bench, broker, username="ann", password_file=files["password"]),
        assert_refused(bench, broker, "refused the login", username="ann", password_env="WRONG"),
    ):
        assert SECRET not in daemon.log + daemon.get("/metrics")[1] + daemon.get("/readyz")[1]


def test_a_denied_subscription(bench, tmp_path):
    plugin = next(Path("/usr/lib").glob("*/mosquitto_dynamic_security.so"), None)
    if not plugin or not MOSQUITTO.startswith("/usr/"):
        pytest.skip("test_a_denied_subscription needs Mosquitto's dynamic security plugin")
    access = {"publishClientSend": True, "publishClientReceive": True, "subscribe": False}
    (tmp_path / "rules").write_text(json.dumps({"defaultACLAccess": access}))
    broker = bench.broker(f"plugin {plugin}", f"plugin_opt_config_file {tmp_path / 'rules'}")
    assert_refused(bench, broker, "refused 1 topic(s), such as plant")


def test_a_denied_publication(bench, files):
    daemon = bench.daemon(bench.broker(f"acl_file {files['acl']}"), OVEN, start=False)
    daemon.start(ready=False)
    daemon.until(
        lambda: "refused a message on 'duhamel/" in daemon.log or "refused the login" in daemon.log
    )


def test_two_daemons_with_one_client_id_name_the_cause(bench):
    broker = bench.broker()
    daemons = [bench.daemon(broker, OVEN, start=False) for _ in range(2)]
    for daemon in daemons:
        daemon.start(ready=False)
    until(lambda: any("uses the id 'duhamel-test'" in daemon.log for daemon in daemons))


def test_a_trial_publishes_nothing(bench):
    broker = bench.broker()
    client, daemon = bench.client(broker), bench.daemon(broker, OVEN, publish="none")
    client.publish("plant", *plant(50))
    until(lambda: daemon.metric("samples_total") == 50)
    assert daemon.stop() == 0
    client.publish("duhamel/last", b"word")
    client.wait("duhamel/last")
    assert list(client.heard) == ["duhamel/last"]


@pytest.mark.parametrize("password", ["s\udce9same", "x" * 70_000], ids=["latin-1", "long"])
def test_a_password_that_cannot_be_sent_is_refused(bench, monkeypatch, password):
    monkeypatch.setenv("SECRET", password)
    login = {"username": "duhamel", "password_env": "SECRET"}
    broker = bench.broker(start=False)
    daemon = bench.daemon(broker, {"oven": model("plant")}, start=False, mqtt=login)
    daemon.launch()
    assert (daemon.wait(), "must be UTF-8 text" in daemon.log) == (2, True)
