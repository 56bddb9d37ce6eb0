"""Tells a change of the plant from a load upset.

Both leave a mark on a fit's errors. An upset explains one episode. A change must explain clearly
more than the best single upset does, which takes at least two moves of the input.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats, Integers, kernel
from ..core.vectors import dot
from .analysis import CALLED_FOR, Analysis
from .curves import curve_effects
from .innovations import Data
from .noise import NOISE, whiten
from .structures.structure import GROWS

CLEAR_UPSET, CLEAR_SHIFT = 28.0, 16.0  # Chi-squared, at the best of thousands of places.
COINCIDENCE = 6.0  # A change of gain jolts the output. Where one was seen, less search is paid for.
NOTABLE_SHIFT = 0.14  # Of the parameter.
TIMING_CAUTION = 2.0  # A coarse sensor or a sticking valve bends the times far more than the gain.
AFTER_A_STEP = 2  # Time scales, in which a wrong model misses most.
RARE = 0.2  # Of the record, at most. So few loads come within those times by chance.
PRECIOUS = 0.1  # Of all the set point's movement. A fit can do without a smaller step.
SHORTEST_SIDE = 30  # Measurements.


class Mark(NamedTuple):
    strength: float
    place: int  # A measurement.
    departure: float = 0.0  # Of the data after a shift from the model, as a share.
    direction: int = 0  # Which of the channel's `directions` has shifted.
    is_jolt: bool = False  # The output jumped there too.


def upsets(analysis: Analysis, setpoint: Floats | None) -> list[Mark]:
    """In each segment, the clearest step of the load: sudden, or through the plant's lag."""
    data, model = analysis.data, analysis.model
    marks = []
    lag = model.transient_lag / data.spacing
    for start, stop in zip(data.segments[:-1].tolist(), data.segments[1:].tolist(), strict=True):
        backwards = analysis.errors[start:stop][::-1].copy()
        shapes = np.empty((2, stop - start))
        strength, age = _best_step(backwards, model.values[-NOISE:], math.exp(-1 / lag), shapes)
        if strength > CLEAR_UPSET * analysis.variance and age < stop - start - 1:
            marks.append(Mark(strength / analysis.variance, stop - 1 - age))
    if setpoint is None or not marks:
        return marks
    return _apart_from_steps(marks, analysis, setpoint)


def _apart_from_steps(marks: list[Mark], analysis: Analysis, setpoint: Floats) -> list[Mark]:
    """A miss just after one of the set point's few large steps is the model's own."""
    squares = np.diff(setpoint) ** 2
    steps = np.flatnonzero(squares > PRECIOUS * squares.sum())
    response = AFTER_A_STEP * analysis.model.slowest + SHORTEST_SIDE
    response = min(response, RARE * len(setpoint) / max(len(steps), 1))
    ages = analysis.data.places[[mark.place for mark in marks], None] - steps
    follows_a_step = ((ages >= 0) & (ages < response)).any(axis=1)
    return [mark for mark, follows in zip(marks, follows_a_step, strict=True) if not follows]


@kernel
def _best_step(backwards: Floats, noise: Floats, pole: float, shapes: Floats) -> tuple[float, int]:
    """`backwards` holds the errors, the newest first. `shapes` has room for both kinds of step."""
    rise = 0.0
    for age in range(len(backwards)):
        rise += (1 - pole) * (1 - rise)
        shapes[0, age], shapes[1, age] = 1.0, rise
    for row in (backwards, shapes[0], shapes[1]):
        whiten(row, noise)
    sudden = gradual = sudden_energy = gradual_energy = best = 0.0
    best_age = 0
    for age in range(len(backwards)):
        sudden += backwards[age]
        gradual = pole * gradual + (1 - pole) * sudden
        sudden_energy += shapes[0, age] ** 2
        gradual_energy += shapes[1, age] ** 2
        if sudden**2 > best * sudden_energy or gradual**2 > best * gradual_energy:
            best = max(sudden**2 / sudden_energy, gradual**2 / gradual_energy)
            best_age = age
    return best, best_age


