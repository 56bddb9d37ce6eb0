"""The prediction errors of a Box-Jenkins model, and their derivatives.

    output = sum of the channels' responses + C(q) / F(q) noise

Under feedback only a fit with a noise model finds the plant. Each segment of the record has its
own level, starting transient, trend and first state of the noise. So breaks, load upsets and
drifts do not bend the model.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats, Integers, inline, kernel, subroutine
from ..core.vectors import copy, dot, fill
from .noise import C1, C2, F1, F2, LOG_MEMORY, LOG_PERIOD, NOISE, divide, notch_of, whiten
from .structures import WIDTH, Inputs
from .structures.derivatives import differentiate, subtract_response

# Rows of the table that is filled. Those from RAW up to DERIVATIVES are working space.
ERROR, RAW, SPARE, LEVEL, TRANSIENT, TREND, FIRST_STATE = range(7)
MOST_STATES = 4  # Of the noise filter with its cycle.
DERIVATIVES = FIRST_STATE + MOST_STATES
CLEAR = 18.0  # Chi-squared. Short of it, a record began at rest, or a segment has no trend.
AT_REST = 1e-3  # As a lag, it rules starting transients and trends out.
FAINT_LEVEL = 1e-6  # Energy. Under noise that wanders freely, a level means nothing.
FORGOTTEN = 1e-9  # Of the noise filter's first state.


class Data(NamedTuple):
    """The noise filter runs over the measurements alone, so these may be sparse."""

    output: Floats  # By measurement.
    places: Integers  # The sample of each measurement.
    segments: Integers  # The first measurement of each, and then their count.
    inputs: Inputs
    driving: Integers  # The input of each channel that is fitted.
    shortest_delay: float = 0.0  # That a channel may have, in samples.
    may_start_at_rest: bool = True  # The first segment. No other does.
    starts_with_a_step: bool = False  # Then the first measurements are all that shows its level.
    gain_sign: float = 0.0  # Of a loop's one channel, where its controller shows that. Else 0.
    deadband: float = 0.0  # The usual change between the output's stored points, if compressed.

    @classmethod
    def unbroken(cls, output: Floats, places: Integers, levels: Floats) -> Data:
        """Of inputs that were seen throughout, in their own units."""
        inputs = Inputs.of(levels, np.zeros(levels.shape, np.bool_), np.ones(len(levels)))
        return cls(output, places, np.array([0, len(places)]), inputs, np.arange(len(levels)))

    @property
    def samples(self) -> int:
        return self.inputs.moved.shape[1]

    @property
    def spacing(self) -> float:
        """Samples from one measurement to the next."""
        return (self.places.item(-1) - self.places.item(0) + 1) / len(self.places)

    def alone(self, i: int, output: Floats) -> Data:
        """For a model of input `i` alone."""
        return self._replace(output=output, driving=self.driving[i : i + 1])


@kernel
def innovate(data: Data, values: Floats, lag: float, wanted: Integers, table: Floats) -> float:
    """Fills `table` with the errors and, from DERIVATIVES on, their derivatives by each of
    `values[wanted]`. `lag` is that of the starting transients. Returns the sum of the squares."""
    errors, work, rows = table[ERROR], table[RAW:], table[DERIVATIVES:]
    copy(data.output, errors)
    for channel in range(len(data.driving)):
        i, offset = data.driving[channel], WIDTH * channel
        packed = values[offset : offset + WIDTH]
        if len(wanted):
            differentiate(packed, data.inputs, i, data.places, errors, wanted, offset, work, rows)
        else:
            subtract_response(packed, data.inputs, i, data.places, errors)
    total = 0.0
    for s in range(len(data.segments) - 1):
        total += _whiten_segment(data, s, values, lag, wanted, table)
    return total


@subroutine
def _whiten_segment(
    data: Data, s: int, values: Floats, lag: float, wanted: Integers, table: Floats
) -> float:
    span = slice(data.segments[s], data.segments[s + 1])
    bar = CLEAR if s == 0 and data.may_start_at_rest else 0.0  # For a transient.
    first_of_noise = len(values) - NOISE
    noise = values[first_of_noise:]
    error = table[ERROR][span]
    level = table[LEVEL][span]
    transient = table[TRANSIENT][span]
    trend = table[TREND][span]
    raw = table[RAW][span]
    rise = table[SPARE][span]
    copy(error, raw)
    fill(level, 1.0)
    _fill_transient(data.places[span], lag, rise)
    copy(rise, transient)
    for row in (ERROR, LEVEL, TRANSIENT):
        whiten(table[row][span], noise)
    _accumulate(transient, trend)  # Whitening a sum gives the sum of what is whitened.
    is_anchored = bar > 0 and data.starts_with_a_step
    states = _States(0, span) if is_anchored else _fill_states(noise, table, span)
    for row in (ERROR, LEVEL, TRANSIENT, TREND):
        _remove_states(table, states, table[row][span])

    level_energy = dot(level, level) + FAINT_LEVEL
    offset = _remove(level, level_energy, error)
    level_in_transient = _remove(level, level_energy, transient)
    level_in_trend = _remove(level, level_energy, trend)
    cost = 0.0  # Chi-squared.
    size = slope = transient_in_trend = 0.0
    energy = dot(transient, transient)
    if lag != AT_REST and _is_clear(transient, energy, error, bar):
        size = _remove(transient, energy, error)
        transient_in_trend = _remove(transient, energy, trend)
        cost += bar
    trend_energy = dot(trend, trend)
    if lag != AT_REST and _is_clear(trend, trend_energy, error, CLEAR):
        slope = _remove(trend, trend_energy, error)
        cost += CLEAR

    if len(wanted):
        own_size = size - slope * transient_in_trend
        own_offset = offset - own_size * level_in_transient - slope * level_in_trend
        risen = 0.0
        for t in range(len(raw)):
            risen += rise[t]
            raw[t] -= own_offset + own_size * rise[t] + slope * risen
    for a in range(len(wanted)):
        row = table[DERIVATIVES + a][span]
        if wanted[a] < first_of_noise:
            whiten(row, noise)
        else:
            _by_noise(noise, wanted[a] - first_of_noise, raw, error, row)
        _remove_states(table, states, row)
        _remove(level, level_energy, row)
        if size:
            _remove(transient, energy, row)
        if slope:
            _remove(trend, trend_energy, row)
    return dot(error, error) * (1 + cost / max(len(error), CLEAR))


@inline
def _is_clear(basis: Floats, energy: float, error: Floats, bar: float) -> bool:
    share = bar / max(len(error), CLEAR)  # Of the squares.
    return energy > 1e-12 and dot(basis, error) ** 2 > share * dot(error, error) * energy


@inline
def _accumulate(source: Floats, sums: Floats) -> None:
    total = 0.0
    for t in range(len(source)):
        total += source[t]
        sums[t] = total


@inline
def _remove(basis: Floats, energy: float, x: Floats) -> float:
    """Projects `basis` out of `x`, and returns how much of it there was."""
    amount = dot(basis, x) / (energy + 1e-200)
    for t in range(len(x)):
        x[t] -= amount * basis[t]
    return amount


class _States(NamedTuple):
    """Rows from FIRST_STATE on. They are orthonormal, and span all that a first state can leave."""

    rows: int
    span: slice  # Where they have not yet died away.


@subroutine
def _fill_states(noise: Floats, table: Floats, span: slice) -> _States:
    count = 2 if noise[C2] != 0 else 1
    slowest = (abs(noise[C1]) + math.sqrt(abs(noise[C1] ** 2 - 4 * noise[C2]))) / 2
    if noise[LOG_MEMORY] != 0:
        count += 2
        slowest = max(slowest, notch_of(noise).radius)
    lasting = count + math.log(FORGOTTEN) / math.log(min(max(slowest, 0.1), 0.9999))
    alive = slice(span.start, min(span.stop, span.start + int(lasting)))
    count = min(count, alive.stop - alive.start)
    for k in range(count):
        state = table[FIRST_STATE + k][alive]
        fill(state, 0.0)
        state[k] = 1.0
        divide(state, 0.0, 0.0, noise[C1], noise[C2])
        if noise[LOG_MEMORY] != 0:
            swing, radius = notch_of(noise)
            divide(state, 0.0, 0.0, -swing * radius, radius**2)
        _remove_states(table, _States(k, alive), state)
        scale = 1 / math.sqrt(dot(state, state) + 1e-200)
        for t in range(len(state)):
            state[t] *= scale
    return _States(count, alive)


@subroutine
def _remove_states(table: Floats, states: _States, x: Floats) -> None:
    for k in range(states.rows):
        state = table[FIRST_STATE + k][states.span]
        _remove(state, 1.0, x[: len(state)])


@subroutine
def _by_noise(noise: Floats, parameter: int, raw: Floats, error: Floats, row: Floats) -> None:
    """Fills `row` with the errors' derivative. `raw` is the errors before whitening."""
    if parameter >= LOG_PERIOD:
        _by_cycle(noise, parameter, raw, error, row)
        return
    is_pole = parameter in (F1, F2)
    source, sign = (raw, 1.0) if is_pole else (error, -1.0)
    age = min(1 if parameter in (F1, C1) else 2, len(row))
    fill(row[:age], 0.0)
    copy(source[: len(row) - age], row[age:])
    for t in range(len(row)):
        row[t] *= sign
    divide(row, 0.0, 0.0, noise[C1], noise[C2])
    if is_pole and noise[LOG_MEMORY] != 0:
        swing, radius = notch_of(noise)
        divide(row, -swing, 1.0, -swing * radius, radius**2)


