"""Reads flat JSON that has the keys of the message before, at a third of the usual cost."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec

from .plain import TIME_KEYS

MOST_KEYS = 4096


class FixedLayout(NamedTuple):
    """`decode` raises msgspec.DecodeError unless the keys are the same, with numbers for ours."""

    decode: Callable[[bytes], Any]
    pick: Callable[[Any], tuple[Any, ...]]  # From what `decode` gave: the fields, then the stamp.


def layout_of(
    document: dict[Any, Any], fields: Sequence[str | None], time_field: str | None
) -> FixedLayout | None:
    """None unless the fields and the stamp are all numbers at the top level."""
    time_key = time_field or next((key for key in TIME_KEYS if key in document), None)
    wanted = (*fields, time_key)
    if not all(type(document.get(key)) in (int, float) for key in wanted):
        return None
    if len(document) > MOST_KEYS or not all(map(_needs_no_escape, document)):
        return None
    return _layout(tuple(document), wanted)


def _needs_no_escape(key: object) -> bool:
    return type(key) is str and key.isprintable() and '"' not in key and "\\" not in key


@functools.lru_cache(256)  # A fleet's topics mostly look alike.
def _layout(keys: tuple[str, ...], wanted: tuple[str, ...]) -> FixedLayout:
    types: dict[str, Any] = dict.fromkeys(keys, float | str | bool | None)  # Nothing nested.
    types |= dict.fromkeys(wanted, float)
    time_key = wanted[-1]
    types[time_key] = int | float  # A whole stamp in nanoseconds must not pass through a float.
    attributes = {key: f"field{place}" for place, key in enumerate(keys)}
    fields = [(attributes[key], types[key], msgspec.field(name=key)) for key in keys]
    message = msgspec.defstruct("Message", fields, forbid_unknown_fields=True, gc=False)
    return FixedLayout(
        decode=msgspec.json.Decoder(message).decode,
        pick=operator.attrgetter(*(attributes[key] for key in wanted)),
    )
