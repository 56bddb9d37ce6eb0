"""A channel's figures with their standard errors.

The errors have three sources: the fit's covariance, how far the record's stretches disagree
beyond it, and how far the rival models do.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats, kernel
from ..core.summaries import mean
from ..core.vectors import dot
from .analysis import Analysis
from .response import KeyFigures
from .rivals import Rival
from .structures import WIDTH, Structure
from .structures.curve import CURVE_POINTS

POINTS = 160  # Of a step response.
SHORT = 250  # Measurements. A record of this length doubles the variances.
LAST_TERMS = 4  # Of a series. Two are odd and two even, so symmetry cannot hide them all.
BIAS = 2 / 3  # Of the least change. Flaws that no model has can shift a figure by this much.
NUDGE = 1e-6
NUDGES = NUDGE * np.eye(WIDTH)  # By parameter, the step that moves it alone.
TIMES = len(KeyFigures._fields) - 1


class Figures(NamedTuple):
    values: KeyFigures
    errors: KeyFigures
    step_error: float = 0  # The RMS standard error of the step response, beside its final value.
    scatter: float = 0  # How much the gain varies over the record, beside its size.
    curve_errors: Floats = np.zeros(CURVE_POINTS)  # Of the gain along its curve, if it has one.
    rival: Structure | None = None  # The one that adds most to the errors.

    @classmethod
    def from_array(cls, array: Floats) -> Figures:
        values, errors = array
        return cls(KeyFigures(*values), KeyFigures(*errors))

    def of_the_gain_alone(self) -> Figures:
        return self._replace(errors=self.errors._replace(response_time=math.inf))

    def scaled(self, factor: float) -> Figures:
        """With the gain in other units."""
        return self._replace(
            values=self.values._replace(gain=self.values.gain * factor),
            errors=self.errors._replace(gain=self.errors.gain * factor),
            curve_errors=self.curve_errors * factor,
            rival=self.rival and self.rival.scaled(factor),
        )


def telling_levels(analysis: Analysis, i: int) -> Floats:
    """The usual levels, but away from a part of channel `i`'s curve that has no gain to judge."""
    curve = analysis.model.channels[i].curve
    if not (curve.roughness or curve.step):
        return analysis.usual_levels
    source = curve.source(i)
    quartiles = np.quantile(analysis.data.inputs.levels[source], [0.25, 0.5, 0.75])
    return _points_at(analysis, source, quartiles)[np.abs(curve.factors(quartiles)).argmax()]


def _points_at(analysis: Analysis, source: int, levels: Floats) -> Floats:
    """With input `source` at each of `levels`, and the others as they were when it was nearest."""
    visited = analysis.visited
    points = visited[np.abs(visited[:, source] - levels[:, None]).argmin(axis=1)]
    points[:, source] = levels
    return points


def figures(
    analysis: Analysis, i: int, point: Floats, rivals: Sequence[Rival] = (), inflation: float = 1
) -> Figures:
    """For a small step of input `i`, with all inputs at the levels `point`."""
    channel = analysis.model.channels[i]
    source = channel.curve.source(i)
    spacing = math.ceil(channel.settling_time / POINTS)
    points = int(channel.settling_time / spacing) + 2
    along = np.empty((0, len(point)))
    if channel.curve.reach:
        along = _points_at(analysis, source, channel.curve.levels)

    def outline(model: Structure) -> Floats:
        """The step response, the gain, and the gains along the curve."""
        own = model.curve.source(i)
        local = model.at(point[own])
        found = local.step_response(spacing, points + 1 + len(along))
        found[points] = local.gain
        if len(along):
            found[points + 1 :] = model.gain * model.curve.factors(along[:, own].copy())
        return found

    middle = outline(channel)
    response = middle[:points]
    values = channel.at(point[source]).key_figures(response, spacing)
    slopes = np.zeros((len(middle) + TIMES, len(analysis.model.free)))
    for column, index in enumerate(analysis.model.free.tolist()):
        if index // WIDTH == i:
            slopes[:-TIMES, column] = outline(channel.moved(NUDGES[index % WIDTH])) - middle
    timing = np.zeros((TIMES, points + 1))
    _fill_timing_slopes(values, response, float(spacing), timing)
    slopes[-TIMES:] = timing.dot(slopes[: points + 1])
    slopes /= NUDGE

    caution, scatter = _caution(analysis, i, slopes[points])
    variances = inflation * caution * np.vecdot(slopes.dot(analysis.covariance), slopes)
    middle = np.concatenate([middle, values[1:]])
    spread, most, chief = np.zeros(len(middle)), 0.0, None
    for rival in rivals:
        other = rival.channel
        shape = outline(other)
        if other.integrating == channel.integrating:
            local = other.at(point[other.curve.source(i)])
            times = local.key_figures(shape[:points], spacing)[1:]
            squares = (np.concatenate([shape, times]) - middle) ** 2
        else:  # A slope is no rival of a gain.
            squares = np.zeros(len(middle))
            squares[:points] = (shape[:points] - response) ** 2
        share = rival.share(caution)
        spread = np.maximum(spread, share * squares)
        if (size := share * mean(squares[:points])) > max(most, mean(variances[:points]) / 2):
            most, chief = size, other
    errors = np.sqrt(np.abs(variances + spread))

    found = Figures(
        values,
        KeyFigures(errors[points], *errors[-TIMES:]),
        step_error=math.sqrt(mean(errors[:points] ** 2)) / (abs(response[-1]) + 1e-300),
        scatter=scatter,
        rival=chief,
    )
    if channel.curve.reach:
        curve_errors = np.hypot(errors[points + 1 : -TIMES], _truncation_error(channel))
        return found._replace(curve_errors=curve_errors)
    return found


