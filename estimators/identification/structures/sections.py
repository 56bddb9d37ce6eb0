"""A sampled path is a dead time, then a second-order section B(q) / A(q).

This one recursion runs every path: over a whole record for a fit, and row by row for a prediction.
"""

import math
from typing import NamedTuple

from ...core.compiling import Floats, Integers, Record, Records, in_order, inline, kernel, records

TINY = 1e-100  # Smaller values become 0, because subnormal numbers are slow.


class Taps(NamedTuple):
    """y[t] = b0 u[t] + b1 u[t-1] + b2 u[t-2] - a1 y[t-1] - a2 y[t-2]"""

    b0: float
    b1: float
    b2: float
    a1: float
    a2: float


@inline
def times_b(taps: Taps, now: float, last: float, before_last: float) -> float:
    return taps.b0 * now + taps.b1 * last + taps.b2 * before_last


@in_order
def over_a(taps: Taps, drive: float, last: float, before_last: float) -> float:
    """The next value of `drive` / A(q), from its two values before."""
    return drive - taps.a2 * before_last - taps.a1 * last


@kernel
def subtract_section(taps: Taps, delay: int, u: Floats, places: Integers, target: Floats) -> None:
    """Takes the response to `u`, from rest and at the samples `places`, off `target`."""
    w1 = w2 = 0.0
    k = 0
    for t in range(places[-1] + 1):
        w = over_a(taps, u[t - delay] if t >= delay else 0.0, w1, w2)
        if t == places[k]:
            target[k] -= times_b(taps, w, w1, w2)
            k += 1
        w1, w2 = w, w1


def running_sections(units: int, count: int) -> Records:
    """Sections that run row by row. They work on changes, so they need no operating point."""
    taps = dict.fromkeys(Taps._fields, 0.0)
    memory = dict.fromkeys(("move1", "move2", "change1", "change2"), 0.0)
    return records(
        (units, count),
        used=False,
        shaped=False,  # Its input comes through a valve or a curve.
        watched=False,  # Its gain is trusted, so that it must answer as predicted.
        delay=0,
        delayed_input=math.nan,
        position=math.nan,  # Of that valve,
        valve_move=0.0,  # and its last move.
        **taps,
        **memory,
    )


@inline
def respond(section: Record, delayed_input: float, commit: bool) -> float:
    """The change that a running section gives the output in the next row."""
    move = delayed_input - section.delayed_input
    if math.isnan(move):
        move = 0.0
    drive = times_b(section, move, section.move1, section.move2)
    change = over_a(section, drive, section.change1, section.change2)
    change = change if abs(change) > TINY else 0.0
    if commit:
        section.delayed_input = delayed_input
        section.move1, section.move2 = move, section.move1
        section.change1, section.change2 = change, section.change1
    return change


@inline
def change_to_come(section: Record, held_input: float) -> float:
    """All that a section that settles will still give the output, if its input is held there."""
    move = held_input - section.delayed_input
    if math.isnan(move):
        return 0.0
    driven = times_b(section, move, move + section.move1, move + section.move1 + section.move2)
    remembered = (section.a1 + section.a2) * section.change1 + section.a2 * section.change2
    return (driven - remembered) / (1 + section.a1 + section.a2)


@inline
def rest(section: Record) -> None:
    section.delayed_input = section.position = math.nan
    section.move1 = section.move2 = section.valve_move = 0.0
    section.change1 = section.change2 = 0.0
