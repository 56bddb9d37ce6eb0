"""Runs the reviewed model row by row. It is the soft sensor, and makes the long forecasts.

It works on changes, so that no operating point is needed. A small Kalman filter follows the load.
"""

import math
from typing import NamedTuple

from ..core.compiling import Floats, Record, Records, inline, records, subroutine
from ..identification.record import INPUTS, OUTPUT, Store

LEVEL_MEMORY = 200  # Measurements.


class Twin(NamedTuple):
    channels: Records  # By unit and input.
    load: Records
    scratch_channels: Records


def allocate_twin(units: int, inputs: int) -> Twin:
    taps = dict.fromkeys(("b0", "b1", "b2", "a1", "a2"), 0.0)
    memory = dict.fromkeys(("move1", "move2", "change1", "change2"), 0.0)
    channels = records((units, inputs), delay=0, delayed_input=math.nan, **taps, **memory)
    load = records(
        units,
        responds=False,
        sound=False,  # Each gain that it uses is trusted.
        trusted=False,
        decay=1.0,  # Of the load, in a row.
        trust=1.0,  # The share of a surprise that is taken for a change of the load.
        ramps=False,
        output=math.nan,  # The best estimate for the last row.
        away=0.0,  # The load, from its long-run level.
        trend=0.0,  # An integrator's imbalance.
        blind=0,
        measurements=0,
    )
    return Twin(channels, load, channels[0].copy())


@inline
def recorded_input(
    store: Store, unit: int, i: int, rows_back: int, count: int, first: int
) -> float:
    """`rows_back` before the end of sample `count` - 1, but not from before sample `first`."""
    if count <= first:
        return math.nan
    back = max(rows_back, 0) // store.status[unit].stride
    return float(store.samples[unit, INPUTS + i, max(count - 1 - back, first)])


@inline
def delayed_input(store: Store, unit: int, i: int, age: int, newest: float) -> float:
    if age == 0:
        return newest
    status = store.status[unit]
    return recorded_input(store, unit, i, age - 1 - status.rows, status.count, status.unbroken_from)


@inline
def respond(channel: Record, delayed: float, commit: bool) -> float:
    """The change that a channel gives the output in the next row."""
    move = delayed - channel.delayed_input
    move = 0.0 if math.isnan(move) else move
    change = channel.b0 * move + channel.b1 * channel.move1 + channel.b2 * channel.move2
    change -= channel.a1 * channel.change1 + channel.a2 * channel.change2
    change = change if abs(change) > 1e-100 else 0.0  # Subnormal numbers are slow.
    if commit:
        channel.delayed_input, channel.move1, channel.move2 = delayed, move, channel.move1
        channel.change1, channel.change2 = change, channel.change1
    return change


@inline
def driven_change(twin: Twin, store: Store, unit: int, past: Floats, commit: bool) -> float:
    total = twin.load[unit].trend
    for i in range(len(past) - 1):
        channel = twin.channels[unit, i]
        total += respond(
            channel, delayed_input(store, unit, i, channel.delay, past[1 + i, 0]), commit
        )
    return total


@inline
def follow(load: Record, change: float, measured: float) -> float:
    """Moves on by a row, in which `measured` may be NaN. Returns the surprise."""
    load.output += change - (1 - load.decay) * load.away
    load.away = load.away * load.decay if abs(load.away) > 1e-100 else 0.0
    surprise = measured - load.output
    if math.isnan(measured):
        load.blind += 1
    elif math.isnan(surprise):
        load.output, load.blind = measured, 0
    else:
        load.measurements += 1
        share = 1 / min(load.measurements + 1, LEVEL_MEMORY)
        trust = 1 - (1 - load.trust) ** (1 + load.blind) if load.blind else load.trust
        step = max(trust, share) * surprise
        load.output += step
        load.away += step - share * (surprise + trust * load.away)
        load.trend += share * step / (1 + load.blind) if load.ramps else 0.0
        load.blind = 0
    return surprise


@subroutine
def come_to_rest(twin: Twin, unit: int) -> None:
    load = twin.load[unit]
    load.output, load.away, load.trend, load.measurements = math.nan, 0.0, 0.0, 0
    for i in range(twin.channels.shape[1]):
        channel = twin.channels[unit, i]
        channel.delayed_input = math.nan
        channel.move1 = channel.move2 = channel.change1 = channel.change2 = 0.0


@subroutine
def catch_up(twin: Twin, store: Store, unit: int, watched: int) -> float:
    """Runs through the record's last unbroken stretch. Returns the surprise at `watched`."""
    status, load, noted = store.status[unit], twin.load[unit], math.nan
    come_to_rest(twin, unit)
    first = status.unbroken_from
    for k in range(first, status.count + 1):
        rows = status.stride if k < status.count else status.rows
        measured = store.sums[unit, OUTPUT] / status.measured if status.measured else math.nan
        measured = store.samples[unit, OUTPUT, k] if k < status.count else measured
        for row in range(rows):
            change = load.trend
            for i in range(twin.channels.shape[1]):
                channel = twin.channels[unit, i]
                count = min(k + 1, status.count)
                back = channel.delay + (count - k) * status.stride - 1 - row
                change += respond(channel, recorded_input(store, unit, i, back, count, first), True)
            surprise = follow(load, change, measured if row == rows // 2 else math.nan)
            noted = surprise if k == watched and row == rows // 2 else noted
    return noted


@subroutine
def run_twin(
    twin: Twin, store: Store, unit: int, past: Floats, plan: Floats, nudge: float, path: Floats
) -> None:
    load, channels = twin.load[unit], twin.scratch_channels
    output, away = load.output + load.trust * nudge, load.away + load.trust * nudge
    for i in range(len(channels)):
        channels[i] = twin.channels[unit, i]
    for h in range(len(path)):
        output += load.trend - (1 - load.decay) * away
        away *= load.decay
        for i in range(len(channels)):
            age = channels[i].delay - h
            planned = plan[min(max(-age - 1, 0), len(plan) - 1), i]
            delayed = planned if age < 0 else delayed_input(store, unit, i, age, past[1 + i, 0])
            output += respond(channels[i], delayed, True)
        path[h] = output
