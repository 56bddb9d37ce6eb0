"""How far the journal had got, kept outside SQLite.

SQLite takes a damaged write-ahead log for one that a power cut ended early, and rolls back to the
last sound commit without a word. Only a second record can show that more had been acknowledged.
"""

import struct
import time
from pathlib import Path
from typing import NamedTuple

from .packing import Damaged, pack, unpack

FILE = "duhamel.mark"
_LAYOUT = struct.Struct("<8sqqd")  # Of one size, so that writing it needs no room on the disk.


class Mark(NamedTuple):
    entry: int
    rows: int  # Of all models together.
    time: float


class Watermark:
    """`store` is the store's random name. A mark that another one left is ignored."""

    def __init__(self, folder: Path, store: str) -> None:
        self._store = store.encode()
        (folder / FILE).touch()
        self._file = (folder / FILE).open("r+b", buffering=0)

    def read(self) -> Mark | None:
        self._file.seek(0)
        try:
            store, *mark = _LAYOUT.unpack(unpack(self._file.read(), bytes))
        except Damaged:
            return None
        return Mark(*mark) if store == self._store else None

    def write(self, entry: int, rows: int) -> None:
        """It outlasts the process. It is not synced, so it may be behind after a power cut."""
        self._file.seek(0)
        self._file.write(pack(_LAYOUT.pack(self._store, entry, rows, time.time())))

    def close(self) -> None:
        self._file.close()
