"""The names and numbers of a model's technical states, and what is found for a batch of rows."""

from typing import NamedTuple

import numpy as np

from .....estimators.core import Floats, Integers
from ....config.types import Model

HEALTHY = "healthy"
UNKNOWN_STATE = "unknown"
NONE = -1  # In place of a state's number, where there is none.
NOTABLE_SHARE = 0.05  # Of a departure, for a signal to be named.
MOST_NAMED = 5


class Verdicts(NamedTuple):
    """By row. Each step of a diagnosis may amend them."""

    states: Integers
    confidences: Floats
    shares: Floats  # Then by signal: its part in a departure.

    @classmethod
    def blank(cls, rows: int, signals: int) -> Verdicts:
        return cls(np.full(rows, NONE), np.full(rows, np.nan), np.zeros((rows, signals)))


class Numbers(NamedTuple):
    """Of the two states that every model has."""

    healthy: int
    unknown: int

    @classmethod
    def of(cls, model: Model) -> Numbers:
        names = state_names(model)
        return cls(names.index(HEALTHY), names.index(UNKNOWN_STATE))


def labelled_states(model: Model) -> list[str]:
    given = model.diagnosis.states if model.diagnosis else ()
    return [HEALTHY if state.lower() == HEALTHY else state for state in given]


def state_names(model: Model) -> list[str]:
    """By their numbers in a block of results. A model with no diagnosis has none."""
    if not model.diagnosis:
        return []
    return list(dict.fromkeys([*labelled_states(model), HEALTHY, UNKNOWN_STATE]))


def foremost_signals(model: Model, shares: Floats) -> dict[str, float]:
    names = [*model.inputs, *model.outputs]
    places = np.argsort(-shares, kind="stable")[:MOST_NAMED]
    return {names[j]: round(float(shares[j]), 3) for j in places if shares[j] > NOTABLE_SHARE}
