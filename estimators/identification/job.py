"""One review: a pure function of a record and of the model before."""

from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats
from . import changes
from .doubts import MISLEADING
from .figures import Figures, differ, figures
from .fitting import Analysis, Fit, analyse, fit, slowest
from .innovations import Data
from .process import GAIN, first_order
from .record import Excerpt
from .search import PLAIN_NOISE, ROUNDS, search
from .signals import Signals, prepare
from .trust import Case, Verdict, judge

CHANGE_SHARE, CHANGE_ERRORS = (
    0.15,
    2.2,
)  # The scan has shown it to be clear. This checks that it is large.
OUTWEIGHS = 1.25  # How much more than the best upset a change must explain.
UPSET_ROUNDS = 3
CLEARLY_BETTER = 30.0  # In deviance.
BRIEF = 250  # Samples. What a plant did for less was its start, and no model to change from.


class Request(NamedTuple):
    record: Excerpt
    limits: Floats
    channels: Floats  # In the plant's units, and the record's samples.
    noise: Floats
    feedthrough: bool
    thorough: bool  # Search afresh, rather than refine the model before.
    arbitrary: bool = False  # The model before showed no response, and may hide one.


class Finding(NamedTuple):
    channels: Floats
    noise: Floats
    verdicts: list[Verdict]  # Their figures are in the plant's units too.
    outdated: int  # The samples before this are of a plant that has since changed.
    before: dict[int, Figures]  # Of the channels that did.
    teaching: Floats  # By sample from there on, how much it tells about the plant.
    spacing: float  # Samples from one measurement to the next.


class Split(NamedTuple):
    sample: int
    before: dict[int, Figures]
    after: Fit


def blank_model(inputs: int) -> Fit:
    return Fit(np.concatenate([*[first_order(0, 1, 10)] * inputs, PLAIN_NOISE]), 0)


def review(request: Request) -> Finding | None:
    """None while there is nothing to fit."""
    with np.errstate(all="ignore"):
        try:
            return _review(request, may_split=True)
        except np.linalg.LinAlgError:
            return None


def _review(request: Request, may_split: bool) -> Finding | None:
    if (signals := prepare(request.record, request.limits)) is None:
        return None
    # A mean over several rows overlaps the controller's answer to it, so that sample is barred.
    data, shortest_delay = signals.data, float(request.record.stride > 1)
    start = signals.in_plant_units(request.channels, -1)
    start[~data.inputs.any(axis=1), GAIN] = 0
    earlier = np.concatenate([start.ravel(), request.noise])
    model = fit(data, earlier, shortest_delay, ROUNDS)
    lively = np.nanmax(signals.output) > np.nanmin(signals.output)
    unknown = data.inputs.any(axis=1) & (start[:, GAIN] == 0) & lively
    for _ in range(2 if unknown.any() else int(lively and (request.thorough or data.spacing > 2))):
        model = search(data, model, shortest_delay)
    # Slow channels can cancel each other, so that no search of one alone finds the way out.
    cancelling = len(start) > 1 and slowest(model.values) > data.inputs.shape[1] / 4
    if (request.thorough and cancelling) or (request.arbitrary and lively):
        fresh = search(data, blank_model(len(start)), shortest_delay)
        margin = 0 if cancelling else CLEARLY_BETTER  # Or more tries would find more in noise.
        model = fresh if fresh.deviance < model.deviance - margin else model
    if not np.isfinite(model.deviance):
        return None

    analysis, jolts = analyse(data, model.values), list[int]()
    shifts = changes.shifts(signals, model, analysis, jolts)
    for _ in range(UPSET_ROUNDS):
        upsets, shift = changes.upsets(data, model, analysis), max(shifts)
        bar = max([changes.CLEAR_SHIFT, *(OUTWEIGHS * upset.strength for upset in upsets)])
        suspect = may_split and shift.strength > bar
        split = suspect and _changed(data, model, shift.place, shortest_delay)
        if split and (finding := _review_after(request, signals, split)):
            return finding
        if not upsets:
            break
        jolts += [upset.place for upset in upsets]
        data = changes.with_breaks(data, jolts)
        # The upsets had bent the fit, perhaps beyond where it finds back.
        starts = [model.values] if unknown.any() else [model.values, earlier]
        model = min(
            (fit(data, values, shortest_delay, ROUNDS) for values in starts),
            key=lambda found: found.deviance,
        )
        if request.thorough:
            model = search(data, model, shortest_delay)
        analysis = analyse(data, model.values)
        shifts = changes.shifts(signals._replace(data=data), model, analysis, jolts)

    case = Case(
        signals._replace(data=data),
        model,
        analysis,
        request.feedthrough,
        shortest_delay,
        len(jolts),
    )
    verdicts = [judge(case, i, shift.strength) for i, shift in enumerate(shifts)]
    for verdict, units in zip(verdicts, signals.gain_units, strict=True):
        if verdict.figures:
            _to_plant_units(verdict.figures, units)
    squares = np.array([verdict.teaching for verdict in verdicts]) ** 2
    teaching = 1 / (squares.sum(axis=1) + 1e-100) @ squares
    channels = signals.in_plant_units(model.channels)
    return Finding(channels, model.noise, verdicts, 0, {}, teaching, data.spacing)


