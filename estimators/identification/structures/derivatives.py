"""A packed channel's response over a whole record, and its derivatives by the parameters."""

from typing import NamedTuple

import numpy as np

from ...core.compiling import Flags, Floats, Integers, kernel, subroutine
from ...core.summaries import deviation, moves_into
from ...core.vectors import copy, fill
from .curve import REACH, through_curve
from .layout import CURVE, PATH_WIDTH, PATHS, VALVE, WIDTH
from .paths import DELAY, GAIN, sampled
from .running import other_input
from .sections import Taps, over_a, subtract_section, times_b
from .valve import JUMP, PLAY, SLEW, valve_move

NUDGE = 1e-4
VALVE_NUDGE = 0.02  # Of the parameter, which has the input's units.


class Inputs(NamedTuple):
    """The tables are by input and sample."""

    moved: Floats  # The sum of each one's moves, which has unit spread. A linear channel takes it.
    levels: Floats  # As recorded. A valve and a curve take these.
    scales: Floats  # By input: `moved` for one unit of `levels`.
    unseen: Flags  # The move into this sample was not seen, so it drives nothing.
    scratch: Floats  # Two rows.

    @classmethod
    def of(cls, levels: Floats, unseen: Flags, scales: Floats | None = None) -> Inputs:
        """`unseen` is always true of the first sample, and is made so."""
        unseen[:, 0] = True
        moves = moves_into(levels)
        moves[unseen] = 0
        moved = moves.cumsum(axis=1)
        if scales is None:
            scales = np.array([1 / (deviation(u) or 1) for u in moved])
        moved *= scales[:, None]
        return cls(moved, levels, scales, unseen, np.empty((2, levels.shape[1])))


@subroutine
def _drive(packed: Floats, inputs: Inputs, i: int, drive: Floats) -> None:
    """Fills `drive` with what comes of input `i` through the valve and the curve."""
    valve, curve = packed[VALVE:CURVE], packed[CURVE:]
    has_valve = valve[PLAY] != 0 or valve[JUMP] != 0 or valve[SLEW] != 0
    if not has_valve and curve[REACH] == 0:
        copy(inputs.moved[i], drive)
        return
    asked, unseen = inputs.levels[i], inputs.unseen[i]
    other = inputs.levels[other_input(packed, i)]
    position = move = total = offset = 0.0
    for t in range(len(asked)):
        if has_valve and not unseen[t]:
            move = valve_move(valve, asked[t] - position, move)
            position += move
        else:
            position = asked[t]
        value = inputs.scales[i] * through_curve(curve, position, other[t])
        if unseen[t]:
            offset = total - value
        drive[t] = total = value + offset


@subroutine
def _subtract_paths(packed: Floats, drive: Floats, places: Integers, target: Floats) -> None:
    for first in range(0, PATHS * PATH_WIDTH, PATH_WIDTH):
        path = packed[first : first + PATH_WIDTH]
        if path[GAIN] != 0:
            delay = int(path[DELAY])
            subtract_section(sampled(path, delay), delay, drive, places, target)


@kernel
def subtract_response(
    packed: Floats, inputs: Inputs, i: int, places: Integers, target: Floats
) -> None:
    """Takes the response to input `i`, from rest and at the samples `places`, off `target`."""
    drive = inputs.scratch[0]
    _drive(packed, inputs, i, drive)
    _subtract_paths(packed, drive, places, target)


@subroutine
def differentiate(
    packed: Floats,
    inputs: Inputs,
    i: int,
    places: Integers,
    target: Floats,
    wanted: Integers,
    offset: int,
    work: Floats,
    rows: Floats,
) -> None:
    """As `subtract_response`, and gives the derivatives of `target` by this channel's parameters.

    `wanted` holds indices into the whole model's parameters, of which this channel's begin at
    `offset`. `rows` has a row for each, and `work` at least one for each tap.
    """
    drive, change = inputs.scratch[0], inputs.scratch[1]
    _drive(packed, inputs, i, drive)
    for first in range(0, PATHS * PATH_WIDTH, PATH_WIDTH):
        path = packed[first : first + PATH_WIDTH]
        if path[GAIN] != 0:
            _subtract_and_fill_by_taps(path, drive, places, target, work)
            for a in range(len(wanted)):
                parameter = wanted[a] - offset - first
                if 0 <= parameter < PATH_WIDTH:
                    _chain(_slopes(path, parameter), work, rows[a])
    for a in range(len(wanted)):
        parameter = wanted[a] - offset
        if VALVE <= parameter < WIDTH:
            value = packed[parameter]
            nudge = VALVE_NUDGE * value if parameter < CURVE else NUDGE
            packed[parameter] = value + nudge
            _drive(packed, inputs, i, change)
            packed[parameter] = value
            for t in range(len(drive)):
                change[t] = (change[t] - drive[t]) * (1 / nudge)
            fill(rows[a], 0.0)
            _subtract_paths(packed, change, places, rows[a])


@subroutine
def _subtract_and_fill_by_taps(
    path: Floats, u: Floats, places: Integers, target: Floats, work: Floats
) -> None:
    delay = int(path[DELAY])
    taps = sampled(path, delay)
    by_b0 = work[0]
    by_b1 = work[1]
    by_b2 = work[2]
    by_a1 = work[3]
    by_a2 = work[4]
    w1 = w2 = 0.0  # The input through 1 / A(q),
    z1 = z2 = 0.0  # and the response through it.
    k = 0
    for t in range(places[-1] + 1):
        w = over_a(taps, u[t - delay] if t >= delay else 0.0, w1, w2)
        response = times_b(taps, w, w1, w2)
        if t == places[k]:
            target[k] -= response
            by_b0[k], by_b1[k], by_b2[k] = w, w1, w2
            by_a1[k], by_a2[k] = z1, z2
            k += 1
        z1, z2 = over_a(taps, response, z1, z2), z1
        w1, w2 = w, w1


@subroutine
def _chain(slopes: Taps, by_taps: Floats, row: Floats) -> None:
    for k in range(len(row)):
        by_poles = slopes.a1 * by_taps[3, k] + slopes.a2 * by_taps[4, k]
        row[k] = by_poles - times_b(slopes, by_taps[0, k], by_taps[1, k], by_taps[2, k])


@subroutine
def _slopes(path: Floats, parameter: int) -> Taps:
    """The taps' own derivatives, taken numerically."""
    value, delay = path[parameter], int(path[DELAY])
    path[parameter] = value + NUDGE
    up = sampled(path, delay)
    path[parameter] = value - NUDGE
    down = sampled(path, delay)
    path[parameter] = value
    scale = 0.5 / NUDGE
    return Taps(
        scale * (up.b0 - down.b0),
        scale * (up.b1 - down.b1),
        scale * (up.b2 - down.b2),
        scale * (up.a1 - down.a1),
        scale * (up.a2 - down.a2),
    )
