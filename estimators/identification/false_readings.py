"""Finds, with hindsight, the readings in a record that were never the plant's.

They lie far from all others. So do those of a real, large move, which the other signals bear out.
"""

import math

import numpy as np

from ..core.compiling import Flags, Floats, Singles, kernel
from ..core.summaries import differences
from .innovations import Data
from .matching import best_matches, whitened_alike
from .noise import PLAIN_NOISE, WHITE_NOISE, Noise
from .record import INPUTS, MISSING_INPUTS, OUTPUT, Excerpt

FAR = 3.0  # Times the range of the other readings.
FAR_AT_FIRST = 200.0  # Added to FAR, over the moves squared: a few levels lie close by chance.
MOST_CODES = 3  # Different false levels in one input.
BRIEF = 30  # Samples. A longer stay is false only if the output plainly follows the other readings.
PLAINLY = 25.0  # Chi-squared, which the best of hundreds of shapes does not reach by chance.
FEWEST_MEASUREMENTS = 20


def without_false_inputs(record: Excerpt) -> Excerpt:
    """Each input holds its last sound value through its false ones, as it would if it had none.

    After more than a few, the plant's state is unknown, and the record breaks.
    """
    false = false_inputs(record)
    if not np.count_nonzero(false):
        return record
    samples = record.samples.copy()
    samples[INPUTS:] = [_held(u, own) for u, own in zip(samples[INPUTS:], false, strict=True)]
    ticks = record.ticks.copy()
    edges = np.flatnonzero(np.diff(false.any(axis=0), prepend=False, append=False))
    for start, stop in edges.reshape(-1, 2).tolist():
        if stop - start > MISSING_INPUTS:
            samples[OUTPUT, start:stop] = np.nan
            ticks[stop:] += 1
    return Excerpt(samples, ticks, record.stride)


def false_inputs(record: Excerpt) -> Flags:
    """By input and sample."""
    output = record.samples[OUTPUT].astype(float)
    false = np.zeros(record.samples[INPUTS:].shape, np.bool_)
    if np.count_nonzero(np.isfinite(output)) < FEWEST_MEASUREMENTS:
        return false
    for i in range(len(false)):
        u = record.samples[INPUTS + i]
        far = _far_levels(u)
        if np.count_nonzero(far) and _is_better_without(u, far, output):
            false[i] = far
    return false


def sound_from(record: Excerpt) -> int:
    """The sample after the last false reading in the record's earlier half, or 0."""
    half = len(record.ticks) // 2
    # Any would lie far beyond the later readings, which is quick to rule out.
    signals = (OUTPUT, *range(INPUTS, len(record.samples)))
    if not half or not any(_is_far_wider_at_first(record.samples[k], half) for k in signals):
        return 0
    false = false_inputs(record).any(axis=0) | _false_outputs(record)
    return 0 if false[half:].any() else int(np.flatnonzero(false).max(initial=-1)) + 1


@kernel
def _is_far_wider_at_first(signal: Singles, later: int) -> bool:
    """Its whole range, beside that from the sample `later` on."""
    lowest, highest, later_range = math.inf, -math.inf, math.nan
    for k in range(len(signal) - 1, -1, -1):
        if not math.isnan(signal[k]):
            lowest, highest = min(lowest, signal[k]), max(highest, signal[k])
            later_range = highest - lowest if k >= later else later_range
    return highest - lowest > FAR * later_range


def _false_outputs(record: Excerpt) -> Flags:
    """Those before a jump that dwarfs the output's later range, though the inputs move as much."""
    output, inputs = record.samples[OUTPUT].astype(float), record.samples[INPUTS:].astype(float)
    false = np.zeros(len(output), np.bool_)
    half = len(output) // 2
    places = np.flatnonzero(np.isfinite(output))
    later = output[places[places >= half]]
    if len(later) < FEWEST_MEASUREMENTS:
        return false
    jumps = np.flatnonzero(np.abs(np.diff(output[places])) > FAR * np.ptp(later))
    if len(jumps):
        left, landed = places[jumps[-1] : jumps[-1] + 2]
        moves_before = np.ptp(inputs[:, : left + 2], axis=1)  # All that may have caused it.
        moves_later = np.ptp(inputs[:, half:], axis=1)
        if moves_later.any() and (2 * moves_later >= moves_before).all():
            false[:landed] = True
    return false


def _far_levels(u: Singles) -> Flags:
    """The samples that wide gaps part from the range in which the input does its moving."""
    far = np.zeros(len(u), np.bool_)
    rest = ~far
    for _ in range(MOST_CODES):
        levels = np.sort(u[rest])
        gaps = differences(levels)
        if np.count_nonzero(gaps) < 2:
            break
        widest = gaps.argmax()
        # Even the last of the codes must stand this far from a range that holds all the others.
        if gaps[widest] < (levels[-1] - levels[0]) / (2 * MOST_CODES):
            break
        sides = rest & (u <= levels[widest]), rest & (u > levels[widest])
        rest = max(sides, key=lambda side: (_moves(u[side]), side.sum()))
        lowest, highest = u[rest].min(), u[rest].max()
        gap = np.maximum(u - highest, lowest - u)[~rest].min()
        moves = _moves(u[rest])
        if moves and gap > (FAR + FAR_AT_FIRST / moves**2) * (highest - lowest):
            far = ~rest
    return far


def _moves(u: Singles) -> int:
    return int(np.count_nonzero(differences(u)))


def _is_better_without(u: Singles, far: Flags, output: Floats) -> bool:
    """Quick moves show best in the output's changes, and slow ones in its level. Both count."""
    held = _held(u, far)
    quick, slow = (_strength(held, output, noise) for noise in (PLAIN_NOISE, WHITE_NOISE))
    as_read = sum(_strength(u, output, noise) for noise in (PLAIN_NOISE, WHITE_NOISE))
    is_brief = int(far.sum()) <= BRIEF
    return quick + slow > max(as_read, PLAINLY) and (quick > PLAINLY or is_brief)


def _strength(u: Singles, output: Floats, noise: Noise) -> float:
    """The chi-squared of the delayed lag of `u` that best explains the output."""
    places = np.flatnonzero(np.isfinite(output))
    moved = u.astype(float) - u[0]
    data = Data.unbroken(output[places] - output[places[0]], places, moved[None])
    matches = best_matches(data, whitened_alike(data.output, noise, data), moved, noise)
    return matches[0].strength if matches else 0.0


def _held(u: Singles, false: Flags) -> Singles:
    """Before its first sound value, it has that one."""
    return u[np.maximum.accumulate(np.where(false, false.argmin(), np.arange(len(u))))]
