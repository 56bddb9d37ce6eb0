"""Fits each signal's response to the inputs: a dead time and up to three lags for each channel.

The load is autoregressive noise, so this is generalised least squares. The channels of a signal
are fitted in turn, each to what the others leave.
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..core.compiling import Flags, Floats, Integers
from .moves import Moves
from .responses import LAGS, LONGEST_DELAY, Channels, lag_bank

# No lag, then time constants from 1 to 194 rows. Neighbours mix into nearly any between them.
RATES = np.r_[1.0, -np.expm1(-1 / 1.5 ** np.arange(14))]
SUBSETS = [np.array(list(combinations(range(len(RATES)), size + 1))) for size in range(LAGS)]
ROUNDS = 4  # The first has only a guess at the noise, and the last moves the fit very little.
NEARBY = 2  # Rows by which a dead time may still move, once the noise is known.
SECOND_LAG = 16  # Rows of dead time that a second lag can pass for.
NOISE_ORDERS = 8, 1, 0  # The longest that the measurements allow is used.
CLEAR = 25.0  # Chi-squared. Chance reaches about 15, as the best of a thousand candidates.
ONE_MORE = 10.0  # Likewise for a further lag, as the best of a hundred.
RIDGE = 1e-6  # Keeps lags that the data cannot tell apart from cancelling with huge gains.
DRIVEN = 0.1  # The share of a signal's variance that channels of restless inputs may leave.
EARLY = 0.01  # The worth of a move just after a gap, whose response the fit mostly skips.
LEAST_ERROR = 0.02  # No plant is more linear than this.


class _Channel(NamedTuple):
    delay: int
    lags: Integers  # Places in RATES.
    gains: Floats
    error: float

    def response(self, bank: Floats) -> Floats:
        return bank[np.maximum(np.arange(len(bank)) - self.delay, 0)][:, self.lags] @ self.gains

    def start_up(self, ages: Integers) -> Floats:
        """What is left, so long after a gap, of a unit move before it."""
        since = np.maximum(ages - self.delay, 0)
        return (1 - RATES[self.lags]) ** since[:, None] @ self.gains


# It may yet show at a larger move.
_UNSEEN = _Channel(0, np.zeros(0, np.int64), np.zeros(0), 0.0)


class _Noise(NamedTuple):
    taps: Floats  # Of the filter that whitens it.
    spacing: int  # Rows between measurements.

    def whitened(self, values: Floats) -> Floats:
        white = values.copy()
        for k, tap in enumerate(self.taps, 1):
            white[k * self.spacing :] -= tap * values[: -k * self.spacing]
        return white


def fit_channels(
    filled: Floats, measured: Flags, ages: Integers, wanted: Flags, moves: Moves
) -> Channels:
    """`wanted` marks the pairs to try, by target and source. `ages` are the rows since a gap."""
    moved, immediate = moves
    centre = filled.mean(axis=0)
    scale = filled.std(axis=0)
    # A dead time can be tried only on rows that are as far from a gap.
    longest = int(np.clip(np.quantile(ages, 0.15), 1, LONGEST_DELAY))
    measured = measured & (ages >= longest)[:, None]
    excitation = np.where(ages[1:] >= longest, 1, EARLY) @ np.diff(filled, axis=0) ** 2
    wanted = wanted & (scale > 0) & (scale > 0)[:, None]
    z = (filled - centre) / np.where(scale > 0, scale, 1)
    banks = {int(i): _bank(z[:, i].copy(), ages == 0) for i in np.flatnonzero(wanted.any(axis=0))}
    found = []
    for j in np.flatnonzero(wanted.any(axis=1)):
        own = {i: bank for i, bank in banks.items() if wanted[j, i]}
        clear = _fit_signal(z[:, j], measured[:, j], ages, own, immediate[j], longest)
        # Inputs that are never at rest are like noise to the history, which copes with them. So
        # their channels are worth their doubts only if they account for most of the signal.
        load = z[:, j] - sum(one.response(banks[i]) for i, one in clear.items())
        is_driven = bool(clear) and load[measured[:, j]].var() < DRIVEN
        for i in own:
            if not (moved[i] or (is_driven and i in clear)):
                continue
            channel = clear.get(i, _UNSEEN)
            unused = (0, LAGS - len(channel.lags))
            rates = np.pad(RATES[channel.lags], unused, constant_values=1)
            gains = np.pad(channel.gains, unused) * scale[j] / scale[i]
            of_input = centre[i], scale[i], excitation[i]
            found.append((i, j, channel.delay, rates, gains, channel.error, *of_input))
    return Channels._make(map(np.array, zip(*found, strict=True))) if found else Channels.none()


def _bank(values: Floats, restarts: Flags) -> Floats:
    lagged = np.empty((len(values), len(RATES)))
    lag_bank(values, restarts, RATES, lagged)
    return lagged


def _fit_signal(
    signal: Floats,
    measured: Flags,
    ages: Integers,
    banks: dict[int, Floats],
    immediate: Flags,
    longest: int,
) -> dict[int, _Channel]:
    spacing, order, rows = _usable(measured)
    channels: dict[int, _Channel] = {}
    if len(rows) < 4 * (order + LAGS):
        return channels
    load = signal.copy()
    # The first guess at the load is a random walk. A fitted one would take up the response too.
    noise = _Noise(np.ones(min(order, 1)), spacing)
    weights = np.ones(len(rows))
    for turn in range(ROUNDS):
        for i, bank in banks.items():
            delays = range(0 if immediate[i] else 1, longest + 1)
            if earlier := channels.pop(i, None):
                load += earlier.response(bank)
            if turn >= ROUNDS // 2:
                if not earlier:
                    continue
                first = max(earlier.delay - NEARBY, delays.start)
                delays = range(first, min(earlier.delay + NEARBY + 1, delays.stop))
            white = noise.whitened(load)[rows]
            if channel := _best(white, noise.whitened(bank), rows, weights, delays):
                channels[i] = channel
                load -= channel.response(bank)
        noise = _fit_noise(load, rows, weights, order, spacing)
        # What the inputs did before a gap is not known, so the rows that still show it count less.
        unknown = sum(noise.whitened(one.start_up(ages))[rows] ** 2 for one in channels.values())
        variance = noise.whitened(load)[rows].var() + 1e-12
        weights = np.ones(len(rows)) / np.sqrt(1 + unknown / variance)
    return channels


def _usable(measured: Flags) -> tuple[int, int, Integers]:
    """The usual spacing, the noise's order, and the rows with as many measurements before them."""
    places = np.flatnonzero(measured)
    spacing = int(np.median(np.diff(places))) if len(places) > 1 else 1
    for order in NOISE_ORDERS[:-1]:
        earlier = places[:, None] - spacing * np.arange(order + 1)
        rows = places[((earlier >= 0) & measured[np.maximum(earlier, 0)]).all(axis=1)]
        if len(rows) > max(len(places) / 2, 20 * order):
            return spacing, order, rows
    return spacing, 0, places


