"""A changed gain shows in the rows only while its input moves, yet it is a lasting departure."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from .....estimators.core import Integers
from .....estimators.identification import Channel
from .....estimators.online import Change
from ....config.types import Model
from .states import Numbers, Verdicts

# By which the gain, and dead time plus time constant, may differ from their healthy values.
SHARES = np.array([0.15, 0.2])
SLACK = np.array([0, 1])  # Timing is known to about a row.
HEALTHY, PRESENT = range(2)
GAIN_AND_TIMING = [0, -1]  # Among a change's figures.


class ChangedChannels:
    def __init__(self, model: Model) -> None:
        self._period = model.period
        self._numbers = Numbers.of(model)
        # By output and input, where known: gain and timing, when healthy and since its last change.
        self.figures = np.full((len(model.outputs), len(model.inputs), 2, 2), np.nan)

    def take_as_healthy(self, channels: Sequence[Sequence[Channel]]) -> None:
        """By output and input, with times in rows. Only trusted figures count."""
        self.figures[:, :, HEALTHY] = [list(map(_trusted_figures, own)) for own in channels]

    def amend(self, verdicts: Verdicts, times: Integers, changes: Sequence[Change]) -> None:
        cuts = np.searchsorted(times, [change.tick * self._period for change in changes], "right")
        stretches = pairwise([0, *cuts.tolist(), len(times)])
        for (start, stop), change in zip(stretches, [*changes, None], strict=True):
            self._mark(verdicts, start, stop)
            if change:
                self._note(change)

    def _mark(self, verdicts: Verdicts, start: int, stop: int) -> None:
        healthy = self.figures[:, :, HEALTHY]
        present = self.figures[:, :, PRESENT]
        moved = np.abs(present - healthy) > np.abs(healthy) * SHARES + SLACK
        if not moved.any():
            return
        unnoticed = start + np.flatnonzero(verdicts.states[start:stop] == self._numbers.healthy)
        blamed = np.r_[moved.any(axis=(0, 2)), moved.any(axis=(1, 2))]  # Inputs, then outputs.
        verdicts.states[unnoticed] = self._numbers.unknown
        verdicts.shares[unnoticed] = blamed / blamed.sum()

    def _note(self, change: Change) -> None:
        channel = self.figures[change.output, change.input]
        unknown = np.isnan(channel[HEALTHY])
        channel[HEALTHY, unknown] = change.old[GAIN_AND_TIMING][unknown]
        channel[PRESENT] = change.new[GAIN_AND_TIMING]


def _trusted_figures(channel: Channel) -> tuple[float, float]:
    gain = channel.slope if channel.integrating else channel.gain
    timing = (channel.dead_time or 0) + (channel.time_constant or 0)
    return (
        gain if channel.gain_trusted and gain is not None else np.nan,
        timing if channel.trusted else np.nan,
    )