def shifts(analysis: Analysis, jolts: list[int]) -> list[Mark]:
    """For each input, where its gain, dead time or lag most clearly differs before and after."""
    channels = analysis.model.channels
    searches = 3 * math.log(len(channels))  # More inputs give chance more tries.
    result = []
    for i, channel in enumerate(channels):
        marks = [Mark(0, 0)]
        rows = analysis.among_free(i, channel.directions()) @ analysis.derivatives
        for direction, row in enumerate(rows if channel.gain else ()):
            is_gain = direction == GROWS
            strength, place, departure = _best_split(row, analysis.errors, NOTABLE_SHIFT)
            strength /= analysis.variance * (1 if is_gain else TIMING_CAUTION)
            if strength > CLEAR_SHIFT / 2:
                strength /= _dispersion(analysis, row, place)
            near = [jolt for jolt in jolts if abs(jolt - place) < 0.05 * len(row)]
            if near and is_gain:
                marks.append(
                    Mark(strength - searches + COINCIDENCE, near[0], departure, is_jolt=True)
                )
            else:
                marks.append(Mark(strength - searches, place, departure, direction))
        result.append(max(marks))
    return result


def is_like_a_curve(analysis: Analysis, i: int, shift: Mark) -> bool:
    """The operating point has moved too, which would explain the shift."""
    if shift.is_jolt:  # No move along a curve makes the output jump.
        return False
    direction = analysis.model.channels[i].directions()[shift.direction]
    later = analysis.among_free(i, direction) @ analysis.derivatives
    later[: shift.place] = 0
    return analysis.strength_beside(later, curve_effects(analysis)) < CALLED_FOR


def _dispersion(analysis: Analysis, derivative: Floats, place: int) -> float:
    """How much more the stretches on one side of `place` disagree than noise would make them.

    A plant that the model fits only roughly seems to change all the time. That is no change.
    """
    starts = np.union1d(analysis.bounds[:-1], place)
    products = [derivative * analysis.errors, derivative**2]
    scores, weights = np.add.reduceat(products, starts, axis=1)
    seen = expected = 0.0
    for side in (starts < place, starts >= place):
        shares = weights[side] / (weights[side].sum() + 1e-200)
        seen += np.sum((scores[side] - shares * scores[side].sum()) ** 2)
        expected += analysis.variance * weights[side] @ (1 - shares)
    return max(seen / (expected + 1e-200), 1.0)


@kernel
def _best_split(derivative: Floats, errors: Floats, least: float) -> tuple[float, int, float]:
    """The score test for a break in one parameter, at every place."""
    total = dot(derivative, derivative) + 1e-200
    pull, share = dot(derivative, errors) / total, 1 / total
    score = energy = best = departure = 0.0
    place = 0
    for k in range(len(errors) - SHORTEST_SIDE):
        score += derivative[k] * (errors[k] - pull * derivative[k])
        energy += derivative[k] ** 2
        weight = energy * (1 - energy * share) + 1e-3 * total
        if score**2 > best * weight and abs(score) > least * weight and k >= SHORTEST_SIDE:
            best, place = score**2 / weight, k + 1
            departure = abs(score) / (total - energy + 1e-200)
    return best, place, departure


def with_breaks(data: Data, places: list[int] | Integers) -> Data:
    return data._replace(segments=np.union1d(data.segments, places).astype(np.int64))


def part(data: Data, start: int, stop: int) -> Data:
    """Some of the measurements, with all the inputs that led up to them."""
    segments = np.unique(np.clip(data.segments, start, stop)) - start
    span = slice(start, stop)
    return data._replace(
        output=data.output[span],
        places=data.places[span],
        segments=segments,
        may_start_at_rest=data.may_start_at_rest and not start,
    )
