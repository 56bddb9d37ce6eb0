"""Follows the state from row to row, and tells of each episode's start and end."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from .....adapters.results import Event, seconds
from .....estimators.core import Floats, Integers, Saved
from ....config.types import Model
from .states import HEALTHY, NONE, Numbers, Verdicts, foremost_signals, state_names

TELL_AFTER = 10  # Rows in a state, for its event.
OVER_AFTER = 200  # Healthy rows that end an episode.
ANY_STATE = -1  # As bits.


def fault_ended(model: str, healthy_since: float) -> Event:
    details = {"state": HEALTHY, "signals": {}}
    return Event(model, healthy_since, "fault_ended", "the plant is healthy again", details)


class Episodes:
    def __init__(self, name: str, model: Model) -> None:
        self._name = name
        self._model = model
        self._names = state_names(model)
        self._numbers = Numbers.of(model)
        self.state = NONE  # Of the last row,
        self.since = 0  # from this time on,
        self._rows = 0  # for so many rows.
        self._told = 0  # The states of this episode, as bits.

    def follow(self, times: Integers, verdicts: Verdicts, knows_health: bool) -> Iterator[Event]:
        states = verdicts.states
        turns = np.flatnonzero(np.diff(states)) + 1
        for start, stop in pairwise([0, *turns.tolist(), len(states)]):
            if (state := int(states[start])) != self.state:
                self.state = state
                self.since = int(times[start])
                self._rows = 0
            due = start + TELL_AFTER - 1 - self._rows
            self._rows += stop - start
            if state == self._numbers.healthy:
                if self._told and self._rows >= OVER_AFTER:
                    self._told = 0
                    yield fault_ended(self._name, seconds(self.since))
            elif state != NONE and start <= due < stop:
                # That a fault has no name is no news once a named one has been told.
                if not self._told & (ANY_STATE if state == self._numbers.unknown else 1 << state):
                    yield self._event(verdicts.shares[due], knows_health)
                self._told |= 1 << state

    def save(self) -> Saved:
        values = {"state": self.state, "since": self.since, "rows": self._rows, "told": self._told}
        return {name: np.array([value]) for name, value in values.items()}

    def restore(self, saved: Saved) -> None:
        self.state = saved["state"].item()
        self.since = saved["since"].item()
        self._rows = saved["rows"].item()
        self._told = saved["told"].item()

    def _event(self, shares: Floats, knows_health: bool) -> Event:
        state = self._names[self.state]
        if self.state != self._numbers.unknown:
            message = f"the plant is in the state {state}"
        elif knows_health:
            message = "the plant has left its healthy behaviour"
        else:
            message = "the plant is in no state that is known"
        if signals := foremost_signals(self._model, shares):
            message += f", most of all in {', '.join(signals)}"
        details = {"state": state, "signals": signals}
        return Event(self._name, seconds(self.since), "fault", message, details)
