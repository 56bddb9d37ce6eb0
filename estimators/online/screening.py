"""Decides whether to believe a reading, before any estimator sees it.

A jump far beyond any so far is doubted for one row. If the next reading stays there, both were
real. Values are kept as distances from the signal's first reading, so an offset costs no digits.
"""

import math

import numpy as np

from ..core.compiling import Flags, Floats, Record, Records, inline, kernel, records, subroutine
from .leaps import LEAP_FIELDS, note_leap

BELIEVED, CONFIRMED, FRESH, ABSENT, FAULT_CODE, DOUBTED = range(6)

FAR = 3.0  # Times the largest jump so far.
FAR_AT_FIRST = 100.0  # Added to FAR and divided by the count: a few readings say little.
FADE = 0.9999  # An output's largest jump is forgotten over about 10,000 moves.
HUGE = 1e30
LONG_ABSENCE = 10_000
RARE = 3  # Rows without a reading.
LEAP = 10.0  # Times the largest jump so far, and beyond the range so far.
EXILE = 30  # Readings for which an output that has leapt is not learnt from, unless it returns.
# The ends of an integer's range. A switch or a saturated signal really has these values.
FULL_SCALES = (32767.0, -32767.0, -32768.0, 65535.0)
# What devices and historians write for "no value".
FAULT_CODES = (
    -999.0, -999.25, -999.9, 9999.0, -9999.0, 99999.0, -99999.0, 999999.0, -999999.0,
    *FULL_SCALES, 3276.7, -3276.8, 6553.5,
    2147483647.0, -2147483648.0, 4294967295.0,
)  # fmt: skip


def gates(units: int, signals: int) -> Records:
    return records(
        (units, signals),
        readings=0,
        missed=0,
        origin=0.0,
        value=0.0,
        lowest=0.0,
        highest=0.0,
        reach=0.0,
        anchor=0.0,
        sway=0.0,
        jitter=0.0,
        repeats=0,
        usual_repeats=0.0,
        lively=False,
        exile=0,
        doubted=math.nan,
        odd_jump=0.0,
        odd_count=0,
        last_code=0.0,
        **LEAP_FIELDS,
    )


SMALLEST_CODE = min(map(abs, FAULT_CODES))


@inline
def screen(gate: Record, reading: float, is_input: bool) -> int:
    """Leaves the last believed value in `gate.value`. After CONFIRMED, use `take_doubted`.

    FRESH is a believed reading with no history to it.
    """
    value = reading - gate.origin
    usual = abs(value - gate.value) <= FAR * gate.reach and math.isnan(gate.doubted)
    verdict = BELIEVED
    if not (usual and gate.readings):
        verdict = _examine(gate, reading, is_input)
        if verdict < FRESH:
            note_leap(gate, reading, is_input)
    if verdict > FRESH:
        gate.missed += 1
        return verdict
    value = reading - gate.origin
    jump = abs(value - gate.value)
    gate.jitter += (jump - gate.jitter) / 16 if jump or gate.jitter > 1e-100 else 0.0
    if not is_input:
        _watch_output(gate, value, jump, verdict)
    if not gate.exile:
        gate.lowest = min(gate.lowest, value)
        gate.highest = max(gate.highest, value)
    if is_input:  # An input may step across its whole range at any time.
        gate.reach = gate.highest - gate.lowest
    gate.value = value
    gate.missed = 0
    gate.readings += 1
    return verdict


@inline
def _watch_output(gate: Record, value: float, jump: float, verdict: int) -> None:
    """A sensor that drops out leaps far away and back. One that freezes stops dead."""
    if jump == 0:
        gate.repeats += 1
        return
    usual = gate.usual_repeats
    gate.usual_repeats = max(min(gate.repeats, 2 * usual + 3), 0.998 * usual)
    gate.repeats = 0
    gate.lively = jump > 1e-3 * gate.reach and gate.readings > 50
    span = gate.highest - gate.lowest
    outside = max(value - gate.highest, gate.lowest - value)
    is_sudden = verdict == CONFIRMED and gate.lively and gate.missed < RARE
    if is_sudden and outside > max(LEAP * gate.reach, span) > 0:
        gate.exile = EXILE
    elif gate.exile:
        gate.exile = gate.exile - 1 if outside > span else 0
    else:
        gate.reach = max(jump, FADE * gate.reach)


@inline
def believe_leap(gate: Record, start: float) -> None:
    """Ends an output's exile, if that has just begun."""
    if gate.exile == EXILE:
        gate.exile = 0
        gate.reach = abs(gate.value - start)


