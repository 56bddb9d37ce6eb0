import errno
import socket
from pathlib import Path

import pytest

from duhamel.adapters.errors import Unavailable, UserError
from duhamel.adapters.http.server import listen
from duhamel.daemon.shards import supervising
from duhamel.daemon.shards.sharing import Shard

UNIT = Path(__file__).parents[3] / "deploy/duhamel.service"


def test_a_busy_port_ends_with_a_status_that_the_unit_restarts(duhamel, monkeypatch):
    monkeypatch.setattr("duhamel.daemon.logs.set_up", lambda *_: None)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        status, text = duhamel("hub", address, "--http", address)
    assert (status, f"cannot serve HTTP on {address}" in text) == (75, True)
    assert {"Restart=on-failure", "RestartPreventExitStatus=2"} <= set(UNIT.read_text().split())


@pytest.mark.parametrize(
    ("number", "status"),
    [(errno.EADDRNOTAVAIL, 75), (socket.EAI_AGAIN, 75), (errno.EACCES, 2), (socket.EAI_NONAME, 2)],
)
def test_only_an_address_that_may_come_is_tried_again(monkeypatch, number, status):
    def refuse(*_, **__):
        raise OSError(number, "refused")

    monkeypatch.setattr(socket, "create_server", refuse)
    with pytest.raises(UserError) as refusal:
        listen("127.0.0.1:80")
    assert refusal.value.status == status


@pytest.mark.parametrize("refusal", [UserError, Unavailable])
def test_a_refused_shard_ends_the_fleet_only_as_it_starts(monkeypatch, refusal):
    now = 0
    monkeypatch.setattr(supervising.time, "monotonic", lambda: now)
    restarts = supervising.Restarts()
    first, added = Shard(0, 2), Shard(1, 2)
    assert restarts.is_due(first, 0)
    with pytest.raises(UserError, match="shard 0/2 cannot run") as raised:
        restarts.is_due(first, refusal.status)
    assert raised.value.status == refusal.status

    now = 1000
    assert restarts.is_due(first, refusal.status)
    assert restarts.is_due(added, 0)
    assert not restarts.is_due(added, refusal.status)
    now += supervising.RESTART_PAUSE
    assert restarts.is_due(added, refusal.status)
