"""One shard as a child process, which stops when its parent does."""

import contextlib
import subprocess
import sys
from pathlib import Path

from ..config.types import Config
from .sharing import Shard

COMMAND = [sys.executable, "-m", "duhamel.daemon.cli"]
FAREWELL = 30.0  # Seconds.


def start_shard(path: Path, shard: Shard, host: str, *options: str) -> subprocess.Popen[bytes]:
    """It serves on a free port of `host`, and notes that in its folder."""
    address = f"[{host}]:0" if ":" in host else f"{host}:0"
    arguments = "run", str(path), "--shard", str(shard), "--http", address, "--supervised", *options
    return subprocess.Popen([*COMMAND, *arguments], stdin=subprocess.PIPE)


def stop_shards(*children: subprocess.Popen[bytes]) -> None:
    for child in children:
        assert child.stdin
        child.stdin.close()
    for child in children:
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(FAREWELL)
        child.kill()


def address_file(config: Config, shard: Shard) -> Path:
    return shard.folder(config) / "address"


def addresses(config: Config, shards: list[Shard]) -> dict[str, str | None]:
    """Where each shard last said that it serves."""

    def read(shard: Shard) -> str | None:
        with contextlib.suppress(OSError):
            return address_file(config, shard).read_text() or None

    return {str(shard): read(shard) for shard in shards}
