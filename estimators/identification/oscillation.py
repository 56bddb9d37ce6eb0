"""Finds a cycle, as a narrow band of the spectrum that holds most of a signal's movement.

A band takes in the ragged cycle of a sticking valve, whose period and size wander.
"""

from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats
from .preparation import Signals, is_stepping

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
    bands = Bands(np.array(signals), FEWEST_CYCLES)
    if not len(bands.cycles):
        return Cycle()
    shares = bands.shares.min(axis=0)
    best = int(shares.argmax())
    return Cycle(bands.period(best), float(shares[best]), float(bands.shares_of_all[:, best].min()))


class Bands:
    """One about each number of cycles in the record. Shares are by signal and band."""

    def __init__(self, signals: Floats, fewest_cycles: int) -> None:
        self._count = count = signals.shape[1]
        self.cycles = cycles = np.arange(fewest_cycles, count // SHORTEST_PERIOD)
        # A transform joins the ends, and the jump between them would spread over all bands.
        signals = signals - (signals[:, -1:] - signals[:, :1]) * np.linspace(0, 1, count)
        self._power = np.abs(np.fft.rfft(signals)) ** 2
        self._power[:, 0] = 0
        up_to = self._power.cumsum(axis=1)
        self._below = (cycles / BAND).astype(int)
        self._last = (cycles * BAND + 0.5).astype(int)
        in_band = up_to[:, self._last] - up_to[:, self._below]
        self.shares = in_band / (up_to[:, -1:] - up_to[:, cycles // DRIFT - 1] + 1e-200)
        self.shares_of_all = in_band / (up_to[:, -1:] + 1e-200)

    def period(self, band: int) -> float:
        """Of the first signal, in samples."""
        cycles = np.arange(self._below[band], self._last[band]) + 1
        return float(self._count / np.average(cycles, weights=self._power[0, cycles] + 1e-200))
