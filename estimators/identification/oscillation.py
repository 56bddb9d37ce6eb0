"""Finds a cycle, as a narrow band of the spectrum that holds most of a signal's movement.

A band takes in the ragged cycle of a sticking valve, whose period and size wander.
"""

from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats, Integers, inline, kernel
from ..core.summaries import mean, share_of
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
    if is_stepping(u) or share_of(signals.manual[recent]) > 0.5 or share_of(known) < 0.6:
        return Cycle()
    wanted = np.zeros(len(y)) if signals.setpoint is None else signals.setpoint[recent]
    error = y - wanted
    cycle = clearest_cycle(u, np.where(known, error, mean(error[known])))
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
        self.cycles = np.arange(fewest_cycles, count // SHORTEST_PERIOD)
        # A transform joins the ends, and the jump between them would spread over all bands.
        rises = signals[:, -1:] - signals[:, :1]
        spectra = np.fft.rfft(signals - rises * (np.arange(count) / max(count - 1, 1)))
        self._power = np.abs(spectra) ** 2
        self._power[:, 0] = 0
        self.shares = np.empty((len(signals), len(self.cycles)))
        self.shares_of_all = np.empty(self.shares.shape)
        _fill_shares(self._power.cumsum(axis=1), self.cycles, self.shares, self.shares_of_all)

    def period(self, band: int) -> float:
        """Of the first signal, in samples."""
        below, last = _edges(self.cycles.item(band))
        weights = self._power[0, below + 1 : last + 1] + 1e-200
        return float(self._count * weights.sum() / weights.dot(np.arange(below + 1, last + 1)))


@inline
def _edges(cycles: int) -> tuple[int, int]:
    """The last number of cycles below a band, and the last within it."""
    return int(cycles / BAND), int(cycles * BAND + 0.5)


@kernel
def _fill_shares(up_to: Floats, cycles: Integers, shares: Floats, shares_of_all: Floats) -> None:
    """`up_to` is by signal: the power up to each number of cycles."""
    for signal in range(len(up_to)):
        whole = up_to[signal, -1]
        for band in range(len(cycles)):
            below, last = _edges(cycles[band])
            within = up_to[signal, last] - up_to[signal, below]
            drift = up_to[signal, cycles[band] // DRIFT - 1]
            shares[signal, band] = within / (whole - drift + 1e-200)
            shares_of_all[signal, band] = within / (whole + 1e-200)
