"""Takes an input through a channel's valve and curve, row by row."""

import math

from ...core.compiling import Floats, Record, inline, subroutine
from .curve import BY, OWN_INPUT, through_curve
from .layout import CURVE, VALVE
from .valve import valve_move


@inline
def other_input(packed: Floats, own: int) -> int:
    """The one that the gain depends on."""
    return own if packed[CURVE + BY] == OWN_INPUT else int(packed[CURVE + BY])


@subroutine
def shaped_input(
    packed: Floats, section: Record, asked: float, other: float, commit: bool
) -> float:
    """`section` keeps the valve's position. NaN stands for an input that is not yet known."""
    position = asked if math.isnan(section.position) else section.position
    move = valve_move(packed[VALVE:CURVE], asked - position, section.valve_move)
    if commit:
        section.position, section.valve_move = position + move, move
    if math.isnan(asked + other):
        return math.nan
    return through_curve(packed[CURVE:], position + move, other)
