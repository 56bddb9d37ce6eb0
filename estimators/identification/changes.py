"""Tells a change of the plant from a load upset.

Both leave a mark on a fit's errors. An upset explains one episode. A change must explain clearly
more than the best single upset does, which takes at least two moves of the input.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats, Integers, kernel
from ..core.vectors import dot
from .fitting import Analysis, Fit, index_of, parameters
from .innovations import DERIVATIVES, ERROR, Data, innovate, whiten
from .preparation import Signals

CLEAR_UPSET, CLEAR_SHIFT = 28.0, 16.0  # Chi-squared, at the best of thousands of places.
COINCIDENCE = 6.0  # A change of gain jolts the output. Where one was seen, less search is paid for.
NOTABLE_SHIFT = 0.14  # Of the parameter.
SHORTEST_SIDE = 30  # Measurements.


class Mark(NamedTuple):
    strength: float
    place: int  # A measurement.


def upsets(data: Data, model: Fit, analysis: Analysis) -> list[Mark]:
    """In each segment, the clearest step of the load: sudden, or through the plant's lag."""
    marks = []
    lag = model.transient_lag / data.spacing
    for start, stop in zip(data.segments[:-1].tolist(), data.segments[1:].tolist(), strict=True):
        backwards = analysis.errors[start:stop][::-1].copy()
        rise = -np.expm1(-np.arange(1, stop - start + 1) / lag)
        shapes = np.stack([np.ones(stop - start), rise])
        for row in (backwards, *shapes):
            whiten(row, *model.noise)
        strength, age = _best_step(backwards, shapes, math.exp(-1 / lag))
        if strength > CLEAR_UPSET * analysis.variance and age < stop - start - 1:
            marks.append(Mark(strength / analysis.variance, stop - 1 - age))
    return marks


@kernel
def _best_step(backwards: Floats, shapes: Floats, pole: float) -> tuple[float, int]:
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


def shifts(signals: Signals, model: Fit, analysis: Analysis, jolts: list[int]) -> list[Mark]:
    """For each input, where its gain, dead time or lag most clearly differs before and after."""
    marks = _shifts(model, analysis, jolts)
    for i, mark in enumerate(marks):
        if mark.strength > CLEAR_SHIFT:
            errors = _without_curvature(signals, model, i, analysis, mark.place)
            straight = _shifts(model, analysis._replace(errors=errors), jolts)[i]
            marks[i] = mark if straight.strength > CLEAR_SHIFT else straight
    return marks


def _without_curvature(
    signals: Signals, model: Fit, i: int, analysis: Analysis, place: int
) -> Floats:
    """The errors that a curved valve leaves unexplained. Its gain varies, but not with time."""
    level = signals.levels[i].astype(float)
    level = (level - level.mean()) / level.std()
    alone = Fit(parameters([model.channels[i]], model.noise))
    table = np.empty((DERIVATIVES + len(alone.values), len(analysis.errors)))
    by_gain = analysis.derivatives[index_of(i)]
    columns = [by_gain, by_gain * (np.arange(len(by_gain)) >= place)]
    for bend in (level**2, level**3):
        moves = np.diff(bend, prepend=bend[0])
        moves[signals.breaks] = 0
        data = signals.data._replace(output=0 * analysis.errors, inputs=moves.cumsum()[None])
        innovate(data, alone.values, alone.transient_lag, np.empty(0, np.int64), table)
        columns.append(table[ERROR].copy())

    def left_by(*some: Floats) -> Floats:
        basis = np.array(some)
        weights = np.asarray(np.linalg.lstsq(basis @ basis.T, basis @ analysis.errors)[0], float)
        return analysis.errors - weights @ basis

    # A curve can mimic part of a real change, so it must explain what the change does not.
    excess = np.sum(left_by(*columns[:2]) ** 2 - left_by(*columns) ** 2) / analysis.variance
    return left_by(by_gain, *columns[2:]) if excess > CLEAR_SHIFT else analysis.errors


def _shifts(model: Fit, analysis: Analysis, jolts: list[int]) -> list[Mark]:
    result = []
    searches = 3 * math.log(len(model.channels))  # More inputs give chance more tries.
    for i, channel in enumerate(model.channels):
        marks = [Mark(0, 0)]
        for watched in channel.watched_parameters() if channel.gain else ():
            row = analysis.derivatives[index_of(i, watched.parameter)]
            strength, place = _best_split(row, analysis.errors, NOTABLE_SHIFT * watched.scale)
            strength = strength / analysis.variance / (1 if watched.is_gain else 1.5) - searches
            near = [jolt for jolt in jolts if abs(jolt - place) < 0.05 * len(row)]
            if near and watched.is_gain:
                marks.append(Mark(strength + COINCIDENCE, near[0]))
            else:
                marks.append(Mark(strength, place))
        result.append(max(marks))
    return result


@kernel
def _best_split(derivative: Floats, errors: Floats, least: float) -> tuple[float, int]:
    """The score test for a break in one parameter, at every place."""
    total = dot(derivative, derivative) + 1e-200
    pull, share = dot(derivative, errors) / total, 1 / total
    score = energy = best = 0.0
    place = 0
    for k in range(len(errors) - SHORTEST_SIDE):
        score += derivative[k] * (errors[k] - pull * derivative[k])
        energy += derivative[k] ** 2
        weight = energy * (1 - energy * share) + 1e-3 * total
        if score**2 > best * weight and abs(score) > least * weight and k >= SHORTEST_SIDE:
            best, place = score**2 / weight, k + 1
    return best, place


def with_breaks(data: Data, places: list[int] | Integers) -> Data:
    return data._replace(segments=np.union1d(data.segments, places).astype(np.int64))


def part(data: Data, start: int, stop: int) -> Data:
    """Some of the measurements, with all the inputs that led up to them."""
    segments = np.unique(np.clip(data.segments, start, stop)) - start
    return Data(data.output[start:stop], data.places[start:stop], data.inputs, segments)
