"""Play and stiction between the controller's output and the process.

A valve at rest moves once the output is `play + jump` away from it, and then to within `play`.
With no jump that is backlash. Some valves stick again at once, and so move in stairs. Others
slide on for as long as the output keeps its direction.
"""

import math
from typing import NamedTuple

from ...core.compiling import Floats, inline

PLAY, JUMP, SLIDES = range(3)


class Valve(NamedTuple):
    """In the input's units."""

    play: float = 0.0
    jump: float = 0.0
    slides: float = 0.0  # 1 if it does.

    @property
    def is_ideal(self) -> bool:
        return not (self.play or self.jump)


@inline
def valve_move(valve: Floats, gap: float, last_move: float) -> float:
    """`gap` is the controller's output less the valve's position."""
    is_sliding = valve[SLIDES] != 0 and gap * last_move > 0
    friction = valve[PLAY] if is_sliding else valve[PLAY] + valve[JUMP]
    return gap - math.copysign(valve[PLAY], gap) if abs(gap) > friction else 0.0
