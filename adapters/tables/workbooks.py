"""Reads a workbook's sheet in a process of its own, which has limits on its memory and time.

The library lays a sheet out from its first filled cell to its last, and aborts the process if that
does not fit. Nothing short of reading the cells tells their extent: the dimensions that a file
declares may be wrong or missing, and some formats are read whole, with every sheet, on opening.
"""

import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import msgspec
import polars as pl

from ..errors import UserError

# Each limit has a part for any file, and a part that grows with the file's size.
LEAST_MEMORY = 1 << 30  # Bytes.
LEAST_UNPACKED = 100 << 20  # Bytes.
LEAST_SECONDS = 10  # Of processor time, so that a busy machine refuses no more than an idle one.
BYTES_PER_BYTE = 300  # Repetitive data pack about 100 to 1, and a zip bomb 1,000 to 1.
SECONDS_PER_MIB = 5

READER = "duhamel.adapters.tables.workbook_reader"


class Unreadable(Exception):
    """The library's own reason."""


class Limits(msgspec.Struct):
    memory: int
    unpacked: int
    seconds: int


class Request(msgspec.Struct):
    sheet: str | None
    limits: Limits


class Progress(msgspec.Struct):
    """The reader writes one on a line before each step, so the last one tells where it stopped."""

    sheet: str | None = None
    has_others: bool = False
    refusal: str | None = None
    damage: str | None = None


def read_sheet(path: Path, name: str | None) -> tuple[Progress, pl.DataFrame]:
    """The named sheet, or else the largest, as text."""
    with path.open("rb") as file:  # So that an error in opening it is raised here.
        limits = _limits_for(file.seek(0, io.SEEK_END))
    request = msgspec.json.encode(Request(name, limits))
    # -P: a file in the user's folder must not stand in for a module.
    command = [sys.executable, "-P", "-m", READER, str(path), request.decode()]
    # Each thread's stack would count against the limit, and a server may have hundreds of cores.
    environment = os.environ | {"POLARS_MAX_THREADS": "1", "RUST_BACKTRACE": "0"}
    reader = subprocess.run(command, capture_output=True, env=environment)
    answer = io.BytesIO(reader.stdout)
    last = Progress()
    while line := answer.readline().strip():
        last = msgspec.json.decode(line, type=Progress)
    if last.refusal:
        raise UserError(last.refusal)
    if last.damage or reader.returncode:
        raise _failure(reader, last, limits)
    return last, pl.read_ipc_stream(answer.read())


def _limits_for(size: int) -> Limits:
    return Limits(
        memory=LEAST_MEMORY + BYTES_PER_BYTE * size,
        unpacked=LEAST_UNPACKED + BYTES_PER_BYTE * size,
        seconds=LEAST_SECONDS + (SECONDS_PER_MIB * size >> 20),
    )


def _failure(
    reader: subprocess.CompletedProcess[bytes], last: Progress, limits: Limits
) -> Exception:
    said = reader.stderr.decode(errors="replace").strip()
    if sys.platform != "win32" and reader.returncode == -signal.SIGXCPU:
        need = f"more than {limits.seconds} s"
    elif "memory allocation of" in said or "MemoryError" in said:  # In Rust, and in Python.
        need = f"more than {limits.memory / (1 << 30):.1f} GiB of memory, or than is free"
    elif "Cell limit exceeded" in (last.damage or ""):  # The library's own, for .ods alone.
        need = "too many cells"
    else:
        reason = last.damage or said.rpartition("\n")[2]
        return Unreadable(reason or f"its reader ended with status {reader.returncode}")
    which = "one of its sheets" if last.sheet is None else f"sheet {last.sheet!r}"
    others = "name another with --sheet, " if last.has_others else ""
    return UserError(
        f"{which} is too large: reading it takes {need}. Look for a stray cell far from the data "
        f"(Ctrl+End goes to the last one). Delete its row and column, {others}or save the data "
        "as CSV."
    )