@subroutine
def _by_cycle(noise: Floats, parameter: int, raw: Floats, error: Floats, row: Floats) -> None:
    swing, radius = notch_of(noise)
    if parameter == LOG_PERIOD:
        turn = 2 * math.pi * math.exp(-noise[LOG_PERIOD])
        by_swing, by_radius = 2 * turn * math.sin(turn), 0.0
    else:
        by_swing, by_radius = 0.0, radius * math.exp(-noise[LOG_MEMORY])
    copy(raw, row)
    divide(row, noise[F1], noise[F2], noise[C1], noise[C2])
    before_notch = last = before_last = 0.0
    for t in range(len(row)):
        change = by_swing * (radius * last - before_notch)
        change += by_radius * (swing * last - 2 * radius * before_last)
        before_notch, last, before_last = row[t], error[t], last
        row[t] = change
    divide(row, 0.0, 0.0, -swing * radius, radius**2)


@subroutine
def _fill_transient(places: Integers, lag: float, transient: Floats) -> None:
    """lag (1 - exp(-t / lag)), which is a ramp for an integrator's endless lag."""
    pole = math.exp(-1 / lag)
    value = 0.0
    t = places[0]
    for k in range(len(places)):
        while t < places[k]:
            value, t = pole * value + 1, t + 1
        transient[k] = value
