"""Turns a record into what a fit takes: signals of unit spread, without jumps at the breaks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.compiling import Flags, Floats, Integers
from ..core.summaries import (
    deviation,
    differences,
    extent,
    mean,
    median,
    moves_into,
    places_of,
    variance,
)
from .compression import deadband_of, evenly, is_by_swinging_door, stored_rows
from .fitting import Fit
from .innovations import Data
from .record import CAPACITY, INPUTS, MANUAL, OUTPUT, SETPOINT, Excerpt
from .structures import Inputs, Structure

# On data with hardly any noise, a fit would chase the smallest ripples of the model's own error,
# at the cost of the gain. So the noise is topped up to this share of the output's spread.
NOISE_FLOOR = 0.01
DITHER = np.random.default_rng(0).normal(size=CAPACITY)
LONG_GAP = 5  # Times the usual spacing of the measurements.
FEWEST = 8  # Measurements. The plainest model has six parameters.
LEAD_IN = 100  # Samples.
ANSWER = 3  # Samples, within which a controller answers a step of its set point.
PLAINLY = 36.0  # Chi-squared. A wrong sign would bar the right model, so chance must not reach it.
STILL = 0.03  # Of a signal's range. Within this, it is at rest.
SHORTEST_REST = 5  # Measurements.
GLITCH = 20  # Times the range of all later values.


class Signals(NamedTuple):
    data: Data
    output: Floats  # By sample, NaN where not measured.
    setpoint: Floats | None
    manual: Flags
    at_limit: Flags  # By input and sample.
    breaks: Integers
    gain_units: Floats  # By input: the plant's units in a gain of 1.

    def in_plant_units(self, channels: Sequence[Structure]) -> list[Structure]:
        return [c.scaled(units) for c, units in zip(channels, self.gain_units, strict=True)]

    def in_fit_units(self, channels: Sequence[Structure]) -> list[Structure]:
        return [c.scaled(1 / units) for c, units in zip(channels, self.gain_units, strict=True)]


def prepare(record: Excerpt, limits: Floats, known: Fit) -> Signals | None:
    """None without a few measurements. `limits` holds each input's lowest and highest, and
    `known` is the model so far."""
    output = record.samples[OUTPUT].astype(float)
    output[np.isinf(output)] = np.nan  # It has run away beyond what the record can hold.
    breaks = record.breaks()
    places = places_of(output == output)
    places = _without_held(places, output[places])
    if (stored := stored_rows(record.samples[OUTPUT, places])) is not None:
        places = places[stored]
    if len(places) < FEWEST:
        return None
    raw = record.samples[INPUTS:]
    levels = raw.astype(float)
    inputs = Inputs.of(levels, _unseen_moves(levels, breaks))

    may_start_at_rest = True
    starts_with_a_step = any(map(is_lone_early_step, inputs.moved))
    if len(places) > 3 * LEAD_IN and not starts_with_a_step:
        may_start_at_rest = _begins_at_rest(inputs.moved, output)
        places = _without_lead_ins(places, breaks, levels, may_start_at_rest, known)
        if len(places) < FEWEST:
            return None
    measured = output[places]
    deadband = 0.0
    if stored is not None or _is_thinned(places, measured):
        deadband = float(np.median(np.abs(np.diff(measured))))
        # Lines say nothing of a response that is over between two points.
        if 2 * np.median(np.diff(places)) < known.slowest:
            places, measured = evenly(places, measured, breaks)
    centre, spread = mean(measured), deviation(measured) or 1.0
    starts = [0, len(places), *places.searchsorted(breaks).tolist()]
    if len(places) < len(output) and not deadband:  # Of a compressed output, silence is rest.
        gaps = differences(places)
        starts += (places_of(gaps > 10 + LONG_GAP * median(gaps)) + 1).tolist()
    measured = (measured - centre) / spread
    noise = 0.5 * mean(np.abs(differences(differences(measured))))
    if noise < NOISE_FLOOR:
        measured += (NOISE_FLOOR**2 - noise**2) ** 0.5 * DITHER[: len(places)]
    manual = record.samples[SETPOINT] == MANUAL
    given = np.isfinite(record.samples[SETPOINT])
    setpoint = None
    if given.any():
        latest = np.maximum.accumulate(np.where(given, np.arange(len(given)), given.argmax()))
        setpoint = (record.samples[SETPOINT, latest] - centre) / spread
    # A mean over several rows overlaps the controller's answer to it, so that sample is barred.
    # With no controller, barring it would hide a prompt response, whose misses then mimic one.
    may_be_a_loop = setpoint is not None or not all(map(is_stepping, inputs.moved))
    shortest_delay = float(record.stride > 1 and may_be_a_loop)
    segments = np.array(sorted(set(starts)))
    data = Data(
        measured,
        places,
        segments,
        inputs,
        np.arange(len(levels)),
        shortest_delay,
        may_start_at_rest,
        starts_with_a_step,
        _controller_sign(inputs, setpoint, breaks),
        deadband / spread,
    )

    bounds = limits.astype(np.float32)
    at_limit = (raw <= bounds[:, :1]) | (raw >= bounds[:, 1:])
    output = (output - centre) / spread
    return Signals(data, output, setpoint, manual, at_limit, breaks, spread * inputs.scales)


def _controller_sign(inputs: Inputs, setpoint: Floats | None, breaks: Integers) -> float:
    """The way that the one input goes when the set point rises. The plant's gain has that sign
    too, and the controller's inverse, which noise can make fit better, has the other."""
    if setpoint is None or len(inputs.moved) > 1:
        return 0.0
    (u,), steps = inputs.moved, moves_into(setpoint)
    steps[breaks] = 0
    answers, steps = u[ANSWER:] - u[:-ANSWER], steps[1 : 1 - ANSWER]
    pull = steps @ answers
    return float(np.sign(pull)) if pull**2 > PLAINLY * (steps @ steps) * variance(answers) else 0.0


