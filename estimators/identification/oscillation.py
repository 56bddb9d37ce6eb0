"""Finds a cycle, as a narrow band of the spectrum that holds most of a signal's movement.

A band takes in the ragged cycle of a sticking valve, whose period and size wander.
"""

from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats
from .feedback import is_stepping
from .preparation import Signals

RECENT = 3000  # Samples in which an oscillation still counts.
FEWEST_CYCLES = 5  # A wandering load can make fewer by chance.
SHORTEST_PERIOD = 4  # Samples.
BAND = 1.3  # Reaches from a frequency over this to the frequency times this.
DRIFT = 3  # Movement with a period over this many times the cycle's is left out.
# Shares of the movement. Wandering loads and set-point steps put about 0.3 into their best band.
RAGGED, REGULAR = 0.5, 0.75  # A square wave has 0.81.


class Cycle(NamedTuple):
    period: float = 0.0  # Samples.
    share: float = 0.0  # Of the movement, drift aside.
    share_of_all: float = 0.0


def oscillation(signals: Signals, i: int) -> Cycle:
    """The clearest cycle that input and output share of their own accord."""
    recent = slice(-RECENT, None)
    u, y = signals.data.inputs.moved[i, recent], signals.output[recent]
    known = y == y
    if is_stepping(u) or signals.manual[recent].mean() > 0.5 or known.mean() < 0.6:
        return Cycle()
    wanted = np.zeros(len(y)) if signals.setpoint is None else signals.setpoint[recent]
    error = y - wanted
    cycle = clearest_cycle(u, np.where(known, error, error[known].mean()))
    if cycle.share > RAGGED and wanted.std() > 0.5 * y[known].std():
        asked_for = clearest_cycle(wanted)
        if asked_for.share > RAGGED and 1 / BAND < asked_for.period / cycle.period < BAND:
            return Cycle()
    return cycle


def repetition(u: Floats) -> float:
    """The period of an input that repeats itself, or 0."""
    cycle = clearest_cycle(u[-RECENT:])
    return cycle.period if cycle.share > RAGGED else 0.0


def clearest_cycle(*signals: Floats) -> Cycle:
    """Its share is the least that it has of any of them. Its period is the first one's."""
    table = np.array(signals)
    count = table.shape[1]
    cycles = np.arange(FEWEST_CYCLES, count // SHORTEST_PERIOD)  # In the record.
    if not len(cycles):
        return Cycle()
    # A transform joins the ends, and the jump between them would spread over all bands.
    table -= (table[:, -1:] - table[:, :1]) * (np.arange(count) / (count - 1))
    power = np.abs(np.fft.rfft(table)) ** 2
    power[:, 0] = 0
    up_to = power.cumsum(axis=1)
    below, last = (cycles / BAND).astype(int), (cycles * BAND + 0.5).astype(int)
    movement = up_to[:, -1:] - up_to[:, cycles // DRIFT - 1]
    in_band = up_to[:, last] - up_to[:, below]
    shares = (in_band / (movement + 1e-200)).min(axis=0)
    best = shares.argmax()
    band = np.arange(below[best], last[best]) + 1
    frequency = np.average(band, weights=power[0, band] + 1e-200)
    share_of_all = (in_band[:, best] / (up_to[:, -1] + 1e-200)).min()
    return Cycle(float(count / frequency), float(shares[best]), float(share_of_all))
