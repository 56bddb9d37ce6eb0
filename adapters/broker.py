"""Where a broker is and how to reach it. Imports no MQTT library."""

from dataclasses import dataclass
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    client_id: str | None = None
    keepalive: int = 30

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def parse_url(url: str) -> Broker:
    """Raises ValueError with the cure. It never repeats the URL, which may hold a password."""
    try:
        parts = urlsplit(url)
        if (
            parts.scheme == "mqtt"
            and parts.hostname
            and parts.hostname.encode("idna")
            and not parts.username
        ):
            return Broker(parts.hostname, parts.port or 1883)
    except ValueError:
        pass
    raise ValueError("write it as mqtt://HOST or mqtt://HOST:PORT")


def parse_address(address: str) -> tuple[str, int]:
    """HOST:PORT, with an IPv6 host in brackets."""
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65_535:
        raise ValueError("write it as HOST:PORT, such as 127.0.0.1:9464")
    return host.strip("[]"), int(port)