def _is_thinned(places: Integers, measured: Floats) -> bool:
    is_sparse = places[-1] - places[0] > 2 * len(places)
    return bool(is_sparse and (deadband_of(measured) or is_by_swinging_door(places)))


def _unseen_moves(levels: Floats, breaks: Integers) -> Flags:
    unseen = np.zeros(levels.shape, np.bool_)
    unseen[:, breaks] = True
    # First values far from an input that goes on moving are a glitch, not the only step.
    for i in range(len(levels)):
        moves = moves_into(levels[i])
        moves[breaks] = 0
        k = np.abs(moves[:LEAD_IN]).argmax()
        if abs(moves[k]) > GLITCH * extent(levels[i, k:]) and np.count_nonzero(moves[k:]) > 3:
            unseen[i, : k + 1] = True
    return unseen


def is_stepping(u: Floats) -> bool:
    """As an operator or a schedule moves it."""
    return bool(np.count_nonzero(u[1:] != u[:-1]) < 0.2 * len(u))


def is_lone_early_step(u: Floats) -> bool:
    return bool(extent(u[: len(u) // 10 + 2]) > 2 * extent(u[len(u) // 10 + 1 :]))


def _begins_at_rest(inputs: Floats, output: Floats) -> bool:
    """As a planned test does. Its first step is then the cleanest of all."""
    moving = (np.abs(inputs) > STILL * np.ptp(inputs, axis=1, keepdims=True)).any(axis=0)
    before = output[: moving.argmax()]
    before = before[np.isfinite(before)]
    if len(before) < SHORTEST_REST:
        return False
    return bool(extent(before) < STILL * extent(output[np.isfinite(output)]))


def _without_lead_ins(
    places: Integers, breaks: Integers, levels: Floats, at_rest: bool, known: Fit
) -> Integers:
    """After a start, the output still answers to inputs that were never seen."""
    bounds = np.concatenate(([0], breaks, [levels.shape[1]]))
    starts, lengths = bounds[:-1], differences(bounds)
    waits = _until_valves_known(starts, levels, known)
    wanted = waits + LEAD_IN
    lead_ins = np.minimum(lengths // np.where(starts, 4, 8), wanted)
    if at_rest:
        lead_ins[0] = 0
    usable_from = np.repeat(starts + lead_ins, lengths)  # By sample.
    return places[places >= usable_from[places]]


def _until_valves_known(starts: Integers, levels: Floats, known: Fit) -> Integers:
    """Samples from each start. A sticking valve is lost until a move is sure to free it."""
    waits = np.zeros_like(starts)
    for level, channel in zip(levels, known.channels, strict=True):
        if channel.valve.jump:
            freeing = np.abs(np.diff(level)) > 2 * (channel.valve.play + channel.valve.jump)
            freed = np.r_[np.flatnonzero(freeing), len(level)]
            waits = np.maximum(waits, freed[np.searchsorted(freed, starts)] - starts)
    return waits


def _without_held(places: Integers, values: Floats) -> Integers:
    """An analyser repeats its result for a steady number of rows. A coarse sensor's runs vary.

    `auto` drops most such repeats as they come. A classical method's record has them all.
    """
    fresh = places_of(values[1:] != values[:-1]) + 1
    if not FEWEST <= len(fresh) < len(places) / 2.5:
        return places
    runs = np.diff(fresh)
    usual = np.median(runs)
    steady = usual > 2 and np.mean(np.abs(runs - usual) <= usual // 10) > 0.6
    return places[fresh] if steady else places
