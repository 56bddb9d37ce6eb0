"""Finds each channel's dead time and structure, which a local fit would miss."""

import math
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats, kernel
from .fitting import Fit, fit, parameters, setting_of
from .innovations import Data, Noise, whiten
from .preparation import is_lone_early_step
from .structures import PROPOSALS, Structure, first_order

ROUNDS = 12
DENSE = 1.7  # Samples a measurement, up to which the noise filter suits the inputs too.
PLAIN_NOISE = Noise(f1=-0.9, f2=0.0, c1=0.0, c2=0.0)
WHITE_NOISE = Noise(0.0, 0.0, 0.0, 0.0)
FAINT = 9.0  # Chi-squared.
STRENGTH, GAIN, DELAY, LAG = range(4)  # The fields of `Match`, for the kernel that finds them.


class Match(NamedTuple):
    strength: float  # Chi-squared.
    gain: float
    delay: float
    lag: float


def search(data: Data, start: Fit, shortest_delay: float) -> Fit:
    """Tries other starts for one channel after another, with the rest held."""
    best = start
    for i, u in enumerate(data.inputs):
        if not u.any():
            continue
        rest = data.output.copy()
        for other, channel in enumerate(best.channels):
            if other != i and channel.gain:
                rest -= channel.simulate(data.inputs[other], data.places)
        alone = Data(rest, data.places, data.inputs[i : i + 1], data.segments)
        own = parameters([best.channels[i]], best.noise)
        found = _search_channel(alone, fit(alone, own, shortest_delay, 1), shortest_delay)
        channels = best.channels
        (channels[i],) = found.channels
        best = Fit(parameters(channels, found.noise), found.deviance)
    if len(data.inputs) > 1 or best is start:
        best = fit(data, best.values, shortest_delay, ROUNDS)
    rival = fit(data, parameters(best.channels, _other_order(best.noise)), shortest_delay, ROUNDS)
    return rival if rival.deviance < best.deviance else best


def _other_order(noise: Noise) -> Noise:
    """Of first order if it was of second, and the other way round."""
    if noise.c1 + noise.c2 < -0.97:  # Its two halves have cancelled, and it is stuck there.
        return WHITE_NOISE._replace(f1=-0.5)
    if noise.c2:
        return Noise(max(noise.f1 + noise.f2, -1), 0, max(noise.c1 + noise.c2, -0.9), 0)
    return noise._replace(c2=1e-3)


def _search_channel(data: Data, best: Fit, shortest_delay: float) -> Fit:
    def attempt(start: Structure, noise: Noise, margin: float = 0, at_rest: bool = False) -> Fit:
        rival = fit(data, parameters([start], noise), shortest_delay, ROUNDS, at_rest=at_rest)
        return rival if rival.deviance < best.deviance - margin else best

    (u,) = data.inputs
    # A noise filter of second order may have grown up around a wrong model, and hide the right one.
    for noise in [best.noise, PLAIN_NOISE] if best.noise.c2 else [best.noise]:
        errors = whitened(data.output - data.output[0], noise, data)
        matches = best_matches(data, errors, u, noise)
        for match in matches:
            (known,) = best.channels
            start = first_order(match.gain, match.delay, match.lag)
            faint = min(FAINT, len(errors) / 10) if known.gain else 0
            if match.strength >= max(matches[0].strength / 10, faint) and not _alike(start, known):
                best = attempt(start, noise)
    if u[-1] and is_lone_early_step(u):
        # The response to an early, lone step looks like a start in mid-transient.
        gain = (data.output[-1] - data.output[0]) / u[-1]
        best = attempt(first_order(gain, 0.5, len(u) / 10), WHITE_NOISE, at_rest=True)
    if best.channels[0].gain:
        setting = setting_of(data, shortest_delay)
        for propose in PROPOSALS:
            drifting = best.noise.f1 + best.noise.f2 < -0.99
            if proposal := propose(best.channels[0], setting, drifting):
                best = attempt(proposal.start, best.noise, proposal.margin)
    return best


def _alike(start: Structure, known: Structure) -> bool:
    """So near that a fit from `start` would only find `known` again."""
    ratios = start.lag / known.lag, start.time_scale / known.time_scale
    return known.gain * start.gain > 0 and np.abs(np.log(ratios)).max() < 0.5


def whitened(signal: Floats, noise: Noise, data: Data) -> Floats:
    result = signal.copy()
    if data.spacing < DENSE:
        whiten(result, *noise)
    return result - result.mean()


def best_matches(data: Data, errors: Floats, u: Floats, noise: Noise) -> list[Match]:
    """The delayed lags of `u`, one of each sign, that best explain `errors`, the better first."""
    samples = len(u)
    signals = np.zeros((2, samples))
    signals[0] = whitened(u, noise, data)
    signals[1, data.places] = errors
    length = 3 << (samples // 2).bit_length()
    spectra = np.fft.rfft(signals, length)
    own, cross = np.fft.irfft(spectra * spectra[0].conj(), length)[:, : samples // 2].copy()
    own *= len(errors) / samples
    by_sign = np.zeros((2, len(Match._fields)))
    _scan(own, cross, samples // 3, by_sign)
    by_sign[:, STRENGTH] /= errors @ errors / len(errors) + 1e-200
    matches = (Match(*row) for row in by_sign.tolist())
    return sorted((match for match in matches if match.strength > 0), reverse=True)


@kernel
def _scan(own: Floats, cross: Floats, reach: int, found: Floats) -> None:
    """From the correlations alone, every delay for lags a factor of 1.7 apart."""
    lag = 0.4
    while lag < len(cross):
        pole = math.exp(-1 / lag)
        energy = match = 0.0
        for k in range(min(len(own) - 1, int(20 * lag)), 0, -1):
            energy = pole * (energy + own[k])
        energy = (own[0] + 2 * energy) * (1 - pole) / (1 + pole)
        for k in range(len(cross) - 1, -1, -1):
            match = pole * match + (1 - pole) * cross[k]
            best = found[int(match > 0)]
            if k <= reach and match * match > best[STRENGTH] * energy > -1e-300 and energy > 0:
                best[STRENGTH] = match * match / energy
                best[GAIN] = match / energy
                best[DELAY] = k
                best[LAG] = lag
        lag *= 1.7
