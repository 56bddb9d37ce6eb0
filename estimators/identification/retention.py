"""Keeps a record within its capacity, and at a resolution that suits the plant."""

import numpy as np

from . import record
from .record import CAPACITY, Store
from .review import Finding

SLOW, QUICK = 150, 16  # Time scales in samples: from which to halve, and down to which.
LARGEST_STRIDE = 1024
EVICTED = CAPACITY // 4
SLIVER = 400
ALWAYS_KEPT = CAPACITY // 4  # The newest samples, in which a change would show.


def make_room(store: Store, unit: int, finding: Finding | None, room: int) -> None:
    """Drops what a change has outdated. With less than `room` samples left, frees more."""
    if finding and finding.outdated:
        record.drop(store, unit, 0, finding.outdated)
    _, ticks, stride = record.excerpt(store, unit)
    scales = _time_scales(finding) if finding else []
    if stride > 1 and scales and max(scales) < QUICK / 4:
        record.restart(store, unit, max(stride // 8, 1))
    elif len(ticks) > CAPACITY - room:
        if scales and max(scales) > SLOW and min(scales) > 2 * QUICK and stride < LARGEST_STRIDE:
            record.halve(store, unit)
        else:
            start = _least_instructive(finding) if finding else 0
            stop = start + EVICTED
            edges = np.r_[0, record.excerpt(store, unit).breaks()]
            # A sliver beside the cut would be all lead-in.
            near = edges[(edges > start - SLIVER) & (edges < stop + SLIVER)].tolist()
            record.drop(store, unit, min([start, *near]), max([stop, *near]))


def _time_scales(finding: Finding) -> list[float]:
    """A ramp that may yet prove to be a very slow lag needs a longer record too."""
    return [
        2 * SLOW
        if channel.integrating and verdict.doubt == "little_movement"
        else channel.time_scale
        for channel, verdict in zip(finding.channels, finding.verdicts, strict=True)
        if verdict.responds
    ]


def _least_instructive(finding: Finding) -> int:
    """Age counts by place in the record and not by time, so quiet weeks displace nothing."""
    worth = finding.excitation[: max(len(finding.excitation) - ALWAYS_KEPT, EVICTED + 1)]
    totals = np.cumsum((worth + 1e-12) * np.linspace(1, 4, len(worth)))
    return int(np.argmin(totals[EVICTED:] - totals[:-EVICTED])) if len(worth) > EVICTED else 0
