"""The stretches of a record in which the inputs' moves told most about the plant."""

import numpy as np

from ..core.compiling import Floats, Integers

MOST_SPANS = 12
PARTS = 1000  # A span is kept as its first tick, its last, and its share in this many parts.


def allocate_spans(units: int) -> Integers:
    return np.zeros((units, MOST_SPANS, 3), np.int64)


def find_spans(excitation: Floats, ticks: Integers, stride: int) -> Integers:
    """Both arrays are by sample. Spans are cut at the longest pauses in the excitation."""
    (spans,) = allocate_spans(1)
    excited = np.flatnonzero(excitation > 0.2 * excitation.mean())
    if len(excited):
        pauses = np.abs(np.diff(ticks[excited]))
        cuts = np.flatnonzero(pauses > stride * max(len(excitation) // 50, 20))
        cuts = np.sort(cuts[np.argsort(pauses[cuts])[1 - MOST_SPANS :]])
        firsts = excited[np.r_[0, cuts + 1]]
        lasts = excited[np.r_[cuts, -1]]
        shares = np.add.reduceat(excitation, firsts) / excitation.sum()
        parts = np.ceil(PARTS * shares - 0.5)
        spans[: len(firsts)] = np.column_stack([ticks[firsts], ticks[lasts], parts])
    return spans


def listed(spans: Integers) -> list[tuple[int, int, float]]:
    """One unit's spans: the first tick, the last, and the share."""
    return [(first, last, parts / PARTS) for first, last, parts in spans.tolist() if parts]
