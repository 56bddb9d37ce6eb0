"""Turns rows into symptoms: running measures of how far they lie from health.

There are two views of a row: its levels, and what the healthy dynamics leave unexplained of it.
Each is whitened, so that a broken relation between signals shows though each looks normal alone.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.compiling import Flags, Floats, Integers, inline, kernel, subroutine
from ..core.vectors import copy, dot, is_finite
from ..online.screening import is_fault_code

DYNAMICS, LEVELS = range(2)
# Two lags of each signal, then smoothed copies, which stand in for dead times and slow lags.
SMOOTHINGS = np.array([1 / 4, 1 / 16, 1 / 64])
HISTORY = 2 + len(SMOOTHINGS)
QUICK, SLOW = 1 / 5, 1 / 25
QUICK_MEAN, SLOW_MEAN, OWN_POWER = range(3)
SYMPTOMS = 2 * 5
LARGEST = 8.0  # Standard deviations. Bounds how long one wild row, or a mended fault, lingers.
SPOILT = 10  # Rows of the lead-in that must pass again for each row in which a signal is lost.
NEVER = 2**62


class Health(NamedTuple):
    """A healthy plant, in standardised signals."""

    centre: Floats
    scale: Floats
    dynamics: Floats  # By signal: the weights of the history, then an offset.
    whitening: Floats  # By view.
    blame: Floats  # By view: from the whitened row to each signal's own part in it.
    lead_in: Integers  # Rows after a gap, until the history can be used.
    patience: Integers  # By signal: the rows for which it may be held. Then it is lost.


class Memory(NamedTuple):
    history: Floats
    averages: Floats  # By view, kind and signal.
    powers: Floats  # By view: quick and slow.
    rows: Integers  # Since the last gap.
    silences: Integers  # By signal: rows since its last value.


def blank_memory(signals: int) -> Memory:
    history = np.full(HISTORY * signals + 1, np.nan)
    averages = np.zeros((2, 3, signals))
    history[-1] = 1
    return Memory(
        history, averages, np.zeros((2, 2)), np.zeros(1, np.int64), np.full(signals, NEVER)
    )


@inline
def _remember(history: Floats, row: Floats, fresh: bool) -> None:
    n = len(row)
    for j in range(n):
        start = fresh or math.isnan(history[j])
        history[n + j], history[j] = row[j] if start else history[j], row[j]
        for k in range(len(SMOOTHINGS)):
            place = (2 + k) * n + j
            history[place] = (
                row[j] if start else history[place] + SMOOTHINGS[k] * (row[j] - history[place])
            )


@kernel
def histories(rows: Floats, restarts: Flags, history: Floats, table: Floats) -> None:
    """Fills each row of `table` with the history before that row."""
    for r in range(len(rows)):
        for j in range(len(history)):
            table[r, j] = math.nan if restarts[r] else history[j]
        _remember(history, rows[r], restarts[r])


@subroutine
def _find_blind_spots(health: Health, memory: Memory, spots: Floats) -> None:
    """An orthonormal basis of what the lost signals can do to the whitened levels."""
    count = 0
    for j in range(len(memory.silences)):
        if memory.silences[j] > health.patience[j]:
            spot = spots[count]
            copy(health.blame[LEVELS, j], spot)
            _overlook(spot, spots, count)
            length = math.sqrt(dot(spot, spot))
            for k in range(len(spot)):
                spot[k] /= length
            count += 1


@subroutine
def _overlook(white: Floats, spots: Floats, count: int) -> None:
    for i in range(count):
        along = dot(white, spots[i])
        for k in range(len(white)):
            white[k] -= along * spots[i, k]


@kernel
def measure(
    health: Health,
    memory: Memory,
    rows: Floats,
    restarts: Flags,
    work: Floats,
    symptoms: Floats,
    parts: Floats,
) -> None:
    """`parts` gets each signal's part in each row's view.

    A missing value holds the one before, as long as it did in health. After that the signal is
    lost: the levels of the others are judged without it, and the dynamics wait for it.
    """
    row, away, white, spots = work[0], work[1], work[2], work[3:]
    n = len(row)
    history = memory.history
    lead_in = health.lead_in[0]
    silences = memory.silences
    for r in range(len(rows)):
        memory.rows[0] = 0 if restarts[r] else memory.rows[0]
        lost = 0
        others_lost = r == 0
        wild = False
        for j in range(n):
            was_lost = silences[j] > health.patience[j]
            silence = 0
            row[j] = (rows[r, j] - health.centre[j]) / health.scale[j]
            if not is_finite(row[j]) or (abs(row[j]) > LARGEST and is_fault_code(rows[r, j])):
                silence = NEVER if restarts[r] else silences[j] + 1
                row[j] = history[j] if silence <= health.patience[j] else 0.0
            silences[j], is_lost = silence, silence > health.patience[j]
            if is_lost and abs(history[j]) <= LARGEST:
                row[j] = history[j]
            lost = lost + is_lost
            others_lost = others_lost or is_lost != was_lost
            wild = wild or abs(row[j]) > LARGEST
        if lost and others_lost:
            _find_blind_spots(health, memory, spots)
        for view in (DYNAMICS, LEVELS):
            for j in range(n):
                if view == LEVELS:
                    away[j] = row[j]
                elif lost or silences[j] or memory.rows[0] < lead_in:
                    away[j] = 0.0
                else:
                    away[j] = row[j] - dot(history, health.dynamics[j])
            for j in range(n):
                white[j] = dot(away, health.whitening[view, j])
            _overlook(white, spots, lost if view == LEVELS else 0)
            power = dot(white, white)
            shrink = min(
                math.sqrt((n + LARGEST**2 + LARGEST * math.sqrt(n)) / (power + 1e-300)), 1.0
            )
            averages = memory.averages[view]
            powers = memory.powers[view]
            most = 0.0
            for j in range(n):
                own = shrink * dot(white, health.blame[view, j])
                averages[QUICK_MEAN, j] += QUICK * (shrink * white[j] - averages[QUICK_MEAN, j])
                averages[SLOW_MEAN, j] += SLOW * (shrink * white[j] - averages[SLOW_MEAN, j])
                averages[OWN_POWER, j] += SLOW * (own**2 - averages[OWN_POWER, j])
                parts[r, view, j], most = averages[OWN_POWER, j], max(most, averages[OWN_POWER, j])
            powers[0] += QUICK * (shrink**2 * power - powers[0])
            powers[1] += SLOW * (shrink**2 * power - powers[1])
            found = symptoms[r, view]
            found[0] = dot(averages[QUICK_MEAN], averages[QUICK_MEAN])
            found[1] = dot(averages[SLOW_MEAN], averages[SLOW_MEAN])
            found[2], found[3], found[4] = powers[0], powers[1], most
        _remember(history, row, memory.rows[0] == 0)
        if wild and lead_in > 2:  # The smoothed copies would keep its trace for hundreds of rows.
            memory.rows[0] = 0
        elif lost:
            memory.rows[0] = max(min(memory.rows[0], lead_in) - SPOILT, 0)
        else:
            memory.rows[0] += 1


def symptoms_of(
    health: Health, memory: Memory, rows: Floats, restarts: Flags
) -> tuple[Floats, Floats]:
    """By row and view: the symptoms, and each signal's part."""
    count, signals = rows.shape
    symptoms = np.empty((count, 2, SYMPTOMS // 2))
    parts = np.empty((count, 2, signals))
    measure(health, memory, rows, restarts, np.empty((3 + signals, signals)), symptoms, parts)
    return symptoms, parts


@kernel
def smooth_rows(rows: Floats, restarts: Flags, averages: Floats) -> None:
    """Replaces each row by the quick running averages, which hold through missing values."""
    for r in range(len(rows)):
        for j in range(len(averages)):
            value = rows[r, j]
            if is_finite(value) and not is_fault_code(value):
                fresh = restarts[r] or math.isnan(averages[j])
                averages[j] = value if fresh else averages[j] + QUICK * (value - averages[j])
            rows[r, j] = averages[j]
