"""Journal entries and snapshots as MessagePack, behind a checksum."""

import functools
import zlib
from array import array
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from ...adapters.readings import Readings, Step

_encode = msgspec.msgpack.Encoder().encode


class Damaged(Exception):
    pass


def pack(value: Any) -> bytes:
    body = _encode(value)
    return zlib.crc32(body).to_bytes(4) + body


def unpack(blob: bytes, kind: Any) -> Any:
    if type(blob) is not bytes or zlib.crc32(blob[4:]).to_bytes(4) != blob[:4]:
        raise Damaged("a checksum is wrong")
    try:
        return msgspec.msgpack.decode(blob[4:], type=kind)
    except msgspec.DecodeError as error:
        raise Damaged(str(error)) from None


def pack_steps(steps: Sequence[Step], numbers: np.ndarray) -> bytes:
    """`numbers` are those of the signals in the journal.

    Arrays are little-endian, as on every platform that numba supports.
    """
    packed = []
    for clock, readings in steps:
        signals = numbers[np.frombuffer(readings.signals, np.int64)]
        columns = signals, readings.stamps, readings.values, readings.ends, readings.arrivals
        packed.append((clock, *map(memoryview, columns)))
    return pack(packed)


def unpack_steps(blob: bytes) -> list[Step]:
    steps = unpack(blob, list[tuple[int, bytes, bytes, bytes, bytes, bytes]])
    return [
        Step(clock, Readings(*map(array, "qqdqq", columns, strict=True)))
        for clock, *columns in steps
    ]


def pack_arrays(arrays: Mapping[str, np.ndarray]) -> bytes:
    return pack({name: (_type_name(a.dtype), a.shape, a.tobytes()) for name, a in arrays.items()})


@functools.lru_cache(64)  # A few kinds of number, and texts of each length.
def _type_name(kind: np.dtype) -> str:
    """numpy spells it anew each time, which takes longer than packing a small array."""
    return kind.str


def unpack_arrays(blob: bytes) -> dict[str, np.ndarray]:
    fields = unpack(blob, dict[str, tuple[str, list[int], bytes]])
    return {
        name: np.frombuffer(data, kind).reshape(shape)
        for name, (kind, shape, data) in fields.items()
    }
