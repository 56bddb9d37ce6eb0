"""One review: a pure function of a record and of the model before."""

from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats
from . import changes
from .doubts import MISLEADING
from .false_readings import without_false_inputs
from .figures import Figures, differ, figures
from .fitting import Analysis, Fit, analyse, fit, parameters
from .innovations import Data, Noise
from .preparation import Signals, prepare
from .record import Excerpt
from .search import PLAIN_NOISE, ROUNDS, search
from .structures import Structure, first_order
from .trust import Case, Verdict, judge

# The scan has shown a change to be clear. These check that it is large.
CHANGE_SHARE = 0.15
CHANGE_ERRORS = 2.2
OUTWEIGHS = 1.25  # How much more than the best upset a change must explain.
UPSET_ROUNDS = 3
CLEARLY_BETTER = 30.0  # In deviance.
BRIEF = 250  # Samples. What a plant did for less was its start, and no model to change from.


class Request(NamedTuple):
    record: Excerpt
    limits: Floats
    channels: list[Structure]  # In the plant's units, and the record's samples.
    noise: Noise
    feedthrough: bool
    thorough: bool  # Search afresh, rather than refine the model before.
    arbitrary: bool = False  # The model before showed no response, and may hide one.


class Finding(NamedTuple):
    channels: list[Structure]
    noise: Noise
    verdicts: list[Verdict]  # Their figures are in the plant's units too.
    outdated: int  # The samples before this are of a plant that has since changed.
    before: dict[int, Figures]  # Of the channels that did.
    excitation: Floats  # By sample from there on, how much it tells about the plant.
    spacing: float  # Samples from one measurement to the next.


class Split(NamedTuple):
    sample: int
    before: dict[int, Figures]
    after: Fit


def blank_model(inputs: int) -> Fit:
    return Fit(parameters([first_order(0, 1, 10)] * inputs, PLAIN_NOISE))


def review(request: Request) -> Finding | None:
    """None while there is nothing to fit."""
    with np.errstate(all="ignore"):
        try:
            record = without_false_inputs(request.record)
            return _review(request._replace(record=record), may_split=True)
        except np.linalg.LinAlgError:
            return None


def _review(request: Request, may_split: bool) -> Finding | None:
    if (signals := prepare(request.record, request.limits)) is None:
        return None
    # A mean over several rows overlaps the controller's answer to it, so that sample is barred.
    shortest_delay = float(request.record.stride > 1)
    data = signals.data
    moved = data.inputs.any(axis=1)
    start = [
        channel if has_moved else channel.left_out()
        for channel, has_moved in zip(signals.in_fit_units(request.channels), moved, strict=True)
    ]
    earlier = parameters(start, request.noise)
    model = fit(data, earlier, shortest_delay, ROUNDS)
    lively = np.nanmax(signals.output) > np.nanmin(signals.output)
    unknown = lively and any(moved[i] and not channel.gain for i, channel in enumerate(start))
    if unknown or (lively and (request.thorough or data.spacing > 2)):
        model = search(data, model, shortest_delay)
    if unknown:  # Each channel was searched while the later ones were still missing.
        model = search(data, model, shortest_delay)
    # Slow channels can cancel each other, so that no search of one alone finds the way out.
    cancelling = len(start) > 1 and model.slowest > data.inputs.shape[1] / 4
    if (request.thorough and cancelling) or (request.arbitrary and lively):
        fresh = search(data, blank_model(len(start)), shortest_delay)
        margin = 0 if cancelling else CLEARLY_BETTER  # Or more tries would find more in noise.
        model = fresh if fresh.deviance < model.deviance - margin else model
    if not np.isfinite(model.deviance):
        return None

    analysis = analyse(data, model)
    jolts: list[int] = []
    shifts = changes.shifts(signals, model, analysis, jolts)
    for _ in range(UPSET_ROUNDS):
        upsets = changes.upsets(data, model, analysis)
        shift = max(shifts)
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
        starts = [model.values] if unknown else [model.values, earlier]
        model = min(
            (fit(data, values, shortest_delay, ROUNDS) for values in starts),
            key=lambda found: found.deviance,
        )
        if request.thorough:
            model = search(data, model, shortest_delay)
        analysis = analyse(data, model)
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
    verdicts = [
        verdict._replace(figures=verdict.figures and verdict.figures.scaled(units))
        for verdict, units in zip(verdicts, signals.gain_units, strict=True)
    ]
    squares = np.array([verdict.excitation for verdict in verdicts]) ** 2
    excitation = 1 / (squares.sum(axis=1) + 1e-100) @ squares
    channels = signals.in_plant_units(model.channels)
    return Finding(channels, model.noise, verdicts, 0, {}, excitation, data.spacing)


def _changed(data: Data, model: Fit, place: int, shortest_delay: float) -> Split | None:
    """Fits each side of `place` alone, to see whether they really differ."""
    sides: list[tuple[Fit, Analysis]] = []
    for start, stop in ((0, place), (place, len(data.output))):
        side = changes.part(data, start, stop)
        own = fit(side, model.values, shortest_delay, ROUNDS)
        sides.append((own, analyse(side, own)))
    before = {}
    for i, channel in enumerate(model.channels):
        if not channel.gain:
            continue
        old, new = (figures(side.channels[i], near, i) for side, near in sides)
        larger_gain = max(abs(old.values.gain), abs(new.values.gain))
        rough = max(old.errors.gain, new.errors.gain) > 0.2 * larger_gain
        # An input that had no effect had no dynamics to measure either.
        dead = abs(old.values.gain) + 3 * old.errors.gain < 0.15 * abs(new.values.gain)
        shape = new if dead else old
        rough |= data.places[place] - data.places[0] < max(BRIEF, 12 * shape.values.response_time)
        rough |= data.places[-1] - data.places[place] < max(BRIEF, 8 * shape.values.response_time)
        if shape.step_error < 0.14 and not rough and differ(old, new, CHANGE_SHARE, CHANGE_ERRORS):
            before[i] = old
    after, _ = sides[-1]
    return Split(int(data.places[place]), before, after) if before else None


def _review_after(request: Request, signals: Signals, split: Split) -> Finding | None:
    samples, ticks, stride = request.record
    record = Excerpt(samples[:, split.sample :], ticks[split.sample :], stride)
    channels = signals.in_plant_units(split.after.channels)
    later = request._replace(
        record=record, channels=channels, noise=split.after.noise, thorough=True
    )
    finding = _review(later, may_split=False)
    if finding is None:
        return None
    # Nothing that was learnt is given up on the word of data that cannot be believed.
    before = {i: old.scaled(signals.gain_units[i]) for i, old in split.before.items()}
    before = {i: old for i, old in before.items() if _confirms(finding.verdicts[i], old)}
    return finding._replace(outdated=split.sample, before=before) if before else None


def _confirms(verdict: Verdict, old: Figures) -> bool:
    """The new figures will be announced, so they must be roughly known, or plainly nothing."""
    if not (new := verdict.figures) or verdict.doubt in (*MISLEADING, "poor_fit", "changing"):
        return False
    size, error = abs(new.values.gain), new.errors.gain
    known = error < 0.2 * size or size + 2 * error < 0.15 * abs(old.values.gain)
    return known and differ(old, new, CHANGE_SHARE, CHANGE_ERRORS)
