"""Reads JSON that has the keys of the message before, at a fraction of the usual cost."""

import functools
import operator
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import astuple

from .plain import time_in
from .plain_quality import value_in
from .values import find

MOST_KEYS = 4096  # In all of a message's objects. Each costs memory in its decoder.
# Each object needs a class of its own, which takes as long to make as to read many messages.
MOST_OBJECTS = 256


class _Object(NamedTuple):
    place: int | None  # None for the message itself.
    keys: tuple[str, ...]


class FixedLayout:
    """A message is read into one row: its own entries, and then those of each object in it."""

    def __init__(self, objects: tuple[_Object, ...], wanted: tuple[int, ...]) -> None:
        """`wanted` has the places in the row of the fields, and then that of the stamp."""
        self._decode = msgspec.json.Decoder(_message_type(objects, wanted)).decode
        self._nested = [place for place, _ in objects if place is not None]
        self._pick = operator.itemgetter(*wanted)
        self._pack = struct.Struct(f"{len(wanted) - 1}d").pack  # Twice as quick as an array.

    def read(self, payload: bytes) -> tuple[bytes, float | str]:
        """The fields as packed doubles, and the stamp.

        Raises msgspec.DecodeError unless the keys are the same, with numbers for the fields.
        """
        row: Any = astuple(self._decode(payload))
        if self._nested:
            row = list(row)
            for place in self._nested:
                row += astuple(row[place])
        picked = self._pick(row)
        try:
            return self._pack(*picked[:-1]), picked[-1]
        except struct.error:  # The stamp is a field too, and is text or too large for a double.
            raise ValueError("not a time") from None


def layout_of(
    document: dict[Any, Any], fields: Sequence[str | None], time_field: str | None
) -> FixedLayout | None:
    """None unless the fields are all numbers, in a message that has a stamp and no list."""
    row: list[Any] = []
    objects: list[_Object] = []
    places: dict[str, Any] = {}  # As the document, with each value's place in the row instead.
    waiting: list[tuple[int | None, Any, Any]] = [(None, document, places)]
    for place, node, mirror in waiting:
        objects.append(_Object(place, tuple(node)))
        for key, child in node.items():
            if type(child) is list or not _needs_no_escape(key):
                return None
            mirror[key] = {} if type(child) is dict else len(row)
            if type(child) is dict:
                waiting.append((len(row), child, mirror[key]))
            row.append(child)
        if len(row) > MOST_KEYS or len(waiting) > MOST_OBJECTS:
            return None
    time = time_in(places) if time_field is None else find(places, time_field)
    cells = [value_in(find(places, field)) for field in fields]
    if not all(type(place) is int and type(row[place]) in (int, float) for place in cells):
        return None
    if type(time) is not int or type(row[time]) not in (int, float, str):
        return None
    return _layout(tuple(objects), (*cells, time))


def _needs_no_escape(key: object) -> bool:
    return type(key) is str and key.isprintable() and '"' not in key and "\\" not in key


_layout = functools.lru_cache(256)(FixedLayout)  # A fleet's topics mostly look alike.


def _message_type(objects: tuple[_Object, ...], wanted: tuple[int, ...]) -> Any:
    types: dict[int | None, Any] = dict.fromkeys(wanted, float)  # By place.
    # A whole stamp in nanoseconds must not pass through a float.
    types[wanted[-1]] = int | float | str
    start = sum(len(keys) for _, keys in objects)
    for place, keys in reversed(objects):  # The inner ones first.
        start -= len(keys)
        fields = [
            (f"field{n}", types.get(n, float | str | bool | None), msgspec.field(name=key))
            for n, key in enumerate(keys, start)
        ]
        types[place] = msgspec.defstruct("Object", fields, forbid_unknown_fields=True, gc=False)
    return types[None]
