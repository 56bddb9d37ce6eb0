"""The data that reviews work on: a fixed number of samples, chosen for what they teach.

A sample is the mean of `stride` rows. It pairs an output with the newest inputs that may have
caused it. A break is wherever the ticks, the rows' numbers, do not follow on.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.compiling import Floats, Record, Records, Singles, inline, records, subroutine
from ..core.summaries import differences, places_of

CAPACITY = 8192
OUTPUT, SETPOINT, INPUTS = range(3)
MANUAL = math.inf  # Stands in for the set point while the controller is in manual.
WRAP = 0xFFFFFFFF  # Ticks are kept to 32 bits.
MISSING_INPUTS = 5  # Rows for which an input may be held before the record breaks.


class Store(NamedTuple):
    samples: Singles  # By unit, signal and sample.
    ticks: NDArray[np.uint32]
    sums: Floats  # Of the sample being gathered.
    status: Records


def allocate_store(units: int, inputs: int, capacity: int = CAPACITY) -> Store:
    return Store(
        np.zeros((units, INPUTS + inputs, capacity), np.float32),
        np.zeros((units, capacity), np.uint32),
        np.zeros((units, INPUTS + inputs)),
        records(units, count=0, stride=1, rows=0, measured=0, tick=-(2**62), unbroken_from=0),
    )


@inline
def append(store: Store, unit: int, past: Floats, row: Record) -> None:
    status, sums = store.status[unit], store.sums[unit]
    if row.tick != status.tick + 1:
        status.rows = 0
        status.unbroken_from = status.count
    if status.rows == 0:
        status.measured = 0
        for signal in range(len(sums)):
            sums[signal] = 0.0
    status.tick, status.rows = row.tick, status.rows + 1
    if row.measured:
        sums[OUTPUT] += row.output
        status.measured += 1
    sums[SETPOINT] += MANUAL if row.manual else row.setpoint
    for i in range(1, len(past)):
        sums[INPUTS + i - 1] += past[i, 0]
    if status.rows >= status.stride and status.count < store.ticks.shape[1]:
        for signal in range(len(sums)):
            rows = status.measured if signal == OUTPUT else status.rows
            store.samples[unit, signal, status.count] = sums[signal] / rows if rows else math.nan
        store.ticks[unit, status.count] = row.tick & WRAP
        status.count = status.count + 1
        status.rows = 0


@subroutine
def forget_repeats(store: Store, unit: int) -> None:
    """Of each run of equal outputs, only the first stays."""
    outputs, last = store.samples[unit, OUTPUT], math.nan
    for k in range(store.status[unit].count):
        if outputs[k] == last:
            outputs[k] = math.nan
        elif not math.isnan(outputs[k]):
            last = outputs[k]


@subroutine
def remove_near(store: Store, unit: int, tick: int) -> bool:
    """Takes out a lone measurement within a row of `tick`. Returns whether there was one.

    A stamp that comes again may be rounded to the row beside its first.
    """
    status, outputs = store.status[unit], store.samples[unit, OUTPUT]
    found = nearby = 0
    for k in range(status.count):
        after = (np.int64(store.ticks[unit, k]) - tick + 1) & WRAP
        if after < status.stride + 2 and not math.isnan(outputs[k]):
            found, nearby = k, nearby + 1
    if nearby == 1:
        outputs[found] = math.nan
    return nearby == 1


@subroutine
def insert_late(store: Store, unit: int, tick: int, output: float) -> int:
    """Files a late measurement under its own row. Returns its sample, or -1 if that is gone."""
    status = store.status[unit]
    if 0 <= status.tick - tick < status.rows:
        store.sums[unit, OUTPUT] += output
        status.measured += 1
        return status.count
    for k in range(status.count - 1, -1, -1):
        if (np.int64(store.ticks[unit, k]) - tick) & WRAP < status.stride:
            store.samples[unit, OUTPUT, k] = output
            return k
    return -1


class Excerpt(NamedTuple):
    """One unit's record, as views."""

    samples: Singles
    ticks: NDArray[np.uint32]
    stride: int

    def breaks(self) -> NDArray[np.int64]:
        """The samples that do not follow the one before."""
        return places_of(differences(self.ticks) != self.stride) + 1

    def places(self) -> NDArray[np.int64]:
        """The samples that were measured."""
        return places_of(np.isfinite(self.samples[OUTPUT]))

    @property
    def spacing(self) -> float:
        """The usual samples from one measurement to the next."""
        places = self.places()
        return float((places[-1] - places[0]) / (len(places) - 1)) if len(places) > 1 else 1.0

    def since(self, sample: int) -> Excerpt:
        return Excerpt(self.samples[:, sample:], self.ticks[sample:], self.stride)


def excerpt(store: Store, unit: int, count: int | None = None) -> Excerpt:
    status = np.asarray(store.status)[unit]
    count = status["count"] if count is None else count
    return Excerpt(store.samples[unit, :, :count], store.ticks[unit, :count], int(status["stride"]))


def drop(store: Store, unit: int, start: int, stop: int) -> None:
    samples, ticks, stride = excerpt(store, unit)
    gone = slice(start, stop)
    _replace(store, unit, Excerpt(np.delete(samples, gone, 1), np.delete(ticks, gone), stride))


def halve(store: Store, unit: int) -> None:
    """Joins samples in pairs, counted from the end of each unbroken stretch."""
    old = excerpt(store, unit)
    bounds = [0, *old.breaks().tolist(), len(old.ticks)]
    pairs = pairwise(bounds)
    seconds = np.concatenate([np.arange(stop - 1, start, -2)[::-1] for start, stop in pairs])
    first, second = old.samples[:, seconds - 1], old.samples[:, seconds]
    means = np.where(
        np.isnan(first), second, np.where(np.isnan(second), first, (first + second) / 2)
    )
    _replace(store, unit, Excerpt(means, old.ticks[seconds], 2 * old.stride))


def restart(store: Store, unit: int, stride: int) -> None:
    _replace(store, unit, excerpt(store, unit, 0)._replace(stride=stride))
    store.status.rows[unit] = 0


def _replace(store: Store, unit: int, new: Excerpt) -> None:
    status = np.asarray(store.status)[unit]
    count = len(new.ticks)
    store.samples[unit, :, :count], store.ticks[unit, :count] = new.samples, new.ticks
    just_broken = status["unbroken_from"] == status["count"]
    status["unbroken_from"] = count if just_broken else new.breaks().max(initial=0)
    status["count"], status["stride"] = count, new.stride
