"""Gives a shard one owner at a time, with nothing but atomic renames on shared storage.

The owner holds the only token, and renames it after each commit and before it acknowledges. A
rename always reaches the file server, where a look might be answered from a cache. A successor
renames the token away first, and so finds every commit that was acknowledged.

It then copies the store into a folder of its own. So no SQLite file is ever open on two hosts,
which its write-ahead log would not survive, and whatever a stale owner still writes goes nowhere.
"""

import contextlib
import filecmp
import os
import secrets
import shutil
from pathlib import Path

from ...adapters.errors import UserError

FILES = ("duhamel.db", "duhamel.db-wal", "duhamel.mark", "history.db", "history.db-wal")
ATTEMPTS = 1000


class Fenced(Exception):
    """Another process owns the shard now."""


def newest_store(folder: Path) -> Path:
    return max(folder.glob("epoch-*"), key=_epoch, default=folder)


def _epoch(path: Path) -> int:
    return int(path.name.split("-")[1])


class Lease:
    """Takes the shard from whoever has it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._name = secrets.token_hex(8)
        tokens = folder / "owner"
        if not tokens.exists():
            self._make_first_token(tokens)
        for _ in range(ATTEMPTS):
            for token in tokens.glob("token-*"):
                self.epoch = _epoch(token) + 1
                # It goes back and forth between these two names.
                self._token = tokens / f"token-{self.epoch}-{self._name}-a"
                self._other = tokens / f"token-{self.epoch}-{self._name}-b"
                if _renamed(token, self._token):
                    return
        raise UserError(
            f"{tokens} has lost its token. Stop every owner of this shard, and delete that folder."
        )

    def _make_first_token(self, tokens: Path) -> None:
        draft = self._folder / f"draft-{self._name}"
        draft.mkdir(parents=True)
        last_epoch = max(map(_epoch, self._folder.glob("epoch-*")), default=0)
        (draft / f"token-{last_epoch}-none").touch()
        with contextlib.suppress(OSError):  # Another was first.
            draft.rename(tokens)
        shutil.rmtree(draft, ignore_errors=True)

    def check(self) -> None:
        if not _renamed(self._token, self._other):
            raise Fenced(f"another process has taken over {self._folder}")
        self._token, self._other = self._other, self._token

    def move_store(self) -> Path:
        """Returns the folder of its own copy."""
        draft = self._folder / f"draft-{self._name}"
        draft.mkdir()
        while True:  # The last owner may be in the middle of its last write, or of its own move.
            source = newest_store(self._folder)
            if _copied(source, draft) and source == newest_store(self._folder):
                break
            filecmp.clear_cache()
        self.check()
        own = draft.rename(self._folder / f"epoch-{self.epoch}")
        for old in self._folder.glob("epoch-*"):
            if _epoch(old) < self.epoch:
                shutil.rmtree(old, ignore_errors=True)
        for name in FILES:
            (self._folder / name).unlink(missing_ok=True)
        return own


def _renamed(token: Path, target: Path) -> bool:
    try:
        token.rename(target)
    except FileNotFoundError:
        return target.exists()  # A file server may be asked twice.
    return True


def _copied(source: Path, target: Path) -> bool:
    """True if the copy is of one moment."""
    try:
        for name in FILES:
            (target / name).unlink(missing_ok=True)
            if (source / name).exists():
                with (source / name).open("rb") as old, (target / name).open("wb") as new:
                    shutil.copyfileobj(old, new)
                    new.flush()
                    os.fsync(new.fileno())
        present = [name for name in FILES if (source / name).exists() or (target / name).exists()]
        return all(filecmp.cmp(source / name, target / name, shallow=False) for name in present)
    except FileNotFoundError:
        return False
