"""The ways in which a model can grow or shrink by one step. selection.py chooses among them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.summaries import deviation, differences
from .analysis import AMPLE, CALLED_FOR, Analysis
from .curves import flat_curves, other_curves, with_a_curve
from .feedback import high_passed
from .fitting import Fit, fit
from .friction import best_valve
from .matching import whitened_alike
from .noise import PLAIN_NOISE
from .probes import HINTED, SMALL, Lead, Probe
from .rivals import Rivals
from .search import search_channel
from .structures import OWN_INPUT, Structure, Valve, first_order
from .structures.paths import resonance

# A probe need only resemble the truth, since a fit goes on from it. So these are far apart.
PLAYS = (0.15, 0.6)  # Of the input's usual move.
STROKE = 0.3  # Of the time scale: how long the largest move takes. A quicker one matters little.
SECOND_LAGS = (0.2, 5.0, 25.0)  # Of the first path's time scale.
MOST_LEADS = 7  # About as many as one input can give. So more inputs bring no more fits.
DAMPING = 0.2  # Of a resonance. A sharper one would have to start at the right period.


class Candidate(NamedTuple):
    start: Fit
    input: int | None  # That of the channel that differs. None for the noise.


def richer(analysis: Analysis, responding: list[int], curves_alone: bool) -> list[Candidate]:
    """Those that the errors call for most."""
    leads: list[tuple[Lead, int]] = []
    for i in responding:
        probe = Probe(analysis, i)
        kinds = [with_a_curve] if curves_alone else [with_a_curve, _with_valve, _with_second_path]
        leads += [(lead, i) for kind in kinds for lead in kind(probe)]
    leads.sort(key=lambda pair: pair[0].strength, reverse=True)
    model = analysis.model
    return [Candidate(model.with_channel(i, lead.channel), i) for lead, i in leads[:MOST_LEADS]]


def interactions(analysis: Analysis, responding: list[int]) -> Iterator[Candidate]:
    """A gain that depends on another input, as with two heaters on one supply, in a short test.

    With so few moves, the noise model and the other channel have taken that up, and no probe finds
    it. So each start has them afresh.
    """
    data, model = analysis.data, analysis.model
    strongest = max(responding, key=analysis.evidence, default=None)
    if strongest is None:
        return
    channel = model.channels[strongest]
    if channel.integrating or channel.curve.reach or data.samples > AMPLE * channel.lag:
        return
    sources = [flat for flat in flat_curves(analysis, strongest) if flat.by != OWN_INPUT]
    for flat in sources[:MOST_LEADS]:
        start = model.with_channel(strongest, channel.with_curve(flat._replace(rate=SMALL)))
        start = start.with_channel(int(flat.by), channel.scaled(SMALL)).with_noise(PLAIN_NOISE)
        yield Candidate(fit(data, start), strongest)


def others(analysis: Analysis) -> Iterator[Candidate]:
    """With a part left out, or exchanged for one that can mimic it. A plain model has none."""
    model = analysis.model
    for i, channel in enumerate(model.channels):
        if channel.gain and not channel.is_plain:
            for other in (
                *_other_paths(analysis, i),
                *other_curves(analysis, i),
                *_other_valves(analysis, i),
            ):
                yield Candidate(model.with_channel(i, other), i)
    if model.noise.has_cycle:
        yield Candidate(model.with_noise(model.noise.without_cycle()), None)


def _with_valve(probe: Probe) -> Iterator[Lead]:
    channel, valve = probe.channel, probe.channel.valve
    u, scale = probe.data.inputs.moved[probe.i], probe.data.inputs.scales[probe.i]
    if not (valve.play or valve.jump):
        move = deviation(high_passed(u, channel.time_scale)) / scale
        loose = [channel.with_valve(valve._replace(play=share * move)) for share in PLAYS]
        if best := probe.best(loose, HINTED):
            yield best
    if not valve.slew:
        slew = np.abs(differences(u)).max() / scale / (STROKE * channel.time_scale + 2)
        if best := probe.best([channel.with_valve(valve._replace(slew=slew))], CALLED_FOR):
            yield best


def _with_second_path(probe: Probe) -> Iterator[Lead]:
    channel, data = probe.channel, probe.data
    first, *second = channel.paths
    if second:
        return
    size = SMALL * first.size
    lags = [share * first.time_scale for share in SECOND_LAGS]
    paths = [first_order(size, first.delay, lag) for lag in lags if lag < data.samples / 4]
    if best := probe.best([channel.with_paths(first, path) for path in paths], CALLED_FOR):
        added = best.channel.paths[1].scaled(np.clip(best.multiple, -5, 5))
        yield Lead(channel.with_paths(first, added), best.strength)
    if matches := probe.analysis.matches(probe.i):
        strength, gain, delay, lag = matches[0]
        period = _most_coherent_period(probe)
        starts = [
            (first, first_order(gain, delay, lag)),
            (first, resonance(size, first.delay, period, DAMPING)),
        ]
        if not first.integrating:
            starts.append((first.scaled(0.5), first_order(first.gain / 2, first.delay, period / 2)))
        yield from (Lead(channel.with_paths(*start), strength) for start in starts)


def _most_coherent_period(probe: Probe) -> float:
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


def _other_valves(analysis: Analysis, i: int) -> Iterator[Structure]:
    channel = analysis.model.channels[i]
    valve = channel.valve
    if valve.slew:
        yield channel.with_valve(valve._replace(slew=0.0))
    if not (valve.play or valve.jump):
        return
    yield channel.with_valve(Valve(slew=valve.slew))
    if valve.jump:
        yield channel.with_valve(Valve(valve.play + valve.jump / 2, slew=valve.slew))
    if (sticking := best_valve(analysis, i)) != valve:
        yield channel.with_valve(sticking)
