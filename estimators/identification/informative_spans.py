"""The stretches of a record in which the inputs' moves told most about the plant."""

import numpy as np

from ..core.compiling import Floats, Integers
from ..core.summaries import differences, places_of

MOST_SPANS = 12
PARTS = 1000  # A span is kept as its first tick, its last, and its share in this many parts.


def allocate_spans(units: int) -> Integers:
    return np.zeros((units, MOST_SPANS, 3), np.int64)


def find_spans(excitation: Floats, ticks: Integers, stride: int) -> Integers:
    """Both arrays are by sample. Spans are cut at the longest pauses in the excitation."""
    (spans,) = allocate_spans(1)
    total = excitation.sum()
    excited = places_of(excitation > 0.2 * total / len(excitation))
    if len(excited):
        pauses = np.abs(differences(ticks[excited]))
        long = places_of(pauses > stride * max(len(excitation) // 50, 20))
        cuts = sorted(long[pauses[long].argsort()[1 - MOST_SPANS :]].tolist())
        firsts = excited[[0, *[cut + 1 for cut in cuts]]]
        lasts = excited[[*cuts, -1]]
        parts = np.ceil(PARTS / total * np.add.reduceat(excitation, firsts) - 0.5)
        spans[: len(firsts)].T[:] = ticks[firsts], ticks[lasts], parts
    return spans


def listed(spans: Integers) -> list[tuple[int, int, float]]:
    """One unit's spans: the first tick, the last, and the share."""
    return [(first, last, parts / PARTS) for first, last, parts in spans.tolist() if parts]
