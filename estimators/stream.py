"""The path of one row through any estimator: screen, score, learn, predict."""

import math
from typing import Any, NamedTuple

import numpy as np

from . import skips
from .activity import activities, has_moved, is_idle
from .compiled import Floats, Integers, Record, Records, inline, records, subroutine
from .interface import Shape, absorb, expect
from .scoring import FEWEST_ERRORS, half_width, record_error, scores
from .screening import ABSENT, CONFIRMED, FAULT_CODE, LONG_ABSENCE, gates, screen, take_doubted
from .vectors import copy_past, fill, push

PREDICTED, LOW, HIGH, NEXT = range(4)
LARGEST_CHANGE = 5.0  # Times the output's largest jump so far.


class Track(NamedTuple):
    """What every estimator keeps about a unit's signals."""

    past: Floats
    gates: Records
    activity: Records
    score: Records
    row: Records
    skipped: Integers
    scratch_past: Floats


def allocate_track(units: int, shape: Shape, depth: int) -> Track:
    signals = 1 + shape.inputs
    return Track(
        past=np.zeros((units, signals, depth)),
        gates=gates(units, signals),
        activity=activities(units),
        score=scores(units),
        row=records(
            units,
            number=0,
            output=0.0,  # Measured where believed, else predicted.
            skip=0,
            sound_rows=0,  # How many of the rows before it were believed throughout.
            restarted=False,
            expected=math.nan,
        ),
        skipped=np.zeros((units, 1 + len(skips.REASONS)), np.int64),
        scratch_past=np.zeros((signals, depth)),
    )


@inline
def step(
    track: Track,
    model: Any,
    shape: Shape,
    unit: int,
    values: Floats,
    output: int,
    restart: bool,
    result: Floats,
) -> None:
    """`values` holds the inputs, the outputs, and optionally whether the unit is enabled."""
    past, gate, row, score = track.past[unit], track.gates[unit], track.row[unit], track.score[unit]
    row.restarted = restart or gate[0].readings == 0
    if row.restarted:
        _lose_history(row, gate)
    last, blind = gate[0].value, min(gate[0].missed, 1000)

    skip, moved = skips.LEARNT, False
    for i in range(1, len(gate)):
        verdict = _admit(gate[i], past[i], row, values[i - 1], True)
        skip = _skip_for(verdict, skips.MISSING_INPUT) or skip
        moved |= has_moved(gate[i])
        if shape.feedthrough:
            push(past[i], gate[i].value)
    if shape.feedthrough and not row.restarted:
        row.expected = _bounded(expect(model, unit, past), past, gate[0])
    predicted, width = row.expected, half_width(score, blind)
    origin = gate[0].origin if score.errors >= FEWEST_ERRORS else math.nan
    result[PREDICTED] = origin + predicted
    result[LOW], result[HIGH] = result[PREDICTED] - width, result[PREDICTED] + width

    enabled = len(values) == shape.inputs + shape.outputs or values[-1] > 0
    verdict = _admit(gate[0], past[0], row, values[shape.inputs + output], False)
    measured = verdict <= CONFIRMED
    skip = (_skip_for(verdict, skips.MISSING_OUTPUT) or skip) if enabled else skips.DISABLED
    row.output = gate[0].value if measured or row.restarted else predicted
    if measured and enabled and not row.restarted:
        record_error(score, row.output - predicted, row.output - last, blind)

    idle = is_idle(track.activity[unit], moved, gate[0].value)
    row.skip = skip or (skips.IDLE if idle else skips.LEARNT)
    absorb(model, unit, past, row)
    track.skipped[unit, row.skip] += 1
    row.number += 1
    row.sound_rows = 0 if skip else row.sound_rows + 1

    push(past[0], row.output)
    if shape.feedthrough:
        copy_past(past, track.scratch_past)
        past = track.scratch_past
    for i in range(1, len(gate)):
        push(past[i], gate[i].value)
    row.expected = _bounded(expect(model, unit, past), past, gate[0])
    result[NEXT] = gate[0].origin + row.expected if score.errors >= FEWEST_ERRORS else math.nan


@inline
def _admit(gate: Record, lags: Floats, row: Record, reading: float, is_input: bool) -> int:
    verdict = screen(gate, reading, is_input)
    if verdict == CONFIRMED:
        lags[0] = take_doubted(gate)
    if row.restarted:
        fill(lags, gate.value)
    return verdict


@inline
def _skip_for(verdict: int, if_absent: int) -> int:
    if verdict <= CONFIRMED:
        return skips.LEARNT
    if verdict == ABSENT:
        return if_absent
    return skips.SENTINEL if verdict == FAULT_CODE else skips.SPIKE


@inline
def _bounded(expected: float, past: Floats, gate: Record) -> float:
    """With no estimate the last value holds, and no estimate may leap beyond all experience."""
    change, limit = expected - past[0, 0], LARGEST_CHANGE * gate.reach
    return past[0, 0] if math.isnan(change) else past[0, 0] + min(max(change, -limit), limit)


@subroutine
def _lose_history(row: Record, gate: Records) -> None:
    row.expected, row.sound_rows = math.nan, 0
    for signal in range(len(gate)):
        gate[signal].missed, gate[signal].doubted = LONG_ABSENCE, math.nan
