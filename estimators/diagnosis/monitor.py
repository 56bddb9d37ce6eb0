"""Notices departures from health. What it learnt is frozen, so no fault can become the norm."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ..core import state
from ..core.arguments import as_rows
from ..core.compiling import Flags, Floats, Integers
from ..core.migration import upgraded
from ..options import FALSE_ALARMS, healthy_rows_needed
from .calibration import calibrate
from .norms import LINGER, Norms, threshold
from .responses import Channels, Transit, responses_of
from .shifts import Shifts, follow_shifts
from .symptoms import LEVELS, Health, Memory, blank_memory, symptoms_of


class Findings(NamedTuple):
    """By row."""

    departed: Flags
    scores: Floats  # Above the threshold is a departure.
    shares: Floats  # Then by signal: its part in the score.


class _State(NamedTuple):
    channels: Channels
    health: Health
    norms: Norms
    healthy_scores: Floats
    transit: Transit
    memory: Memory
    shifts: Shifts
    calm: Integers  # Rows since the last sign of a departure.


class Monitor(state.Saveable):
    """Learns from `healthy` rows, whose first `inputs` columns are inputs.

    >>> rows = np.random.default_rng(0).normal(size=(1200, 3))
    >>> rows[1100:, 1] += 3
    >>> found = Monitor(rows[:1000]).update(rows[1000:])
    >>> bool(found.departed[:100].any()), bool(found.departed[110:].all())
    (False, True)
    >>> int(found.shares[-1].argmax())
    1
    """

    def __init__(
        self,
        healthy: ArrayLike,
        inputs: int = 0,
        false_alarms: float = FALSE_ALARMS,
        restarts: Flags | None = None,
    ) -> None:
        rows = np.array(healthy, np.float64, order="C", ndmin=2)
        if len(rows) < (needed := healthy_rows_needed(rows.shape[1])):
            raise ValueError(f"it needs {needed} healthy rows, and has {len(rows)}")
        learnt = calibrate(rows, _restarts(restarts, len(rows)), inputs)
        transit = Transit.blank(learnt.channels)
        memory = blank_memory(rows.shape[1])
        shifts = Shifts.blank(rows.shape[1])
        self._take(_State(*learnt, transit, memory, shifts, np.full(1, LINGER + 1)), false_alarms)

    @classmethod
    def restored(cls, saved: Mapping[str, Any], false_alarms: float = FALSE_ALARMS) -> Self:
        saved = upgraded(saved)

        def part(kind: Any, name: str) -> Any:
            return kind._make(np.array(saved[f"{name}.{field}"]) for field in kind._fields)

        whole = _State(
            part(Channels, "channels"),
            part(Health, "health"),
            part(Norms, "norms"),
            np.array(saved["healthy_scores"]),
            part(Transit, "transit"),
            part(Memory, "memory"),
            part(Shifts, "shifts"),
            np.array(saved["calm"]),
        )
        (monitor := cls.__new__(cls))._take(whole, false_alarms)
        return monitor

    def update(self, rows: ArrayLike, restarts: Flags | None = None) -> Findings:
        """Judges one row or many. `restarts` marks the rows after a gap."""
        own: _State = self._state
        rows = as_rows(rows, len(own.health.centre), "rows")
        restarts = _restarts(restarts, len(rows))
        responses = responses_of(own.channels, own.transit, own.health.patience, rows, restarts)
        symptoms, parts, loads = symptoms_of(own.health, own.memory, rows, restarts, responses)
        by_view = own.norms.scores(symptoms)
        places = np.arange(len(rows))
        scores = by_view.max(axis=1)
        # The levels blame better: in the dynamics, a wrong signal spoils the others' predictions.
        views = np.where(by_view[:, LEVELS] > self.threshold, LEVELS, by_view.argmax(axis=1))
        excess = np.maximum(parts[places, views] - 1, 1e-9)

        alarms = scores > self.threshold
        beyond = np.zeros(rows.shape)
        spread, scale = own.health.spread, own.health.scale
        follow_shifts(own.shifts, spread, scale, loads, responses.doubts, alarms, beyond)
        if (shifted := beyond.any(axis=1) & ~alarms).any():
            scores[shifted] = self.threshold + beyond[shifted].max(axis=1)
            excess[shifted] = beyond[shifted]

        calm = places - np.maximum.accumulate(
            np.where(scores > self.threshold, places, -1 - own.calm[0])
        )
        own.calm[:] = calm[-1] if len(calm) else own.calm
        return Findings(calm <= LINGER, scores, excess / excess.sum(axis=1, keepdims=True))

    def _take(self, whole: _State, false_alarms: float) -> None:
        if not 0 < false_alarms < 0.5:
            raise ValueError("false_alarms must be a share between 0 and 0.5")
        self._state, self.threshold = whole, threshold(whole.healthy_scores, false_alarms)


def _restarts(given: Flags | None, count: int) -> Flags:
    restarts = np.zeros(count, np.bool_)
    restarts[:] = False if given is None else given
    return restarts
