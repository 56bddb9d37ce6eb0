"""The other models of each channel that fit about as well as the chosen one."""

import math
from collections import defaultdict
from typing import NamedTuple

from .structures import Structure

OUT_OF_THE_RUNNING = 14.0  # Deviance. Such a rival is a thousand times less likely.


class Rival(NamedTuple):
    channel: Structure
    handicap: float  # Its deviance less the chosen model's.

    def share(self, caution: float) -> float:
        """Its probability against the chosen model. `caution` is how far errors are understated.

        One that fits better, and yet was not chosen, is held to be no more than its equal.
        """
        if self.handicap == -math.inf:  # The chosen model's own evidence is void.
            return 1.0
        odds = math.exp(-max(self.handicap, 0) / (2 * caution))
        return odds / (1 + odds)


class Rivals:
    def __init__(self) -> None:
        self._by_input: defaultdict[int, list[Rival]] = defaultdict(list)

    def __getitem__(self, i: int) -> list[Rival]:
        return self._by_input[i]

    def add(self, i: int, channel: Structure, handicap: float) -> None:
        if channel.gain and handicap < OUT_OF_THE_RUNNING:
            self._by_input[i].append(Rival(channel, handicap))

    def fall_behind(self, deviance: float) -> None:
        """The chosen model has gained this much."""
        for i, rivals in list(self._by_input.items()):
            self._by_input[i] = []
            for channel, handicap in rivals:
                self.add(i, channel, handicap + deviance)
