"""Takes a review's finding into what is known, and says which channels have changed."""

import math
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats
from .doubts import CODES
from .figures import Figures, differ
from .informative_spans import find_spans
from .knowledge import Knowledge
from .record import WRAP, Excerpt
from .response import KeyFigures
from .review import Finding
from .structures import pack

# What a change must reach to be announced: a share of the figure, and standard errors.
NEWS_SHARE = 0.2
NEWS_ERRORS = 3.0


class ChannelChange(NamedTuple):
    input: int
    integrating: bool
    old: Floats  # The fields of `KeyFigures`, in rows.
    new: Floats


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
    changes = []
    for i, verdict in enumerate(finding.verdicts):
        channel = np.asarray(known.channels)[unit, i]
        channel["code"] = CODES.index(verdict.doubt)
        channel["gain_trusted"] = verdict.gain_trusted
        channel["responds"] = verdict.responds
        channel["period"] = verdict.period * stride
        if verdict.figures is None:
            known.figures[unit, i] = np.nan
            continue
        known.figures[unit, i] = _in_rows(verdict.figures, stride, finding.channels[i].integrating)
        if change := _announce(known, unit, i, finding, stride, ticks[0]):
            channel["announced_at"] = tick
            changes.append(change)
    return changes


def _announce(
    known: Knowledge, unit: int, i: int, finding: Finding, stride: int, first_tick: int
) -> ChannelChange | None:
    """Compares a channel's new figures with the announced ones, and moves those on if due."""
    channel = np.asarray(known.channels)[unit, i]
    verdict = finding.verdicts[i]
    ramps = finding.channels[i].integrating
    old = Figures.from_array(known.announced[unit, i])
    new = Figures.from_array(known.figures[unit, i])
    # While the record holds all that it ever held, new figures only refine the old.
    comparable = (
        channel["turned_over"] and channel["ramped"] == ramps and not math.isnan(old.values.gain)
    )
    if i in finding.before:
        # A change that crept in may have been announced before its start was found.
        changed = channel["announced_at"] < first_tick
        old = Figures.from_array(_in_rows(finding.before[i], stride, ramps))
    else:
        if verdict.doubt:  # Then only the gain can show a change.
            new = new._replace(errors=new.errors._replace(response_time=math.inf))
        changed = comparable and verdict.gain_trusted and differ(old, new, NEWS_SHARE, NEWS_ERRORS)
    no_sharper = comparable and new.errors.gain > 0.7 * old.errors.gain
    if changed or i in finding.before or (verdict.gain_trusted and not no_sharper):
        known.announced[unit, i] = known.figures[unit, i]
        channel["ramped"] = ramps
        channel["turned_over"] = False
    return ChannelChange(i, ramps, np.array(old.values), np.array(new.values)) if changed else None


def _in_rows(found: Figures, stride: int, ramps: bool) -> Floats:
    units = KeyFigures(1 / stride if ramps else 1, stride, stride, stride)
    values = KeyFigures(*np.multiply(found.values, units))
    averaging = (stride - 1) / 2  # The delay that comes of taking a sample's mean.
    values = values._replace(
        dead_time=max(values.dead_time - averaging, 0),
        response_time=max(values.response_time - averaging, 0),
    )
    return np.array([values, np.multiply(found.errors, units)])
