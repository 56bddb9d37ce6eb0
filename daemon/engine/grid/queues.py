"""Each signal's waiting readings, in order of their stamps.

All signals share one array of nodes. A ring for each would have to be as long as the longest
stored burst, which a fleet cannot afford.
"""

import numpy as np

from ....estimators.core import Record, inline
from .state import NONE, State, new_nodes


def with_room(state: State, count: int) -> State:
    """The same state, with at least `count` free nodes."""
    shared = state.shared[0]
    old = len(state.nodes)
    if shared.free_count >= count:
        return state
    added = new_nodes(max(count, old))
    added.after = np.append(np.arange(old + 1, old + len(added)), shared.free)
    shared.free = old
    shared.free_count += len(added)
    nodes = new_nodes(old + len(added))
    nodes[:old] = state.nodes
    nodes[old:] = added
    return state._replace(nodes=nodes)


@inline
def insert(state: State, signal: Record, stamp: int) -> int:
    """Returns the new node, or NONE if a reading with this stamp is already waiting."""
    nodes = state.nodes
    shared = state.shared[0]
    before = signal.last
    after = NONE
    if before != NONE and stamp < nodes[signal.first].stamp:
        before = NONE
        after = signal.first
    while before != NONE and nodes[before].stamp > stamp:
        before, after = nodes[before].before, before
    if before != NONE and nodes[before].stamp == stamp:
        return NONE
    new = shared.free
    shared.free = nodes[new].after
    shared.free_count -= 1
    nodes[new].stamp = stamp
    nodes[new].before = before
    nodes[new].after = after
    if before == NONE:
        signal.first = new
    else:
        nodes[before].after = new
    if after == NONE:
        signal.last = new
    else:
        nodes[after].before = new
    signal.waiting += 1
    return new


@inline
def remove_first(state: State, signal: Record) -> None:
    nodes = state.nodes
    shared = state.shared[0]
    old = signal.first
    signal.first = nodes[old].after
    if signal.first == NONE:
        signal.last = NONE
    else:
        nodes[signal.first].before = NONE
    nodes[old].after = shared.free
    shared.free = old
    shared.free_count += 1
    signal.waiting -= 1
