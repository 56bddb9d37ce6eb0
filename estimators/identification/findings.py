"""Takes a review's finding into what is known, and says which channels have changed."""

import numpy as np

from ..core.compiling import Floats
from .announcements import Baseline, ChannelChange
from .doubts import CODES
from .figures import Figures
from .informative_spans import find_spans
from .knowledge import Knowledge
from .record import WRAP, Excerpt
from .response import KeyFigures
from .review import Finding
from .structures import pack


def take(
    known: Knowledge, unit: int, finding: Finding, record: Excerpt, tick: int
) -> list[ChannelChange]:
    """`tick` is that of a row at or after the record's end."""
    stride = record.stride
    ticks = tick - ((tick - record.ticks[finding.outdated :].astype(np.int64)) & WRAP)
    known.models[unit] = pack(finding.channels)
    known.noise[unit] = finding.noise
    known.reported[unit] = pack(model.stretched(stride) for model in finding.channels)
    known.informative_spans[unit] = find_spans(finding.excitation, ticks, stride)
    for i, verdict in enumerate(finding.verdicts):
        channel = np.asarray(known.channels)[unit, i]
        channel["code"] = CODES.index(verdict.doubt)
        channel["gain_trusted"] = verdict.gain_trusted
        channel["responds"] = verdict.responds
        channel["period"] = verdict.period * stride
        rival = verdict.figures and verdict.figures.rival
        known.rivals[unit, i] = (rival or finding.channels[i].left_out()).packed
        if verdict.figures is None:
            known.figures[unit, i] = np.nan
            continue
        ramps = finding.channels[i].integrating
        known.figures[unit, i] = _in_rows(verdict.figures, stride, ramps)
        known.curve_errors[unit, i] = verdict.figures.curve_errors / (stride if ramps else 1)
    changes = []
    for i, verdict in enumerate(finding.verdicts):
        if verdict.figures is None:
            continue
        baseline = Baseline(known, unit, i, finding, ticks)
        if i in finding.before:
            before = _in_rows(finding.before[i], stride, finding.channels[i].integrating)
            change = baseline.after_a_split(Figures.from_array(before))
        else:
            change = baseline.after_a_review()
        if change:
            known.channels.announced_at[unit, i] = tick
            changes.append(change)
    return changes


def _in_rows(found: Figures, stride: int, ramps: bool) -> Floats:
    units = KeyFigures(1 / stride if ramps else 1, stride, stride, stride)
    values = KeyFigures(*np.multiply(found.values, units))
    averaging = (stride - 1) / 2  # The delay that comes of taking a sample's mean.
    values = values._replace(
        dead_time=max(values.dead_time - averaging, 0),
        response_time=max(values.response_time - averaging, 0),
    )
    return np.array([values, np.multiply(found.errors, units)])
