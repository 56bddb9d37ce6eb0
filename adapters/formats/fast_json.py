"""Reads plain messages that look like the one before, at a third of the usual cost."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec

from .plain import TIME_KEYS

MOST_KEYS = 4096


class Habit(NamedTuple):
    """`decode` raises msgspec.DecodeError unless the keys are the same, with numbers for ours."""

    decode: Callable[[bytes], Any]
    values: Callable[[Any], tuple[Any, ...]]  # The fields, then the stamp.


def habit_of(
    document: dict[Any, Any], fields: Sequence[str | None], time_field: str | None
) -> Habit | None:
    """None unless the fields and the stamp are all numbers at the top level."""
    time_key = time_field or next((key for key in TIME_KEYS if key in document), None)
    wanted = (*fields, time_key)
    numeric = all(type(document.get(key)) in (int, float) for key in wanted)
    plain = len(document) <= MOST_KEYS and all(
        type(key) is str and key.isprintable() and not {'"', "\\"} & set(key) for key in document
    )
    return _habit(tuple(document), wanted) if numeric and plain else None


@functools.lru_cache(256)  # A fleet's topics mostly look alike.
def _habit(keys: tuple[str, ...], wanted: tuple[str, ...]) -> Habit:
    names = {key: f"field{place}" for place, key in enumerate(keys)}
    # A whole stamp in nanoseconds must not pass through a float. Nested values take the usual way.
    kinds = (
        dict.fromkeys(keys, float | str | bool | None)
        | dict.fromkeys(wanted, float)
        | {wanted[-1]: int | float}
    )
    fields = [(names[key], kinds[key], msgspec.field(name=key)) for key in keys]
    layout = msgspec.defstruct("Message", fields, forbid_unknown_fields=True, gc=False)
    return Habit(
        msgspec.json.Decoder(layout).decode, operator.attrgetter(*map(names.__getitem__, wanted))
    )
