"""Play, stiction and a limited speed between the controller's output and the process.

A valve at rest moves once the output is `play + jump` away from it, and then to within `play`.
With no jump that is backlash. Some valves stick again at once, and so move in stairs. Others
slide on for as long as the output keeps its direction. None moves by more than `slew` in a sample.
"""

import math
from typing import NamedTuple

from ...core.compiling import Floats, inline

PLAY, JUMP, SLIDES, SLEW = range(4)


class Valve(NamedTuple):
    """In the input's units."""

    play: float = 0.0
    jump: float = 0.0
    slides: float = 0.0  # 1 if it does.
    slew: float = 0.0  # 0 if there is no limit.

    @property
    def is_ideal(self) -> bool:
        return not (self.play or self.jump or self.slew)


@inline
def valve_move(valve: Floats, gap: float, last_move: float) -> float:
    """`gap` is the controller's output less the valve's position."""
    is_sliding = valve[SLIDES] != 0 and gap * last_move > 0
    friction = valve[PLAY] if is_sliding else valve[PLAY] + valve[JUMP]
    if not abs(gap) > friction:
        return 0.0
    return math.copysign(min(abs(gap) - valve[PLAY], valve[SLEW] or math.inf), gap)
