"""Finds the signals that teach their model nothing: silent ones, and those that come in vain.

Each is judged by its own usual pace, at the time of its model's latest arrival. So no clock is
needed, and an outage of the whole model is blamed on none of its signals.
"""

import math
from typing import NamedTuple

import numpy as np

from ....adapters.stamps import SECOND
from ....estimators.core import Flags, Integers, Record, inline
from ....estimators.online import fault_codes
from ...config.columns import HELD_IF_SPARSE, MEASURED
from .state import DAY, FOREVER, NEVER, State

# What became of a reading. Saved states hold these numbers, so new ones go at the end.
USED, NO_VALUE, FAULT_CODE, OUTSIDE_RANGE, BEHIND, AHEAD, SAME_STAMP, SILENT, UNHEARD = range(9)
CAUSES = (
    *("used", "no_value", "fault_code", "out_of_range"),
    *("behind", "ahead", "same_stamp", "silent", "unheard"),
)

PATIENCE = 10 * SECOND  # Less may be a hiccup of the network.
MISSES = 5  # Usual intervals, or periods, without a useful reading.
GROWTH = 4  # By which one interval can lengthen the pace. An outage is no habit.
LONGEST_PACE = 30 * DAY
MEMORY = 256  # Readings over which a long interval is forgotten.


class Lapse(NamedTuple):
    """Times are nanoseconds."""

    model: int
    place: int  # Of the signal in the model's rows.
    cause: int  # FAULT_CODE is only a suspicion, until screening has been asked.
    since: int = 0  # An arrival.
    value: float = math.nan  # Its latest.
    offset: int = 0  # By which its stamps are behind those of the model's other signals.


@inline
def note_pace(model: Record, signal: Record, stamp: int, arrival: int) -> None:
    """The pace is the longest recent interval: a gateway may send a minute's readings at once."""
    if not signal.heard:
        return
    interval = arrival - signal.heard
    if interval >= model.period // 2:
        signal.pace -= signal.pace // MEMORY
    if signal.newest != NEVER and stamp <= arrival:  # In a backlog, only the stamps tell it.
        interval = max(interval, min(stamp - signal.latest_stamp, LONGEST_PACE))
    if signal.pace:
        interval = min(interval, GROWTH * max(signal.pace, model.period))
    signal.pace = max(signal.pace, interval)


@inline
def note_fate(signal: Record, fate: int, arrival: int) -> None:
    if signal.fate == USED:
        signal.in_vain_since = arrival
    signal.fate = fate


def lapses(state: State, m: int | None, patience: int | None) -> list[Lapse]:
    """Of one model, or of all that have had a reading. A `patience` replaces each signal's own."""
    models = np.asarray(state.models)
    every = np.asarray(state.signals)
    signals = every if m is None else every[models["start"][m] : models["stop"][m]]
    owners = signals["model"]
    now = models["last_seen"][owners]
    heard = signals["heard"]
    # Whether the signal really has such a value is for screening to say: see `Lapse.cause`.
    coded = (signals["fate"] == USED) & fault_codes(signals["latest"])
    fate = np.where(coded, FAULT_CODE, signals["fate"])
    since = np.where(coded, signals["changed"], signals["in_vain_since"])

    # A signal that reports by exception has no pace, and may repeat the stamp of its last change.
    holds = _holds(signals)
    usual = np.maximum(np.where(holds, 0, signals["pace"]), models["period"][owners])
    limit = np.maximum(MISSES * usual, PATIENCE)
    silent = now - heard > _longest_silences(signals, limit)

    # A bad value stands until the next one. Bad stamps must keep coming: a resend soon ends.
    until = np.where(fate <= OUTSIDE_RANGE, now, heard)
    in_vain = (fate != USED) & (until - since > (patience or limit))
    in_vain &= ~(holds & (fate == SAME_STAMP))

    causes = np.select([heard == 0, silent, in_vain], [UNHEARD, SILENT, fate], USED)
    if m is None:
        causes[now == 0] = USED
    return [
        Lapse(
            model=int(owners[s]),
            place=int(signals["place"][s]),
            cause=int(causes[s]),
            since=int(since[s] if causes[s] < SILENT else heard[s]),
            value=float(signals["latest"][s]),
            offset=_offset(models, every, signals[s]) if causes[s] in (BEHIND, AHEAD) else 0,
        )
        for s in np.flatnonzero(causes).tolist()
    ]


def longest_rests(state: State) -> Integers:
    """By model: for how long all its signals may rightly be silent, or 0 if any is regular."""
    signals = np.asarray(state.signals)
    rests = MISSES * np.maximum(signals["heartbeat"], signals["pace"])
    rests = np.select([signals["by_exception"], _holds(signals)], [rests, FOREVER], 0)
    return np.minimum.reduceat(rests, state.models.start)


def _holds(signals: np.ndarray) -> Flags:
    kinds = signals["kind"]
    return np.where(kinds == HELD_IF_SPARSE, signals["sparse"], kinds != MEASURED)


def _longest_silences(signals: np.ndarray, by_pace: Integers) -> Integers:
    """A stated limit goes first. An output that reports by exception owes only its heartbeat."""
    stated = signals["longest_hold"]
    heartbeat = signals["heartbeat"]
    by_heartbeat = np.where(heartbeat > 0, np.maximum(MISSES * heartbeat, by_pace), FOREVER)
    is_paced = ~_holds(signals) & (signals["pace"] > 0)
    return np.select(
        [stated != FOREVER, signals["by_exception"], is_paced],
        [stated, by_heartbeat, by_pace],
        FOREVER,
    )


def _offset(models: np.ndarray, signals: np.ndarray, signal: np.void) -> int:
    """From the signal that was last used or, without one, from this host's clock."""
    model = models[signal["model"]]
    own = signals[model["start"] : model["stop"]]
    sound = own[(own["fate"] == USED) & (own["lag"] != FOREVER)]
    reference = sound["lag"][sound["heard"].argmax()] if len(sound) else 0
    return int(signal["heard"]) - int(signal["latest_stamp"]) - int(reference)
