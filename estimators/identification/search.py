"""Finds each channel's dead time and first path, and the noise's form, which a local fit misses."""

import math

from ..core.summaries import places_of
from .fitting import Fit, fit
from .innovations import Data
from .matching import best_matches, whitened_alike
from .noise import INFLOW_NOISE, PLAIN_NOISE, WHITE_NOISE, Noise
from .preparation import is_lone_early_step
from .rivals import Rivals
from .structures import Integrating, Path, Settling, Structure, first_order

FAINT = 9.0  # Chi-squared.
NEAR = math.exp(0.5)  # A factor on a time, which a fit makes up with ease.
LIKE_A_RAMP = 50  # Samples. A longer lag may be an integrator's.


def search(data: Data, start: Fit, rivals: Rivals, backwards: bool = False) -> Fit:
    """Tries other starts for one channel after another, with the rest held."""
    best = start
    moved = places_of(data.inputs.moved.any(axis=1)).tolist()
    for i in reversed(moved) if backwards else moved:
        best = search_channel(data, best, i, rivals)
    if len(data.driving) > 1 or best is start:
        best = fit(data, best)
    noises = [_other_order(best.noise)]
    if any(channel.integrating for channel in best.channels):
        noises.append(INFLOW_NOISE)
    tried = [best, *(fit(data, best.with_noise(noise)) for noise in noises)]
    return min(tried, key=lambda one: one.deviance)


def search_channel(data: Data, start: Fit, i: int, rivals: Rivals) -> Fit:
    """With other channels beside it, the result has no deviance yet."""
    rest = data.output.copy()
    for other, channel in enumerate(start.channels):
        if other != i and channel.gain:
            rest -= channel.simulate(data.inputs, other, data.places)
    alone = data.alone(i, rest)
    tried = _try_starts(alone, fit(alone, Fit.of([start.channels[i]], start.noise), 1))
    best = min(tried, key=lambda one: one.deviance)
    for other in tried:
        if other is not best:
            rivals.add(i, other.channels[0], other.deviance - best.deviance)
    if len(start.channels) == 1:
        return best
    return start.with_channel(i, best.channels[0]).with_noise(best.noise)


def _other_order(noise: Noise) -> Noise:
    """Of first order if it was of second, and the other way round."""
    if noise.c1 + noise.c2 < -0.97:  # Its two halves have cancelled, and it is stuck there.
        return noise._replace(f1=-0.5, f2=0, c1=0, c2=0)
    if noise.c2:
        f1, c1 = max(noise.f1 + noise.f2, -1), max(noise.c1 + noise.c2, -0.9)
        return noise._replace(f1=f1, f2=0, c1=c1, c2=0)
    return noise._replace(c2=1e-3)


def _try_starts(data: Data, start: Fit) -> list[Fit]:
    """Every fit that was tried. Each keeps the valve and the curve that are known."""
    tried = [start]

    def best() -> Fit:
        return min(tried, key=lambda one: one.deviance)

    def attempt(paths: list[Path], noise: Noise, at_rest: bool = False) -> None:
        channel = start.channels[0].with_paths(*paths)
        found = fit(data, Fit.of([channel], noise), at_rest=at_rest)
        if found.is_plausible(data):
            tried.append(found)

    u = data.inputs.moved[data.driving[0]]
    # A noise filter of second order may have grown up around a wrong model, and hide the right one.
    for noise in [start.noise, PLAIN_NOISE] if start.noise.penalty else [start.noise]:
        errors = whitened_alike(data.output - data.output[0], noise, data)
        matches = best_matches(data, errors, u, noise)
        matches = [match for match in matches if match.gain * data.gain_sign >= 0]
        for match in matches:
            (known,) = best().channels
            path = first_order(match.gain, match.delay, match.lag)
            faint = min(FAINT, len(errors) / 10) if known.gain else 0
            if match.strength >= max(matches[0].strength / 10, faint) and not _alike(path, known):
                attempt([path], noise)
    if u[-1] and is_lone_early_step(u):
        # The response to an early, lone step looks like a start in mid-transient.
        gain = (data.output[-1] - data.output[0]) / u[-1]
        attempt([first_order(gain, 0.5, len(u) / 10)], WHITE_NOISE, at_rest=True)
    if best().channels[0].gain:
        first, *others = best().channels[0].paths
        attempt([first.with_other_zero(), *others], best().noise)
        first, *others = best().channels[0].paths_by_length
        if isinstance(first, Integrating):
            attempt([first.as_settling(data.samples / 4), *others], best().noise)
        elif isinstance(first, Settling) and first.lag > LIKE_A_RAMP:
            noise = best().noise
            # A drift in the noise may have stood in for the ramp.
            for own in [noise, PLAIN_NOISE] if noise.has_cycle else [noise]:
                attempt([first.as_integrating(), *others], own)
    return tried


def _alike(start: Path, known: Structure) -> bool:
    """So near that a fit from `start` would only find `known` again."""
    ratios = start.lag / known.lag, start.time_scale / known.time_scale
    return known.gain * start.gain > 0 and all(1 / NEAR < ratio < NEAR for ratio in ratios)
