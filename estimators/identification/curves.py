"""Proposes gain curves: which input a gain may depend on, and how rough a series the data bear."""

from collections.abc import Iterator

import numpy as np

from ..core.compiling import Floats
from ..core.summaries import mean
from .analysis import CALLED_FOR, Analysis
from .probes import HINTED, SMALL, Lead, Probe
from .structures import OWN_INPUT, Curve, Structure
from .structures.curve import TERMS

ROUGHNESSES = np.geomspace(0.02, 8, 18)  # From a slight bend to a gain that changes its sign.
FADINGS = (0.2, 0.4, 0.6, 0.75, 0.9)  # From a nearly straight curve to one with corners.
HUMP = (0.0, SMALL, *[0.0] * (TERMS - 2))  # An S-shaped valve's series.
KNEES = (-0.5, 0.0, 0.5)  # Where fits start. They move a knee by a quarter of the range with ease.
RECENT = 0.05  # Of the record. Its end shows where the plant is now.


def with_a_curve(probe: Probe) -> Iterator[Lead]:
    """Those that the errors call for."""
    channel = probe.channel
    if channel.curve.reach:
        if not channel.curve.roughness:
            yield from _with_a_series(probe, channel.curve)
        return
    for flat in flat_curves(probe.analysis, probe.i):
        if sloping := probe.best([channel.with_curve(flat._replace(rate=SMALL))], HINTED):
            yield sloping
        if flat.by == OWN_INPUT:
            humped = flat._replace(roughness=SMALL, series=HUMP)
            if probe.best([channel.with_curve(humped)], CALLED_FOR):
                yield from _with_a_series(probe, flat)


def other_curves(analysis: Analysis, i: int) -> Iterator[Structure]:
    """With a part less, with a knee in place of the law, or by another input."""
    channel = analysis.model.channels[i]
    curve = channel.curve
    if not curve.reach:
        return
    yield channel.without_curve()
    if curve.roughness and (curve.rate or curve.step):
        yield channel.with_curve(curve.without_series())
    if curve.roughness and curve.step:
        yield channel.with_curve(curve._replace(step=0.0))
    if curve.by == OWN_INPUT and not curve.step:
        for knee in KNEES:
            levels = curve.centre + curve.reach * np.array([knee - 1, knee + 1]) / 2
            below, above = curve.factors(levels)
            bent = curve.flat()._replace(knee=knee, step=above / below - 1 or SMALL)
            yield channel.with_curve(bent).scaled(below)
    if not curve.rate:
        yield channel.with_curve(curve.flat()._replace(rate=SMALL))
    # Inputs that move together mimic each other as a curve's source.
    sources = (flat for flat in flat_curves(analysis, i) if flat.by != curve.by)
    if rivals := [channel.with_curve(flat._replace(rate=SMALL)) for flat in sources]:
        probe = Probe(analysis, i)
        own = probe.change(channel.without_curve())
        yield max(rivals, key=lambda other: _likeness(probe.change(other) - own, own))


def _likeness(one: Floats, other: Floats) -> float:
    return float((one @ other) ** 2 / (one @ one + 1e-200))


def reweighed(analysis: Analysis, i: int) -> Structure:
    """With the roughness that suits the record as it is now. The channel has a series."""
    probe = Probe(analysis, i)
    return probe.channel.with_curve(_weighed(probe, probe.channel.curve)[0])


def flat_curves(analysis: Analysis, i: int) -> list[Curve]:
    """One with a factor of 1 throughout for each input that a gain could depend on."""
    inputs = analysis.data.inputs
    curves = []
    for source, levels in enumerate(inputs.levels):
        lowest, highest = levels.min(), levels.max()
        has_levels_between = np.count_nonzero((levels > lowest) & (levels < highest))
        if np.count_nonzero(inputs.moved[source]) and (has_levels_between or source != i):
            by = OWN_INPUT if source == i else source
            centre, reach = (lowest + highest) / 2, (highest - lowest) / 2
            curves.append(Curve(by, centre, reach, pivot=recent_level(inputs.levels[i])))
    return curves


def recent_level(levels: Floats) -> float:
    return float(mean(levels[-1 - int(RECENT * len(levels)) :]))


def curve_effects(analysis: Analysis) -> list[Floats]:
    """What a curve could add to the errors: any of a gain by its own input, or a plain one by
    another input."""
    effects = []
    for i, channel in enumerate(analysis.model.channels):
        if channel.gain:
            probe = Probe(analysis, i)
            flat_effect = probe.change(channel.without_curve())
            for flat in flat_curves(analysis, i):
                sloping = channel.with_curve(flat._replace(rate=SMALL))
                effects.append(probe.change(sloping) - flat_effect)
                if flat.by == OWN_INPUT:
                    effects += list(_series_effects(probe, flat))
    return effects


def _with_a_series(probe: Probe, curve: Curve) -> Iterator[Lead]:
    weighed, evidence = _weighed(probe, curve)
    if evidence > HINTED:
        yield Lead(probe.channel.with_curve(weighed), evidence)


def _weighed(probe: Probe, curve: Curve) -> tuple[Curve, float]:
    """With the prior that makes the data most likely, and the deviance that its series gains.

    The errors are linear in the series' terms, so that likelihood has a closed form.
    """
    analysis = probe.analysis
    effects = _series_effects(probe, curve)
    without_series = analysis.errors - np.array(curve.series) @ effects
    own = analysis.beside_the_others(effects, probe.i)
    found = []
    for fading in FADINGS:
        faded = fading ** np.arange(TERMS)[:, None] * own
        sizes, directions = np.linalg.eigh(faded @ faded.T / analysis.variance)
        pulls = directions.T @ (faded @ without_series) / analysis.variance
        sharpenings = 1 + np.outer(ROUGHNESSES**2, np.maximum(sizes, 0))
        penalties = np.log(sharpenings).sum(axis=1)
        gains = ROUGHNESSES**2 * (pulls**2 / sharpenings).sum(axis=1) - penalties
        k = gains.argmax()
        best = curve._replace(
            roughness=float(ROUGHNESSES[k]), fading=fading, series_penalty=float(penalties[k])
        )
        found.append((best, float(gains[k])))
    return max(found, key=lambda pair: pair[1])


def _series_effects(probe: Probe, curve: Curve) -> Floats:
    """By term, what one of size 1 would add to the errors."""
    units = np.eye(TERMS + 1, TERMS)  # The last has no term at all.
    curves = (curve._replace(roughness=1.0, series=tuple(unit)) for unit in units)
    changes = np.array([probe.change(probe.channel.with_curve(one)) for one in curves])
    return changes[:-1] - changes[-1]
