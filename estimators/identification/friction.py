"""Finds a sticking valve's play and jump.

The smallest change of either moves a jump to another sample. So the errors have no slope to
follow, and the search goes by trial: over a grid, and then in ever smaller steps.
"""

from functools import cache
from itertools import product

import numpy as np

from .analysis import Analysis
from .probes import Probe
from .structures import Valve

THRESHOLDS = np.geomspace(0.8, 3, 18)  # Of how far the present valve lags behind on average.
JUMP_SHARES = (0.3, 0.65, 1.0)  # Of the threshold.
STARTS = 3  # The best of the grid. A true minimum can be narrower than its mesh.
STEPS = 0.04 * 0.5 ** np.arange(5)  # Of the threshold.
MOVES = [(-1, 0), (1, 0), (0, -2), (0, 2)]  # Of threshold and play, which matters less sharply.


def best_valve(analysis: Analysis, i: int) -> Valve:
    """The present one, if no other promises a better fit."""
    probe = Probe(analysis, i)
    channel = probe.channel

    @cache
    def misfit(valve: Valve) -> float:
        return analysis.unexplained(analysis.errors + probe.change(channel.with_valve(valve)))

    lagging = channel.valve.play + channel.valve.jump / 2
    grid = [
        Valve(threshold * (1 - share), threshold * share, slides, channel.valve.slew)
        for threshold, share, slides in product(lagging * THRESHOLDS, JUMP_SHARES, (0, 1))
    ]
    starts = sorted(grid, key=misfit)[:STARTS]
    if channel.valve.jump:
        starts.append(channel.valve)
    found = [channel.valve]
    for best in starts:
        for step in STEPS * (best.play + best.jump):
            while (better := min([best, *_neighbours(best, step)], key=misfit)) != best:
                best = better
        found.append(best)
    return min(found, key=misfit)


def _neighbours(valve: Valve, step: float) -> list[Valve]:
    found = []
    for by_threshold, by_play in MOVES:
        play = max(valve.play + by_play * step, 0)
        jump = valve.play + valve.jump + by_threshold * step - play
        if jump > 0:
            found.append(valve._replace(play=play, jump=jump))
    return found
