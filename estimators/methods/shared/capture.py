"""Taps from a test that starts at rest, by the recursion g_k = (z_k - sum u_i g_(k-i)) / u_0.

For a step that is the response's differences, and for a pulse the response over its height, at any
width. Repeated tests are averaged. For most other inputs the recursion diverges, so the route of
that name is a reference only: it runs once, and is dropped when a tap grows beyond reason.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.compiling import Floats, Record, Records, records, subroutine
from ...core.smoothing import own_share, smooth_sequence
from ...core.vectors import copy, dot, fill
from ...options import Impulse

ROUTES = ("ridge", "step", "pulse", "recursion")
RIDGE, STEP, PULSE, RECURSION = range(4)
DIVERGED = 1000.0  # Times the largest output over the largest input.
OUTWEIGHS = 5.0  # A move this much larger than those before shows that they were noise.
REST_MEMORY = 20


class Capture(NamedTuple):
    inputs: Floats  # Of the test under way, from the rest before it.
    taps: Floats
    mean: Floats  # Of the finished tests.
    status: Records
    route: int
    scratch: Floats


def allocate_capture(method: Impulse, units: int) -> Capture:
    route = ROUTES.index(method.route)
    length = method.taps * (route != RIDGE)
    status = records(
        units,
        place=-1,  # In the test under way.
        size=0.0,
        quiet=0,  # Rows without a move, and how many of them the rest is a mean of.
        resting=0,
        rest_input=0.0,
        rest_output=0.0,
        largest_input=0.0,
        largest_output=0.0,
        done=0,
        weight=0.0,
        diverged=False,
    )
    inputs, taps, mean = np.zeros((3, units, length))
    return Capture(inputs, taps, mean, status, route, np.zeros((2, length)))


@subroutine
def capture(state: Capture, unit: int, inputs: Floats, row: Record) -> bool:
    """Takes in a row, whose `inputs` run back from the newest. True when a test has ended."""
    test, u, taps = state.status[unit], state.inputs[unit], state.taps[unit]
    literal = state.route == RECURSION
    move = abs(inputs[0] - inputs[1])
    if literal and (test.done or test.diverged):
        return False
    if row.restarted:
        test.place = -1
        test.quiet = len(taps)
        test.resting = 0
    if not literal and move > OUTWEIGHS * test.size:
        test.place = -1
        test.quiet = len(taps)
        test.size = move
        test.done = 0
        test.weight = 0.0
    moved = move > (0.0 if literal else test.size / OUTWEIGHS)
    if test.place < 0 and moved and test.quiet >= len(taps):
        test.place = 0
        test.rest_input = inputs[1]
        test.largest_input = 0.0
        test.largest_output = 0.0
    test.quiet = 0 if moved else test.quiet + 1
    if test.place < 0:
        if row.measured:
            test.resting = min(test.resting + 1, REST_MEMORY)
            test.rest_output += (row.output - test.rest_output) / test.resting
        return False

    test.resting = 0
    k, z = test.place, row.output - test.rest_output
    u[k] = inputs[0] - test.rest_input
    if k and not literal:  # Noise on the input would be amplified.
        level = round(u[k] / u[0])
        allowed = (level == 1 and u[k - 1] != 0) or (level == 0 and state.route == PULSE)
        if not allowed or abs(u[k] / u[0] - level) > 1 / OUTWEIGHS:
            test.place = -1
            return False
        u[k] = level * u[0]
    test.largest_input = max(test.largest_input, abs(u[k]))
    test.largest_output = max(test.largest_output, abs(z))
    for i in range(1, k + 1):
        z -= u[i] * taps[k - i]
    taps[k] = z / u[0] if row.measured else 0.0
    test.place += 1
    if (
        literal
        and not abs(taps[k]) <= DIVERGED * max(test.largest_output, 1e-300) / test.largest_input
    ):
        test.diverged, test.place = True, -1
    if test.place < len(taps):
        return False
    test.place = -1
    test.done = test.done + 1
    test.weight = test.weight + u[0] ** 2
    for k in range(len(taps)):
        state.mean[unit, k] += (taps[k] - state.mean[unit, k]) * u[0] ** 2 / test.weight
    return True


@subroutine
def smooth_capture(state: Capture, unit: int, bells: Floats, taps: Floats) -> int:
    """Fills `taps`, the offset first, and returns the bell that was used.

    No sample is left over to try the bells on, so Mallows' estimate of their error decides.
    """
    test = state.status[unit]
    measured = state.scratch[0]
    smoothed = state.scratch[1]
    count = len(measured)
    noise = 0.0
    copy(state.mean[unit], measured)
    for k in range(1, count if state.route == STEP else 0):
        measured[k] += measured[k - 1]
    for k in range(count // 2, count):
        noise += (measured[k] - measured[k - 1]) ** 2 / (2 * (count - count // 2))
    best = 0
    least = math.inf
    for choice in range(len(bells)):
        smooth_sequence(measured, bells[choice], smoothed)
        risk = 2 * noise * own_share(bells[choice])
        for k in range(count):
            risk += (smoothed[k] - measured[k]) ** 2 / count
        if risk < least:
            best, least = choice, risk
    smooth_sequence(measured, bells[best], taps[1:])
    for k in range(count if state.route == STEP else 0, 1, -1):
        taps[k] -= taps[k - 1]
    fill(smoothed, test.rest_input)
    taps[0] = test.rest_output - dot(smoothed, taps[1:])
    return best
