"""The ways in which a model can grow or shrink by one step. selection.py chooses among them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats
from .analysis import CALLED_FOR, Analysis
from .feedback import high_passed
from .fitting import Fit, whitened
from .friction import best_valve
from .matching import whitened_alike
from .rivals import Rivals
from .search import search_channel
from .structures import OWN_INPUT, Curve, Structure, Valve, first_order
from .structures.curve import HIGHEST_DEGREE
from .structures.paths import resonance

SMALL = 0.1  # The size of a probe, beside what it is added to.
PLAYS = (0.15, 0.6)  # Of the input's usual move.
SECOND_LAGS = (0.2, 5.0, 25.0)  # Of the first path's time scale.
KNEES = (-0.5, 0.0, 0.5)
DAMPING = 0.2


class Candidate(NamedTuple):
    start: Fit
    input: int | None  # That of the channel that differs. None for the noise.


def richer(analysis: Analysis, responding: list[int]) -> Iterator[Candidate]:
    """Those that the errors call for. A probe costs one pass over the record, and no fit."""
    for i in responding:
        probe = _Probe(analysis, i)
        for channel in (*_with_curve(probe), *_with_play(probe), *_with_second_path(probe)):
            yield Candidate(analysis.model.with_channel(i, channel), i)


def others(analysis: Analysis) -> Iterator[Candidate]:
    """With a part left out, or exchanged for one that can mimic it. A plain model has none."""
    model = analysis.model
    for i, channel in enumerate(model.channels):
        if channel.gain and not channel.is_plain:
            for other in (
                *_other_paths(analysis, i),
                *_other_curves(analysis, i),
                *_other_valves(analysis, i),
            ):
                yield Candidate(model.with_channel(i, other), i)
    if model.noise.has_cycle:
        yield Candidate(model.with_noise(model.noise.without_cycle()), None)


def curve_effects(analysis: Analysis) -> list[Floats]:
    """What a slight curve, of any gain by any input, would add to the errors."""
    effects = []
    for i, channel in enumerate(analysis.model.channels):
        if channel.gain:
            probe = _Probe(analysis, i)
            curves = (flat.with_coefficients([SMALL]) for flat in _flat_curves(analysis, i))
            base = probe.change(channel.without_curve())
            effects += [probe.change(channel.with_curve(curve)) - base for curve in curves]
    return effects


class _Probe:
    """Tries small additions to one channel."""

    def __init__(self, analysis: Analysis, i: int) -> None:
        self.analysis, self.i = analysis, i
        self.data = analysis.data
        self.channel = analysis.model.channels[i]
        self._response = self.channel.simulate(self.data.inputs, i, self.data.places)

    def best(self, probes: list[Structure]) -> tuple[Structure, float] | None:
        """The most promising, if the errors call for it, and the best multiple of its addition."""
        tests = [self.analysis.score_test(self.change(probe)) for probe in probes]
        if not tests or max(tests)[0] < CALLED_FOR:
            return None
        place = tests.index(max(tests))
        return probes[place], tests[place][1]

    def change(self, probe: Structure) -> Floats:
        response = probe.simulate(self.data.inputs, self.i, self.data.places)
        return whitened(self.data, self._response - response, self.analysis.model)


def _with_curve(probe: _Probe) -> Iterator[Structure]:
    channel, curve = probe.channel, probe.channel.curve
    if not curve.reach:
        for flat in _flat_curves(probe.analysis, probe.i):
            # An S-shaped valve has no bend of the first degree.
            bends = [[SMALL], [1e-3, SMALL]] if flat.by == OWN_INPUT else [[SMALL]]
            for bend in bends:
                if best := probe.best([channel.with_curve(flat.with_coefficients(bend))]):
                    yield best[0]
    elif curve.degree < HIGHEST_DEGREE:
        higher = channel.with_curve(curve.with_coefficients([*curve.coefficients, SMALL]))
        if probe.best([higher]):
            yield higher


def _flat_curves(analysis: Analysis, i: int) -> list[Curve]:
    """One with a factor of 1 throughout for each input that a gain could depend on."""
    inputs = analysis.data.inputs
    curves = []
    for source, levels in enumerate(inputs.levels):
        lowest, highest = levels.min(), levels.max()
        has_levels_between = ((levels > lowest) & (levels < highest)).any()
        if inputs.moved[source].any() and (has_levels_between or source != i):
            by = OWN_INPUT if source == i else source
            centre, reach = (lowest + highest) / 2, (highest - lowest) / 2
            curves.append(Curve(by, centre, reach, pivot=inputs.levels[i].mean()))
    return curves


def _with_play(probe: _Probe) -> Iterator[Structure]:
    channel, inputs = probe.channel, probe.data.inputs
    if channel.valve.is_ideal:
        move = high_passed(inputs.moved[probe.i], channel.time_scale).std() / inputs.scales[probe.i]
        if best := probe.best([channel.with_valve(Valve(share * move)) for share in PLAYS]):
            yield best[0]


def _with_second_path(probe: _Probe) -> Iterator[Structure]:
    channel, data = probe.channel, probe.data
    first, *second = channel.paths
    if second:
        return
    size = SMALL * first.size
    lags = [share * first.time_scale for share in SECOND_LAGS]
    paths = [first_order(size, first.delay, lag) for lag in lags if lag < data.samples / 4]
    best = probe.best([channel.with_paths(first, path) for path in paths])
    if best:
        added, multiple = best
        yield channel.with_paths(first, added.paths[1].scaled(np.clip(multiple, -5, 5)))
    if matches := probe.analysis.matches(probe.i):
        _, gain, delay, lag = matches[0]
        yield channel.with_paths(first, first_order(gain, delay, lag))
        period = _most_coherent_period(probe)
        yield channel.with_paths(first, resonance(size, first.delay, period, DAMPING))
        slower = first_order(first.gain / 2, first.delay, period / 2)
        if not first.integrating:
            yield channel.with_paths(first.scaled(0.5), slower)


def _most_coherent_period(probe: _Probe) -> float:
    """In samples: where the errors follow the input most closely."""
    data, noise = probe.data, probe.analysis.model.noise
    signals = np.zeros((2, data.samples))
    signals[0] = whitened_alike(data.inputs.moved[probe.i], noise, data)
    signals[1, data.places] = probe.analysis.errors
    u, errors = np.fft.rfft(signals)
    bands = np.unique(np.geomspace(4, len(u) - 1, 60).astype(int))
    cross, power = np.add.reduceat([errors * u.conj(), u * u.conj()], bands, axis=1)
    coherence = np.abs(cross) ** 2 / np.abs(power) / np.diff(bands, append=len(u)) ** 0.5
    return data.samples / int(bands[coherence.argmax()])


def _other_paths(analysis: Analysis, i: int) -> Iterator[Structure]:
    channel = analysis.model.channels[i]
    first, *second = channel.paths
    for path in second:
        yield channel.with_paths(first)
        yield channel.with_paths(path)
        afresh = analysis.model.with_channel(i, channel.with_paths(first.scaled(0)))
        yield search_channel(analysis.data, afresh, i, Rivals()).channels[i]


def _other_curves(analysis: Analysis, i: int) -> Iterator[Structure]:
    channel = analysis.model.channels[i]
    curve = channel.curve
    if not curve.reach:
        return
    yield channel.without_curve()
    known = curve.coefficients
    if len(known) + bool(curve.step) > 1:
        yield channel.with_curve(curve.with_coefficients(known[:-1]))
    if known:
        yield channel.with_curve(
            curve._replace(linear=1 - curve.linear).with_coefficients(known[:1])
        )
    for other in _flat_curves(analysis, i):
        if other.by != curve.by or curve.step:
            yield channel.with_curve(other.with_coefficients([SMALL]))
    if curve.by == OWN_INPUT and known and not curve.step:
        for knee in KNEES:
            yield channel.with_curve(curve.with_coefficients([])._replace(knee=knee, step=known[0]))


def _other_valves(analysis: Analysis, i: int) -> Iterator[Structure]:
    channel = analysis.model.channels[i]
    valve = channel.valve
    if valve.is_ideal:
        return
    yield channel.with_valve(Valve())
    if valve.jump:
        yield channel.with_valve(Valve(valve.play + valve.jump / 2))
    if (sticking := best_valve(analysis, i)) != valve:
        yield channel.with_valve(sticking)
