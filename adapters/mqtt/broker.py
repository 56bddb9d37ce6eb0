"""Where a broker is and how to reach it. Imports no MQTT library."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

if TYPE_CHECKING:
    from ssl import SSLContext

PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    secure: bool = False
    websocket_path: str | None = None
    client_id: str | None = None
    version: str = "auto"
    keepalive: int = 30
    session: int = 0  # Seconds for which the broker queues for an absent client.
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    tls: SSLContext | None = None

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def parse_url(url: str) -> Broker:
    """Raises ValueError with the cure. It never repeats the URL, which may hold a password."""
    if "@" in url:
        raise ValueError("give a login as `username`, with `password_env` or `password_file`")
    try:
        parts = urlsplit(url)
        if parts.scheme in PORTS and parts.hostname and parts.hostname.encode("idna"):
            path = (parts.path or "/mqtt") if parts.scheme in ("ws", "wss") else None
            secure = parts.scheme in ("mqtts", "wss")
            return Broker(parts.hostname, parts.port or PORTS[parts.scheme], secure, path)
    except ValueError:
        pass
    raise ValueError("write it as mqtt://HOST or mqtt://HOST:PORT, or with mqtts, ws or wss")


def parse_address(address: str) -> tuple[str, int]:
    """HOST:PORT, with an IPv6 host in brackets."""
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65_535:
        raise ValueError("write it as HOST:PORT, such as 127.0.0.1:9464")
    return host.strip("[]"), int(port)
