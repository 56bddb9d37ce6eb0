"""One review: a pure function of a record and of the model before."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats
from . import changes
from .analysis import Analysis
from .case import Case
from .curves import recent_level
from .false_readings import without_false_inputs
from .feedback import has_few_moves
from .figures import Figures
from .fitting import Fit, fit
from .noise import PLAIN_NOISE, Noise
from .preparation import Signals, prepare
from .record import Excerpt
from .rivals import Rivals
from .search import search
from .selection import RESPONDS, Effort, better_of, select
from .splitting import confirms, split_at
from .structures import Structure, first_order
from .trust import Verdict, judge

OUTWEIGHS = 1.25  # How much more than the best upset a change must explain.
UPSET_ROUNDS = 3
CLEARLY_BETTER = 30.0  # In deviance.
FRESH_FROM = 300  # Measurements. Until then, a model has had no time to go astray.


class Request(NamedTuple):
    record: Excerpt
    limits: Floats
    channels: list[Structure]  # In the plant's units, and the record's samples.
    noise: Noise
    feedthrough: bool
    thorough: bool  # Search afresh, rather than refine the model before.
    arbitrary: bool = False  # The model before showed no response, and may hide one.
    doubted: bool = False  # It showed a response, and was not trusted.
    rivals: Sequence[Structure] = ()  # By input, the chief one of the review before, or left out.
    trusted: bool = False  # All its channels were.

    @property
    def effort(self) -> Effort:
        if self.thorough:
            return Effort.THOROUGH
        return Effort.WATCH if self.trusted else Effort.GROW


class Finding(NamedTuple):
    channels: list[Structure]
    noise: Noise
    verdicts: list[Verdict]  # Their figures are in the plant's units too.
    outdated: int  # The samples before this are of a plant that has since changed.
    before: dict[int, Figures]  # Of the channels that did.
    excitation: Floats  # By sample from there on, how much it tells about the plant.
    spacing: float  # Samples from one measurement to the next.
    is_compressed: bool
    point: Floats  # The inputs' usual levels,
    lowest: Floats  # and their ranges.
    highest: Floats

    @property
    def is_sound(self) -> bool:
        """There is a response, and the gain of each is trusted."""
        used = [verdict for verdict in self.verdicts if verdict.responds]
        return bool(used) and all(verdict.gain_trusted for verdict in used)

    @property
    def is_in_loop(self) -> bool:
        return any(verdict.responds and verdict.in_loop for verdict in self.verdicts)


def blank_model(inputs: int) -> Fit:
    return Fit.of([Structure.of(first_order(0, 1, 10))] * inputs, PLAIN_NOISE)


def review(request: Request) -> Finding | None:
    """None while there is nothing to fit."""
    with np.errstate(all="ignore"):
        try:
            record = without_false_inputs(request.record)
            return _review(request._replace(record=record), may_split=True)
        except np.linalg.LinAlgError, ArithmeticError:  # Python's floats raise, unlike numpy's.
            return None


def _review(request: Request, may_split: bool) -> Finding | None:
    known = Fit.of(request.channels, request.noise)
    if (signals := prepare(request.record, request.limits, known)) is None:
        return None
    earlier = Fit.of(_starts(signals, request.channels), request.noise)
    rivals = Rivals()
    model = _first_fit(request, signals, earlier, rivals)
    if not math.isfinite(model.deviance):
        return None
    analysis = select(Analysis(signals.data, model), rivals, request.effort)
    if request.thorough and request.doubted and len(analysis.errors) > FRESH_FROM:
        analysis = _with_a_fresh_start(analysis, rivals)

    jolts: list[int] = []
    shifts = changes.shifts(analysis, jolts)
    suspicions: list[list[changes.Mark]] = []
    for _ in range(UPSET_ROUNDS):
        upsets = changes.upsets(analysis, signals.setpoint)
        bar = max([changes.CLEAR_SHIFT, *(OUTWEIGHS * upset.strength for upset in upsets)])
        if max(shifts).strength > bar:
            if may_split and (finding := _after_a_change(request, signals, analysis, shifts)):
                return finding
            # Each move since a change looks like an upset. Setting those aside must not clear it.
            suspicions.append(shifts)
        if not upsets:
            break
        jolts += [upset.place for upset in upsets]
        rivals = Rivals()
        analysis = _without_upsets(analysis, jolts, earlier, rivals, request.thorough)
        shifts = changes.shifts(analysis, jolts)
    if jolts:
        analysis = select(analysis, rivals, request.effort)
        shifts = changes.shifts(analysis, jolts)
    if _rests_on_few_moves(analysis):
        for backwards in (False, True):
            analysis = _with_a_fresh_start(analysis, rivals, backwards)
        shifts = changes.shifts(analysis, jolts)

    signals = signals._replace(data=analysis.data)
    case = Case(signals, analysis.model, analysis, request.feedthrough, rivals, len(jolts))
    return _finding(case, [max(marks) for marks in zip(shifts, *suspicions, strict=True)])


def _finding(case: Case, shifts: list[changes.Mark]) -> Finding:
    signals = case.signals
    verdicts = []
    for i, shift in enumerate(shifts):
        verdict = judge(case, i, shift)
        in_plant_units = verdict.figures and verdict.figures.scaled(signals.gain_units[i])
        verdicts.append(verdict._replace(figures=in_plant_units))
    squares = np.array([verdict.excitation for verdict in verdicts]) ** 2
    return Finding(
        signals.in_plant_units(case.model.channels),
        case.model.noise,
        verdicts,
        outdated=0,
        before={},
        excitation=1 / (squares.sum(axis=1) + 1e-100) @ squares,
        spacing=signals.data.spacing,
        is_compressed=bool(signals.data.deadband),
        point=case.analysis.usual_levels,
        lowest=signals.data.inputs.levels.min(axis=1),
        highest=signals.data.inputs.levels.max(axis=1),
    )


def _without_upsets(
    bent: Analysis, jolts: list[int], earlier: Fit, rivals: Rivals, thorough: bool
) -> Analysis:
    """They had bent the fit, perhaps beyond where it finds back. So the model before starts too."""
    data = changes.with_breaks(bent.data, jolts)
    pairs = zip(earlier.channels, bent.model.channels, strict=True)
    lacks_a_channel = any(new.gain and not old.gain for old, new in pairs)
    starts = [bent.model] if lacks_a_channel else [bent.model, earlier]
    model = min((fit(data, start) for start in starts), key=lambda found: found.deviance)
    return Analysis(data, search(data, model, rivals) if thorough else model)


def _starts(signals: Signals, channels: Sequence[Structure]) -> list[Structure]:
    """Models of an earlier review, made to suit the record as it is now."""
    inputs = signals.data.inputs
    starts = []
    for i, channel in enumerate(signals.in_fit_units(channels)):
        source = channel.curve.source(i)
        if not inputs.moved[i].any() or channel.gain * signals.data.gain_sign < 0:
            channel = channel.left_out()
        elif channel.curve.reach:
            levels = inputs.levels[source]
            channel = channel.over(levels.min(), levels.max(), recent_level(inputs.levels[i]))
        starts.append(channel)
    return starts


def _first_fit(request: Request, signals: Signals, earlier: Fit, rivals: Rivals) -> Fit:
    """Refines the model before, and searches where that may not be enough."""
    data = signals.data
    model = fit(data, earlier)
    if not math.isfinite(model.deviance):  # The record has changed beyond all that the model knows.
        earlier = model = fit(data, blank_model(len(earlier.channels)))
    for i, kept in enumerate(_starts(signals, request.rivals) if request.rivals else ()):
        if kept.gain:
            other = fit(data, model.with_channel(i, kept))
            if other.deviance < model.deviance and other.penalty <= model.penalty:
                model, other = other, model
            rivals.add(i, other.channels[i], other.deviance - model.deviance)
    if np.fmax.reduce(signals.output) == np.fmin.reduce(signals.output):
        return model
    moved = data.inputs.moved.any(axis=1)
    unknown = any(moved[i] and not channel.gain for i, channel in enumerate(earlier.channels))
    if unknown:  # Each channel is searched while the later ones are still missing.
        model = search(data, model, Rivals())
    if unknown or request.thorough or (data.spacing > 2 and not request.trusted):
        model = search(data, model, rivals)
    if request.arbitrary:
        fresh = search(data, blank_model(len(moved)), Rivals())
        if fresh.deviance < model.deviance - CLEARLY_BETTER:  # Or more tries find more in noise.
            rivals.fall_behind(model.deviance - fresh.deviance)
            return fresh
    return model


def _rests_on_few_moves(analysis: Analysis) -> bool:
    """The input that is searched first may then take the credit for another's move."""
    inputs = analysis.data.inputs.moved
    if len(inputs) < 2 or inputs.any(axis=1).sum() < 2:
        return False
    return any(
        has_few_moves(u) and analysis.evidence(i) > RESPONDS**2 for i, u in enumerate(inputs)
    )


