"""Keeps a record within its capacity, and at a resolution that suits the plant."""

import numpy as np

from . import record
from .case import FEWEST_MEASUREMENTS
from .record import CAPACITY, Store
from .review import Finding
from .trust import GAIN_ERROR, STEP_ERROR

SLOW, QUICK = 150, 16  # Time scales in samples: from which to halve, and down to which.
LARGEST_STRIDE = 1024
EVICTED = CAPACITY // 4
SLIVER = 400
ALWAYS_KEPT = CAPACITY // 4  # The newest samples, in which a change would show.
RARE = CAPACITY // (2 * FEWEST_MEASUREMENTS)  # Samples between measurements.
BLIND_KEPT = CAPACITY // 8  # Samples, whose inputs still drive the output.


def make_room(
    store: Store, unit: int, finding: Finding | None, room: int, may_halve: bool = True
) -> None:
    """Drops what a change has outdated. With less than `room` samples left, frees more."""
    if finding and finding.outdated:
        record.drop(store, unit, 0, finding.outdated)
    _, ticks, stride = kept = record.excerpt(store, unit)
    places, spacing = kept.places(), kept.spacing
    scales = _time_scales(finding) if finding else []
    is_sure = finding and any(verdict.gain_trusted for verdict in finding.verdicts)
    if stride > 1 and is_sure and scales and max(scales) < QUICK / 4 and spacing < QUICK:
        record.restart(store, unit, max(stride // 8, 1))
    elif len(ticks) > CAPACITY - room:
        blind_from = places[-1] + 1 if len(places) else 0
        is_too_short = spacing > RARE or (finding and scales and _should_halve(finding))
        if len(ticks) - blind_from > max(EVICTED, 2 * spacing):  # The measurements have stopped.
            record.drop(store, unit, blind_from, len(ticks) - BLIND_KEPT)
        elif may_halve and is_too_short and stride < LARGEST_STRIDE:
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
        2 * SLOW if channel.integrating and verdict.doubt == "little_movement" else path.time_scale
        for channel, verdict in zip(finding.channels, finding.verdicts, strict=True)
        if verdict.responds
        for path in channel.paths
    ]


def _should_halve(finding: Finding) -> bool:
    """A model near the limit of trust also gains more from a longer record than from a fine one."""
    responding = [i for i, verdict in enumerate(finding.verdicts) if verdict.responds]
    detail = min(path.detail for i in responding for path in finding.channels[i].paths)
    if max(_time_scales(finding)) > SLOW:
        return detail > 2 * QUICK or all(_ends_unseen(finding, i) for i in responding)
    if finding.is_compressed:  # Means would blur the stored points into those drawn between them.
        return False
    if any(finding.channels[i].curve.reach for i in responding):  # It needs many operating points.
        return detail > 2 * QUICK
    known = (finding.verdicts[i].figures for i in responding)
    is_vague = any(figures and figures.step_error > STEP_ERROR / 2 for figures in known)
    return is_vague and detail > 4 * QUICK


def _ends_unseen(finding: Finding, i: int) -> bool:
    """Its slope is clear, but not whether it goes on for ever."""
    figures = finding.verdicts[i].figures
    is_clear = figures and figures.errors.gain < GAIN_ERROR * abs(figures.values.gain)
    return bool(finding.channels[i].integrating and is_clear)


def _least_instructive(finding: Finding) -> int:
    """Age counts by place in the record and not by time, so quiet weeks displace nothing."""
    worth = finding.excitation[: max(len(finding.excitation) - ALWAYS_KEPT, EVICTED + 1)]
    totals = np.cumsum((worth + 1e-12) * np.linspace(1, 4, len(worth)))
    return int(np.argmin(totals[EVICTED:] - totals[:-EVICTED])) if len(worth) > EVICTED else 0