@inline
def discount_repeats(gate: Record, results: int) -> None:
    """The output has proved to hold only so many results, so little is known of its moves."""
    gate.readings = min(gate.readings, results)
    gate.exile = 0


@subroutine
def expect_jump(gate: Record, reading: float) -> None:
    """A test signal, and the answer to it, look like spikes."""
    if math.isfinite(reading) and not is_fault_code(reading) and gate.readings:
        gate.reach = max(gate.reach, abs(reading - gate.origin - gate.value))
        gate.repeats = 0


@inline
def is_frozen(gate: Record) -> bool:
    return gate.lively and gate.repeats > 8 + 4 * gate.usual_repeats


@inline
def take_doubted(gate: Record) -> float:
    value, gate.doubted = gate.doubted, math.nan
    return value


@subroutine
def is_fault_code(reading: float) -> bool:
    if abs(reading) < SMALLEST_CODE:  # As most are, and the search is slow.
        return False
    return abs(reading) >= HUGE or reading in FAULT_CODES


def fault_codes(values: Floats) -> Flags:
    """`is_fault_code` for a whole array. An infinity is one, and NaN is not."""
    return (np.abs(values) >= HUGE) | np.isin(values, FAULT_CODES)


def refused_codes(gate: np.ndarray, values: Floats) -> Flags:
    """The values that are fault codes for their signal. `gate` has one for each of their columns.

    A code within the range that screening has believed is a reading, unless it is being refused.
    """
    distances = values - gate["origin"]
    in_range = (
        (gate["readings"] > 0) & (gate["lowest"] <= distances) & (distances <= gate["highest"])
    )
    being_refused = (gate["missed"] > 0) & (values == gate["last_code"]) & np.isnan(gate["doubted"])
    is_last_believed = (gate["readings"] > 0) & (distances == gate["value"])
    return fault_codes(values) & ~is_last_believed & (being_refused | ~in_range)


def ends_in_fault_code(readings: Floats, is_input: bool) -> bool:
    """The same verdict on a signal's last reading, where no estimator has seen the signal."""
    gate = gates(1, 1)[0]
    _screen_all(gate, readings, is_input)
    return bool(refused_codes(np.asarray(gate), readings[-1:])[0])


@kernel
def _screen_all(gate: Records, readings: Floats, is_input: bool) -> None:
    for reading in readings:
        if screen(gate[0], reading, is_input) == CONFIRMED:
            take_doubted(gate[0])


@inline
def _switches_full_scale(gate: Record, reading: float) -> bool:
    """The input has shown no finer scale: it has only stood at zero, or at a count of this size."""
    if reading not in FULL_SCALES:
        return False
    if gate.readings == 0:
        return gate.last_code in FULL_SCALES and gate.last_code * reading < 0
    return gate.reach == 0 and (gate.origin == 0 or 10 * abs(gate.origin) > abs(reading))


@subroutine
def _examine(gate: Record, reading: float, is_input: bool) -> int:
    if not math.isfinite(reading):
        return ABSENT
    value = reading - gate.origin
    jump = abs(value - gate.value)
    if is_fault_code(reading) and (gate.readings == 0 or jump > FAR * gate.reach):
        is_real = is_input and _switches_full_scale(gate, reading)
        gate.last_code = reading
        if not is_real:
            return FAULT_CODE
    if gate.readings == 0:
        gate.origin = reading
        return FRESH
    if gate.readings == 1 and not is_input and abs(value - gate.doubted) < jump / 20:
        gate.origin, gate.doubted = reading, math.nan  # It was the first reading that was wrong.
        return FRESH
    if abs(value - gate.doubted) < jump < 10 * abs(gate.doubted - gate.value):
        return CONFIRMED
    gate.doubted = math.nan
    if not is_input and gate.reach == 0 and RARE <= gate.missed < LONG_ABSENCE:
        return BELIEVED  # Nothing yet says how far rare results move, and each is precious.
    if jump <= (FAR + FAR_AT_FIRST / gate.readings) * gate.reach * math.sqrt(1 + gate.missed):
        return BELIEVED
    # One-row pulses are how a dosing pump works, and how a still, quantised sensor flickers.
    gate.odd_count = gate.odd_count + 1 if gate.odd_jump / 2 < jump < 2 * gate.odd_jump else 1
    gate.odd_jump = jump
    if gate.odd_count >= (2 if gate.reach == 0 else 3) and (is_input or gate.reach == 0):
        return BELIEVED
    gate.doubted = value
    return DOUBTED
