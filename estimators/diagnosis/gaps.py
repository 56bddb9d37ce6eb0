"""Fills the holes in a healthy record, and learns which of them are its signals' habit."""

import numpy as np

from ..core.compiling import Flags, Floats, Integers

HABIT = 10  # Silences of a signal in the healthy rows, from which they count as its habit.


def ages_since(breaks: Flags) -> Integers:
    places = np.arange(len(breaks))
    return places - np.maximum.accumulate(np.where(breaks, places, 0))


def fill(rows: Floats, restarts: Flags) -> tuple[Floats, Integers, Flags]:
    """The rows with missing values held, each signal's patience, and the rows that lost one."""
    known = ~np.isnan(rows)
    places = np.arange(len(rows))[:, None]
    if not known.any(axis=0).all():
        raise ValueError("one of its signals has no value in the healthy rows")
    heard = np.maximum.accumulate(np.where(known, places, -1))
    silences = places - heard
    patience = np.zeros(rows.shape[1], np.int64)
    for j in range(rows.shape[1]):
        if len(ended := silences[:-1, j][known[1:, j] & ~known[:-1, j]]) >= HABIT:
            patience[j] = 1.5 * np.quantile(ended, 0.9, method="lower")
    unheard = heard < np.maximum.accumulate(np.where(restarts[:, None], places, 0))
    filled = np.take_along_axis(rows, np.maximum(heard, known.argmax(axis=0)), axis=0)
    return filled, patience, (unheard | (silences > patience)).sum(axis=1) > 0
