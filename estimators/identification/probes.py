"""Tries a small addition to one channel, at the cost of one pass over the record and no fit."""

from typing import NamedTuple

from ..core.compiling import Floats
from .analysis import Analysis
from .fitting import whitened
from .structures import Structure

SMALL = 0.1  # The size of a probe, beside what it is added to.
# Chi-squared, for a part with one parameter. From here on it is a rival that counts, though it
# cannot yet win.
HINTED = 6.0


class Lead(NamedTuple):
    """A channel with an addition that is worth a fit."""

    channel: Structure
    strength: float  # Chi-squared.
    multiple: float = 1.0  # The best, of the addition.


class Probe:
    def __init__(self, analysis: Analysis, i: int) -> None:
        self.analysis, self.i = analysis, i
        self.data = analysis.data
        self.channel = analysis.model.channels[i]
        self._response = self.channel.simulate(self.data.inputs, i, self.data.places)

    def best(self, probes: list[Structure], bar: float) -> Lead | None:
        """The most promising, if the errors call for it."""
        leads = (Lead(probe, *self.analysis.score_test(self.change(probe))) for probe in probes)
        best = max(leads, key=lambda lead: lead.strength, default=None)
        return best if best and best.strength >= bar else None

    def change(self, other: Structure) -> Floats:
        """What `other`, in the channel's place, would add to the errors."""
        response = other.simulate(self.data.inputs, self.i, self.data.places)
        return whitened(self.data, self._response - response, self.analysis.model)
