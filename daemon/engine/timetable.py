"""Says at which rows the analyses' periodic work is frozen, and at which it is applied."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from ...adapters.stamps import SECOND
from ...estimators.core import Integers, kernel
from ...estimators.online import Jobs
from ..config.types import Model
from .analyses.analysis import Analysis

FIRST_ROW = 60  # Fewer support no fit.
# All models take turns, with this much of the plant's time for the fit of one channel. Such a fit
# takes about 4 ms, so a fleet of any size spends under 1 % of a core on them.
TURN = SECOND
NEVER = 2**62


@kernel
def _count_down(left: Integers, models: Integers) -> int:
    for r in range(len(models)):
        left[models[r]] -= 1
        if left[models[r]] <= 0:
            return r + 1
    return len(models)


@dataclass(eq=False, slots=True)
class _Entry:
    """The periodic work of one analysis for one model. All figures are rows."""

    analysis: Analysis
    left: int  # Until it is frozen or applied, as of the model's last stop.
    delay: int  # From freezing to applying.
    least_pause: int


class Timetable:
    """`least_pause` is in rows. It spares a replay work that nobody would see."""

    def __init__(
        self,
        models: Sequence[Model],
        analyses: Mapping[int, Sequence[Analysis]],
        worker: Executor | None,
        least_pause: int,
    ) -> None:
        self._jobs = Jobs(worker)
        self._entries: dict[int, list[_Entry]] = {}
        self._left = np.full(len(models), NEVER)  # By model, the rows until its next stop.
        turns = [
            (m, analysis, TURN * jobs)
            for m, wanted in analyses.items()
            for analysis in wanted
            if (jobs := analysis.jobs_in(models[m]))
        ]
        whole_round = sum(length for _, _, length in turns)
        start = 0
        for m, analysis, length in turns:
            period = models[m].period
            entry = _Entry(
                analysis,
                left=max(FIRST_ROW + start // period, least_pause),
                delay=-(-length // period),
                least_pause=max(whole_round // period, least_pause),
            )
            self._entries.setdefault(m, []).append(entry)
            self._left[m] = min(self._left[m], entry.left)
            start += length

    def take_over(self, earlier: Timetable, heirs: Mapping[int, int]) -> None:
        """Unchanged models keep their turns, or else frequent edits would put them off for ever.

        Work under way is frozen again at the next row, since its model may have changed pools.
        """
        for old, new in heirs.items():
            if not (before := earlier._entries.get(old)):
                continue
            elapsed = min(entry.left for entry in before) - int(earlier._left[old])
            for entry, was in zip(self._entries[new], before, strict=True):
                entry.left = 1 if was in earlier._jobs else was.left - elapsed
            self._left[new] = min(entry.left for entry in self._entries[new])

    def advance(self, models: Integers) -> int:
        """Counts rows of these models up to the first that is a stop. Returns how many."""
        return _count_down(self._left, models) if self._entries else len(models)

    def attend(self, m: int) -> None:
        """Does what is due, once the model has learnt the rows that were counted."""
        if self._left[m] > 0:
            return
        entries = self._entries[m]
        elapsed = min(entry.left for entry in entries)
        for entry in entries:
            entry.left -= elapsed
            if entry.left:
                continue
            if entry in self._jobs:
                self._jobs.finish(entry)
                pause = max(entry.analysis.pause(m), entry.least_pause)
                entry.left = max(pause - entry.delay, 1)
            else:
                self._jobs.start(entry, entry.analysis.freeze(m))
                entry.left = entry.delay
        self._left[m] = min(entry.left for entry in entries)

    def cancel(self, m: int) -> None:
        """Drops the work under way, which is older than what is about to take its place."""
        for entry in self._entries.get(m, ()):
            self._jobs.drop(entry)