def _changed(data: Data, model: Fit, place: int, shortest_delay: float) -> Split | None:
    """Fits each side of `place` alone, to see whether they really differ."""
    sides: list[tuple[Fit, Analysis]] = []
    for start, stop in ((0, place), (place, len(data.output))):
        side = changes.part(data, start, stop)
        own = fit(side, model.values, shortest_delay, ROUNDS)
        sides.append((own, analyse(side, own.values)))
    before = {}
    for i in np.flatnonzero(model.channels[:, GAIN]).tolist():
        old, new = (figures(side.channels[i], near, i) for side, near in sides)
        rough = max(old.errors[0], new.errors[0]) > 0.2 * max(
            abs(old.values[0]), abs(new.values[0])
        )
        # An input that had no effect had no dynamics to measure either.
        dead = abs(old.values[0]) + 3 * old.errors[0] < 0.15 * abs(new.values[0])
        shape = new if dead else old
        rough |= data.places[place] - data.places[0] < max(BRIEF, 12 * shape.values[-1])
        rough |= data.places[-1] - data.places[place] < max(BRIEF, 8 * shape.values[-1])
        if shape.step_error < 0.14 and not rough and differ(old, new, CHANGE_SHARE, CHANGE_ERRORS):
            before[i] = old
    return Split(int(data.places[place]), before, sides[1][0]) if before else None


def _review_after(request: Request, signals: Signals, split: Split) -> Finding | None:
    samples, ticks, stride = request.record
    record = Excerpt(samples[:, split.sample :], ticks[split.sample :], stride)
    channels = signals.in_plant_units(split.after.channels)
    for i, old in split.before.items():
        _to_plant_units(old, signals.gain_units[i])
    later = request._replace(
        record=record, channels=channels, noise=split.after.noise, thorough=True
    )
    finding = _review(later, may_split=False)
    # Nothing that was learnt is given up on the word of data that cannot be believed.
    before = {
        i: old for i, old in split.before.items() if finding and _confirms(finding.verdicts[i], old)
    }
    return finding._replace(outdated=split.sample, before=before) if finding and before else None


def _confirms(verdict: Verdict, old: Figures) -> bool:
    """The new figures will be announced, so they must be roughly known, or plainly nothing."""
    if not (new := verdict.figures) or verdict.doubt in (*MISLEADING, "poor_fit", "changing"):
        return False
    size, error = abs(new.values[0]), new.errors[0]
    known = error < 0.2 * size or size + 2 * error < 0.15 * abs(old.values[0])
    return known and differ(old, new, CHANGE_SHARE, CHANGE_ERRORS)


def _to_plant_units(found: Figures, units: float) -> None:
    found.values[0] *= units
    found.errors[0] *= units
