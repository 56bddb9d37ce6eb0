"""Finds each channel's dead time and structure, which a local fit would miss."""

import math
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats, kernel
from .fitting import Fit, fit
from .innovations import NOISE, Data, subtract_response, whiten
from .process import DELAY, GAIN, INTEGRATING, LOG_LAG, LOG_SHAPE, ZERO, first_order, time_scale
from .signals import is_lone_early_step

ROUNDS = 12
DENSE = 1.7  # Samples a measurement, up to which the noise filter suits the inputs too.
PLAIN_NOISE = np.array([-0.9, 0, 0, 0])
CLEAR_TAIL = 20.0  # Chi-squared. A wandering load often resembles one.
FAINT = 9.0  # Chi-squared.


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
        for other, process in enumerate(best.channels):
            if other != i and process[GAIN]:
                subtract_response(process, data.inputs[other], data.places, rest)
        alone = Data(rest, data.places, data.inputs[i : i + 1], data.segments)
        own = np.concatenate([best.channels[i], best.noise])
        found = _search_channel(alone, fit(alone, own, shortest_delay, 1), shortest_delay)
        best = Fit(best.values.copy(), found.deviance)
        best.channels[i], best.noise[:] = found.channels[0], found.noise
    if len(data.inputs) > 1 or best is start:
        best = fit(data, best.values, shortest_delay, ROUNDS)
    rival = fit(data, _with_other_noise(best), shortest_delay, ROUNDS)
    return rival if rival.deviance < best.deviance else best


def _with_other_noise(model: Fit) -> Floats:
    """Of first order if it was of second, and the other way round."""
    other, (f1, f2, c1, c2) = Fit(model.values.copy(), 0), model.noise
    other.noise[:] = (max(f1 + f2, -1), 0, max(c1 + c2, -0.9), 0) if c2 else (f1, f2, c1, 1e-3)
    if c1 + c2 < -0.97:  # Its two halves have cancelled, and it is stuck there.
        other.noise[:] = -0.5, 0, 0, 0
    return other.values


def _search_channel(data: Data, best: Fit, shortest_delay: float) -> Fit:
    def attempt(process: Floats, noise: Floats | None = None, at_rest: bool = False) -> Fit:
        start = np.concatenate([process, best.noise if noise is None else noise])
        rival = fit(data, start, shortest_delay, ROUNDS, at_rest=at_rest)
        return rival if rival.deviance < best.deviance else best

    # A noise filter of second order may have grown up around a wrong model, and hide the right one.
    for noise in (best.noise, PLAIN_NOISE)[: 2 if best.noise[-1] else 1]:
        errors = whitened(data.output - data.output[0], noise, data)
        matches = best_matches(data, errors, data.inputs[0], noise)
        for match in matches:
            start, known = first_order(*match[1:]), best.channels[0]
            lags = match.lag / math.exp(known[LOG_LAG]), time_scale(start) / time_scale(known)
            familiar = known[GAIN] * match.gain > 0 and np.abs(np.log(lags)).max() < 0.5
            faint = min(FAINT, len(errors) / 10) if known[GAIN] else 0
            if match.strength >= max(matches[0].strength / 10, faint) and not familiar:
                best = attempt(start, noise)
    u = data.inputs[0]
    if u[-1] and is_lone_early_step(u):
        # The response to an early, lone step looks like a start in mid-transient.
        gain = (data.output[-1] - data.output[0]) / u[-1]
        best = attempt(first_order(gain, 0.5, len(u) / 10), np.zeros(NOISE), at_rest=True)
    if best.channels[0][GAIN]:
        best = attempt(_with_other_zero(best.channels[0]))
        process = best.channels[0]
        if best.noise[:2].sum() < -0.99 and not process[INTEGRATING] and not process[ZERO]:
            tailed = attempt(_with_slow_tail(process))  # The drift may be the plant's own.
            best = tailed if tailed.deviance < best.deviance - CLEAR_TAIL else best
        process = best.channels[0]
        if process[INTEGRATING]:
            best = attempt(as_settling(process, data.inputs.shape[1] / 4))
        elif math.exp(process[LOG_LAG]) > 50:
            best = attempt(as_integrating(process))
    return best


def _with_other_zero(process: Floats) -> Floats:
    """An inverse response passes for dead time, and the other way round."""
    other, lag = process.copy(), math.exp(process[LOG_LAG])
    if process[ZERO]:
        other[DELAY], other[ZERO] = process[DELAY] - 1.5 * min(process[ZERO], 0) * lag, 0
    else:
        borrowed = min(0.35 * lag, process[DELAY])
        other[DELAY], other[ZERO] = process[DELAY] - borrowed, -0.02 - 0.6 * borrowed / lag
        other[LOG_SHAPE] = math.log(0.2)
    return other


def _with_slow_tail(process: Floats) -> Floats:
    other = first_order(1.5 * process[GAIN], process[DELAY], 40 * math.exp(process[LOG_LAG]))
    other[LOG_SHAPE], other[ZERO] = math.log(1 / 40), 1 / 1.5
    return other


def as_integrating(process: Floats) -> Floats:
    lag = math.exp(process[LOG_LAG])
    quick = min(max(math.exp(process[LOG_SHAPE]), 0.002) * lag, lag / 2)
    other = first_order(process[GAIN] / lag, process[DELAY], quick)
    other[INTEGRATING] = 1
    return other


def as_settling(process: Floats, lag: float) -> Floats:
    """An integrating channel that leaks, so that it settles with this lag."""
    other, quick = first_order(process[GAIN] * lag, process[DELAY], lag), math.exp(process[LOG_LAG])
    other[LOG_SHAPE], other[ZERO] = math.log(quick / lag), process[ZERO] * quick / lag
    return other


def whitened(signal: Floats, noise: Floats, data: Data) -> Floats:
    result = signal.copy()
    if data.spacing < DENSE:
        whiten(result, *noise.tolist())
    return result - result.mean()


def best_matches(data: Data, errors: Floats, u: Floats, noise: Floats) -> list[Match]:
    """The delayed lags of `u`, one of each sign, that best explain `errors`, the better first."""
    samples, reach = len(u), len(u) // 3
    signals = np.zeros((2, samples))
    signals[0], signals[1, data.places] = whitened(u, noise, data), errors
    spectra = np.fft.rfft(signals, length := 3 << (samples // 2).bit_length())
    own, cross = np.fft.irfft(spectra * spectra[0].conj(), length)[:, : samples // 2].copy()
    own *= len(errors) / samples
    _scan(own, cross, reach, found := np.zeros((2, 4)))
    found[:, 0] /= errors @ errors / len(errors) + 1e-200
    return sorted((Match(*row) for row in found.tolist() if row[0] > 0), reverse=True)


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
            if k <= reach and match * match > best[0] * energy > -1e-300 and energy > 0:
                best[0], best[1], best[2], best[3] = match * match / energy, match / energy, k, lag
        lag *= 1.7