def _with_a_fresh_start(holder: Analysis, rivals: Rivals, backwards: bool = False) -> Analysis:
    """Each review builds on the one before, so a wrong turn on few data could last for ever."""
    data = holder.data
    model = blank_model(len(data.driving))
    for _ in range(2):
        model = search(data, model, Rivals(), backwards)
    if not math.isfinite(model.deviance):
        return holder
    return better_of(holder, select(Analysis(data, model), Rivals(), Effort.GROW), rivals)


def _after_a_change(
    request: Request, signals: Signals, analysis: Analysis, shifts: list[changes.Mark]
) -> Finding | None:
    """A review of the data since the clearest shift, if they are those of another plant."""
    shift = max(shifts)
    if changes.is_like_a_curve(analysis, shifts.index(shift), shift):
        return None
    if (split := split_at(analysis.data, analysis.model, shift.place)) is None:
        return None
    record = request.record.since(split.sample)
    channels = signals.in_plant_units(split.after.channels)
    later = request._replace(
        record=record, channels=channels, noise=split.after.noise, thorough=True, rivals=()
    )
    finding = _review(later, may_split=False)
    if finding is None:
        return None
    # Nothing that was learnt is given up on the word of data that cannot be believed.
    before = {i: old.scaled(signals.gain_units[i]) for i, old in split.before.items()}
    before = {i: old for i, old in before.items() if confirms(finding.verdicts[i], old)}
    return finding._replace(outdated=split.sample, before=before) if before else None