def _truncation_error(channel: Structure) -> float:
    """Where the truth has corners, the terms go on beyond the last, and at much the same size."""
    return abs(channel.gain) * float(np.linalg.norm(channel.curve.series[-LAST_TERMS:]))


@kernel
def _fill_timing_slopes(values: KeyFigures, response: Floats, spacing: float, rows: Floats) -> None:
    """How the three times of `KeyFigures` move with each point of the response, and last with its
    gain. `rows` begins as zeros."""
    points, lag = len(response), values.time_constant
    by_dead_time, by_lag = rows[0], rows[1]
    if lag == 0:  # A ramp.
        by_dead_time[points - 1] = -1 / values.gain
    else:
        for k in range(points):
            since = spacing * k - values.dead_time
            if since > 0:
                by_dead_time[k] = -math.exp(-since / lag) / lag
                by_lag[k] = by_dead_time[k] * since / lag
        # Least squares turn the curve's slopes by the two times into theirs by each point.
        ridge = 1e-3 / (lag + 1) ** 2
        dead = dot(by_dead_time, by_dead_time) + ridge
        own = dot(by_lag, by_lag) + ridge
        shared = dot(by_dead_time, by_lag)
        scale = 1 / ((dead * own - shared**2) * values.gain)
        for k in range(points):
            a, b = by_dead_time[k], by_lag[k]
            by_dead_time[k] = scale * (own * a - shared * b)
            by_lag[k] = scale * (dead * b - shared * a)
    by_dead_time[points] = -dot(response, by_dead_time) / values.gain
    by_lag[points] = -dot(response, by_lag) / values.gain
    for k in range(points + 1):
        rows[2, k] = by_dead_time[k] + by_lag[k]


def differ(old: Figures, new: Figures, share: float, errors: float) -> bool:
    """Whether the gain or the timing has moved by this share, and by this many standard errors
    more than a bias could.

    Dead time and lag trade off against each other, so only their sum counts, with a wider margin.
    """
    moved = KeyFigures(*np.abs(np.subtract(new.values, old.values)))
    noise = KeyFigures(*errors * np.hypot(old.errors, new.errors))
    gain = share * abs(old.values.gain)
    timing = share * max(old.values.response_time, new.values.response_time, 4.0)
    return bool(
        moved.gain > max(gain, BIAS * gain + noise.gain)
        or moved.response_time > 1.3 * max(timing, BIAS * timing + noise.response_time)
    )


def _caution(analysis: Analysis, i: int, gain_slopes: Floats) -> tuple[float, float]:
    """A factor on a channel's covariance, and how much its gain varies beyond that, as a share.

    The stretches of the record may disagree by more than the noise model allows. A short record,
    or one with few moves, understates slow disturbances.
    """
    influence = analysis.covariance.dot(gain_slopes)
    pulls = analysis.scores.dot(influence)
    factor = max(pulls.dot(pulls) / gain_slopes.dot(influence), 1.0)

    growth = analysis.growth(i)
    scores, weights = analysis.scores @ growth, analysis.informations @ growth @ growth
    total = weights.sum() + 1e-200
    places = analysis.data.places
    length = math.sqrt(len(places) * (places[-1] - places[0] + 1))
    factor *= (1 + (SHORT / length) ** 1.5) * (1 + 2 * weights.dot(weights) / total / total)
    excess = scores.dot(scores / (weights + 1e-200)) - 2 * len(scores)
    return factor, math.sqrt(max(excess, 0) / total)