def _fit_noise(load: Floats, rows: Integers, weights: Floats, order: int, spacing: int) -> _Noise:
    earlier = load[rows[:, None] - spacing * np.arange(1, order + 1)]
    table = np.column_stack([np.ones(len(rows)), earlier])
    taps = np.linalg.lstsq(table * weights[:, None], load[rows] * weights)[0]
    return _Noise(taps[1:], spacing)


def _best(
    signal: Floats, bank: Floats, rows: Integers, weights: Floats, delays: range
) -> _Channel | None:
    """The channel that explains most for its size, if any clearly explains something."""
    signal = signal - np.average(signal, weights=weights**2)
    total = np.sum((signal * weights) ** 2) + 1e-12
    # Shifting the weights and the signal is quicker than shifting the bank.
    shifted_weights = _shifted(weights**2, rows, delays, len(bank))
    products = _shifted(weights**2 * signal, rows, delays, len(bank)) @ bank
    means = shifted_weights @ bank / np.linalg.norm(weights)
    energies = shifted_weights @ bank**2 * (1 + RIDGE) - means**2 + 1e-12
    alone = np.max(products**2 / energies, axis=1)
    if alone.max() < CLEAR / 2 * total / len(rows):
        return None  # Most pairs end here, at little cost.

    # One lag takes a second for more dead time, so the true one is hardly longer than its own.
    near = slice(max(alone.argmax() - SECOND_LAG, 0), alone.argmax() + NEARBY + 1)
    delays = delays[near]
    products = products[near]
    means = means[near]
    normals = np.array([(bank.T * weight) @ bank for weight in shifted_weights[near]])
    normals += np.eye(len(RATES)) * (RIDGE * normals + 1e-12)
    normals -= means[:, :, None] * means[:, None, :]

    tried = np.arange(len(delays))
    best = None
    most = CLEAR
    for further, subsets in enumerate(SUBSETS):
        normal = normals[tried][:, subsets[:, :, None], subsets[:, None, :]]
        product = products[tried][:, subsets]
        gains = np.linalg.solve(normal, product[..., None])[..., 0]
        left = np.maximum(total - (gains * product).sum(axis=2), 1e-9 * total)
        d, s = np.unravel_index(left.argmin(), left.shape)
        merit = (len(rows) - LAGS) * math.log(total / left[d, s]) - further * ONE_MORE
        if merit > most:
            most = merit
            deviation = math.sqrt(left[d, s] / len(rows) * np.linalg.inv(normal[d, s]).sum())
            # Twice, because the form was chosen on the same rows.
            error = 2 * deviation / (abs(gains[d, s].sum()) + deviation)
            delay = delays[tried[d]]
            best = _Channel(delay, subsets[s], gains[d, s], math.hypot(error, LEAST_ERROR))
        if further:  # Two lags fix the dead time nearly, and the triples are many.
            tried = tried[np.abs(tried - tried[d]) <= NEARBY]
    return best


def _shifted(values: Floats, rows: Integers, delays: range, count: int) -> Floats:
    """By delay, the `values` so much earlier than their `rows`, and 0 elsewhere."""
    padded = np.zeros(count + delays.stop)
    padded[rows] = values
    windows = np.lib.stride_tricks.sliding_window_view(padded, count)
    return windows[delays.start : delays.stop].copy()
