"""What the reviews have found so far, as plain arrays, and its description. Times are in rows."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats, Integers, Records, records
from .doubts import CODES, MISLEADING, REASONS
from .figures import Figures, differ
from .job import Finding, blank_model
from .process import DELAY, INTEGRATING, settling_time, step_response, stretched
from .record import WRAP, Excerpt
from .response import MOST_POINTS, Channel, until_settled
from .transfer import transfer_function

NEWS_SHARE, NEWS_ERRORS = 0.2, 3.0  # What a change must reach to be announced.
MOST_LESSONS = 12
INTERVAL = 2.1  # Standard errors that hold 95 %, given that the structure was chosen too.


class Knowledge(NamedTuple):
    processes: Floats  # By unit and input, in the record's samples.
    noise: Floats
    reported: Floats  # The same in rows, as of the last finding.
    figures: Floats  # By unit and input: values and errors.
    announced: Floats  # The figures that a change is measured from.
    channels: Records
    lessons: Integers  # First and last tick, and thousandths of what was learnt.
    status: Records


def allocate(units: int, inputs: int) -> Knowledge:
    blank = blank_model(inputs)
    processes = np.tile(blank.channels, (units, 1, 1))
    return Knowledge(
        processes,
        np.tile(blank.noise, (units, 1)),
        processes.copy(),
        np.full((units, inputs, 2, 4), np.nan),
        np.full((units, inputs, 2, 4), np.nan),
        records(
            (units, inputs),
            code=1,
            gain_trusted=False,
            responds=False,
            period=0.0,
            ramped=False,
            turned_over=False,
            announced_at=-(2**62),
        ),
        np.zeros((units, MOST_LESSONS, 3), np.int64),
        records(units, frozen=0, reviewed=0, unsearched=0),
    )


def all_trusted(known: Knowledge, unit: int) -> bool:
    return not np.asarray(known.channels)[unit]["code"].any()


def shows_nothing(known: Knowledge, unit: int) -> bool:
    """No input has a response, though one has moved enough to show it."""
    channels = np.asarray(known.channels)[unit]
    codes = {CODES[code] for code in channels["code"].tolist()}
    return not channels["responds"].any() and bool(codes & {"feedback_only", "no_response"})


def take(
    known: Knowledge, unit: int, finding: Finding, record: Excerpt, tick: int
) -> Iterator[tuple[int, bool, Floats, Floats]]:
    """Yields each input that has changed, whether it integrates, and its old and new figures."""
    stride = record.stride
    known.processes[unit], known.noise[unit] = finding.channels, finding.noise
    known.reported[unit] = stretched(finding.channels, stride)
    ticks = tick - ((tick - record.ticks.astype(np.int64)) & WRAP)
    known.lessons[unit] = _lessons(finding.teaching, ticks[finding.outdated :], stride)
    for i, verdict in enumerate(finding.verdicts):
        channel, ramps = np.asarray(known.channels)[unit, i], bool(finding.channels[i, INTEGRATING])
        channel["code"], channel["gain_trusted"] = CODES.index(verdict.doubt), verdict.gain_trusted
        channel["responds"], channel["period"] = verdict.responds, verdict.period * stride
        now, announced = known.figures[unit, i], known.announced[unit, i]
        if verdict.figures is None:
            now[:] = np.nan
            continue
        now[:] = _in_rows(verdict.figures, stride, ramps)
        old, new = Figures(*announced.copy()), Figures(*now.copy())
        known_before = not math.isnan(old.values[0]) and channel["ramped"] == ramps
        if i in finding.before:
            # A change that crept in may have been announced before its start was found.
            changed = channel["announced_at"] < ticks[finding.outdated]
            old = Figures(*_in_rows(finding.before[i], stride, ramps))
        else:
            # While the record holds all that it ever held, new figures only refine the old.
            new.errors[1:] += math.inf if verdict.doubt else 0
            changed = channel["turned_over"] and known_before and verdict.gain_trusted
            changed = changed and differ(old, new, NEWS_SHARE, NEWS_ERRORS)
        if changed:
            channel["announced_at"] = tick
            yield i, ramps, old.values, new.values
        settled = known_before and channel["turned_over"] and new.errors[0] > 0.7 * old.errors[0]
        if changed or i in finding.before or (verdict.gain_trusted and not settled):
            announced[:], channel["ramped"], channel["turned_over"] = now, ramps, False


def _in_rows(found: Figures, stride: int, ramps: bool) -> Floats:
    result = np.array([found.values, found.errors]) * [1 / stride if ramps else 1, *[stride] * 3]
    result[0, 1::2] = np.maximum(result[0, 1::2] - (stride - 1) / 2, 0)
    return result


def _lessons(teaching: Floats, ticks: Integers, stride: int) -> Integers:
    """The stretches that taught the most."""
    result = np.zeros((MOST_LESSONS, 3), np.int64)
    telling = np.flatnonzero(teaching > 0.2 * teaching.mean())
    if len(telling):
        pauses = np.abs(np.diff(ticks[telling]))
        cuts = np.flatnonzero(pauses > stride * max(len(teaching) // 50, 20))
        cuts = np.sort(cuts[np.argsort(pauses[cuts])[1 - MOST_LESSONS :]])
        firsts, lasts = telling[np.r_[0, cuts + 1]], telling[np.r_[cuts, -1]]
        shares = np.add.reduceat(teaching, firsts) / teaching.sum()
        result[: len(firsts)] = np.column_stack(
            [ticks[firsts], ticks[lasts], np.ceil(1000 * shares - 0.5)]
        )
    return result


def lessons(known: Knowledge, unit: int) -> list[tuple[int, int, float]]:
    return [
        (first, last, share / 1000) for first, last, share in known.lessons[unit].tolist() if share
    ]


def trusted_figures(known: Knowledge, feedthrough: bool) -> Floats:
    size, dead_time, lag, _ = np.moveaxis(known.figures[..., 0, :], -1, 0)
    ramps, gain_trusted = known.reported[..., INTEGRATING] > 0, known.channels["gain_trusted"]
    trusted = known.channels["code"] == 0
    shown = gain_trusted & ~ramps, gain_trusted & ramps, trusted, trusted & ~ramps
    figures = size, size, np.maximum(dead_time - feedthrough, 0), lag
    return np.where(np.stack(shown, axis=-1), np.stack(figures, axis=-1), np.nan)


def describe(known: Knowledge, unit: int, period: float, feedthrough: bool) -> list[Channel]:
    return [_describe(known, unit, i, period, feedthrough) for i in range(known.processes.shape[1])]


def _describe(known: Knowledge, unit: int, i: int, period: float, feedthrough: bool) -> Channel:
    channel, process = np.asarray(known.channels)[unit, i], known.reported[unit, i].copy()
    code = CODES[channel["code"]]
    reason = code and REASONS[code].format(period=channel["period"] * period)
    verdict = Channel(not code, bool(channel["gain_trusted"]), code, reason)
    if code == "oscillating":
        verdict.oscillation_period = float(channel["period"] * period)
    values, errors = known.figures[unit, i].copy()
    if not np.isfinite(values).all() or code in MISLEADING:
        return verdict
    values[1] -= feedthrough
    process[DELAY] -= feedthrough
    verdict.integrating = bool(process[INTEGRATING])
    units = np.array([1 / period if verdict.integrating else 1, *[period] * 3])
    names = (
        ("slope", "dead_time") if verdict.integrating else ("gain", "dead_time", "time_constant")
    )
    for name, value, error in zip(names, values * units, INTERVAL * errors * units, strict=False):
        least = -math.inf if name == names[0] else 0.0
        for suffix, figure in (("", value), ("_low", value - error), ("_high", value + error)):
            setattr(
                verdict, name + suffix, max(float(figure), least) if math.isfinite(figure) else None
            )
    span = settling_time(process) + 2
    spacing = math.ceil(span / (MOST_POINTS - 1))
    response = step_response(process, spacing, math.ceil(span / spacing) + 1)
    if not verdict.integrating:
        response = np.r_[until_settled(response)[:-1], values[0]]
    verdict.step_period, verdict.step_response = spacing * period, response.tolist()
    verdict.transfer_function = transfer_function(process, period)
    return verdict
