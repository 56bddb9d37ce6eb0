"""Takes a review's finding into what is known, and says which channels have changed."""

import math
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats, Integers
from .doubts import CODES
from .figures import Figures, differ
from .informative_spans import find_spans
from .knowledge import Knowledge
from .operating_point import present
from .record import WRAP, Excerpt
from .response import KeyFigures
from .review import Finding
from .structures import has_curve, pack

# What a change must reach to be announced: a share of the figure, and standard errors.
NEWS_SHARE = 0.2
NEWS_ERRORS = 2.5


class ChannelChange(NamedTuple):
    input: int
    integrating: bool
    old: Floats  # The fields of `KeyFigures`, in rows.
    new: Floats
    began: int  # A tick. Of a change that crept in, the last at which the old figures held.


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
        if verdict.figures and (change := _announce(known, unit, i, finding, stride, ticks)):
            known.channels.announced_at[unit, i] = tick
            changes.append(change)
    return changes


def _announce(
    known: Knowledge, unit: int, i: int, finding: Finding, stride: int, ticks: Integers
) -> ChannelChange | None:
    """Compares a channel's new figures with the announced ones, and moves those on if due."""
    channel = np.asarray(known.channels)[unit, i]
    verdict = finding.verdicts[i]
    ramps = finding.channels[i].integrating
    old = Figures.from_array(known.announced[unit, i])
    usual = present(known, unit, i, finding.point).figures
    curved = bool(has_curve(known.reported[unit]).any())
    # While the record holds all that it ever held, new figures only refine the old.
    comparable = (
        channel["turned_over"] and channel["ramped"] == ramps and not math.isnan(old.values.gain)
    )
    # A move along a curve is no change. So figures are compared at one operating point, which
    # takes the curve, or else a record from that point.
    point = known.announced_points[unit, i]
    is_visited = ((finding.lowest <= point) & (point <= finding.highest)).all()
    comparable &= curved or is_visited or not channel["curved"]
    new = present(known, unit, i, point).figures if curved else usual
    if i in finding.before:
        new = usual
        # A change that crept in may have been announced before its start was found.
        changed = channel["announced_at"] < ticks[0]
        was_known = not math.isnan(old.values.gain)
        old = Figures.from_array(_in_rows(finding.before[i], stride, ramps))
        # Figures that were never trusted may be those of no plant.
        changed &= was_known or abs(old.values.gain) < NEWS_SHARE * abs(new.values.gain)
    else:
        if verdict.doubt:  # Then only the gain can show a change.
            new = new.of_the_gain_alone()
        changed = comparable and verdict.gain_trusted and differ(old, new, NEWS_SHARE, NEWS_ERRORS)
        # If most of the record had already given the old figures, they were merely less right.
        if changed and channel["held_at"] > ticks[len(ticks) // 2]:
            changed = comparable = False
    began = int(ticks[0] if i in finding.before else channel["held_at"])
    has_held = comparable and not differ(old, new, NEWS_SHARE / 4, 2)
    is_sharper = has_held and usual.errors.gain < 0.7 * old.errors.gain
    if changed or i in finding.before or (verdict.gain_trusted and (is_sharper or not comparable)):
        known.announced[unit, i] = np.array([usual.values, usual.errors])
        known.announced_points[unit, i] = finding.point
        channel["held_at"] = ticks[-1]
        channel["curved"] = curved
        channel["ramped"] = ramps
        channel["turned_over"] = False
    elif not comparable and differ(old, new, NEWS_SHARE / 2, 1) and verdict.doubt != "changing":
        _, errors = known.announced[unit, i]
        errors[:] = math.inf  # More of the same data have disowned them.
    elif has_held:
        channel["held_at"] = ticks[len(ticks) // 2]  # The figures are a mean over the record.
    if not changed:
        return None
    return ChannelChange(i, ramps, np.array(old.values), np.array(new.values), began)


def _in_rows(found: Figures, stride: int, ramps: bool) -> Floats:
    units = KeyFigures(1 / stride if ramps else 1, stride, stride, stride)
    values = KeyFigures(*np.multiply(found.values, units))
    averaging = (stride - 1) / 2  # The delay that comes of taking a sample's mean.
    values = values._replace(
        dead_time=max(values.dead_time - averaging, 0),
        response_time=max(values.response_time - averaging, 0),
    )
    return np.array([values, np.multiply(found.errors, units)])
