"""In a fleet, each row is of another unit, whose state has long left the processor's cache.

Asking for it ahead of time halves the cost of a small estimator.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..core.compiling import Integers, inline, prefetch
from ..identification.record import Store

ADDRESS, SIZE = range(2)  # Of an array, and of one unit's part of it.
LINE = 64  # Bytes that the cache takes at once.
LARGEST = 1024  # Bytes. The processor fetches the rest of a longer part by itself.


def plan_prefetching(units: int, *states: Any) -> Integers:
    """By array that has a small part for each unit: its ADDRESS and SIZE."""
    small = [
        (array.ctypes.data, array.strides[0])
        for array in _arrays_in(states)
        if len(array) == units and array.strides[0] <= LARGEST
    ]
    return np.array(small, np.int64)


def _arrays_in(state: Any) -> Iterator[np.ndarray]:
    if isinstance(state, np.ndarray):
        yield state
    elif isinstance(state, tuple):
        for part in state:
            yield from _arrays_in(part)


@inline
def prefetch_ahead(plan: Integers, store: Store, slots: Integers, outputs: int) -> None:
    """`slots` begins with the present row's. The state comes first: it says where a record ends."""
    if len(slots) > 2 and slots[1] != slots[0]:
        _prefetch_state(plan, slots[2] * outputs)
        _prefetch_end_of_record(store, slots[1] * outputs)


@inline
def _prefetch_state(plan: Integers, unit: int) -> None:
    for k in range(len(plan)):
        first = plan[k, ADDRESS] + unit * plan[k, SIZE]
        for address in range(first, first + plan[k, SIZE], LINE):
            prefetch(address)


@inline
def _prefetch_end_of_record(store: Store, unit: int) -> None:
    count = store.status[unit].count
    for signal in range(store.samples.shape[1]):
        prefetch(store.samples[unit, signal][count:].ctypes.data)
    prefetch(store.ticks[unit][count:].ctypes.data)
