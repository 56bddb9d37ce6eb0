"""Follows a signal that has leapt far out of its range, until it shows whether that was real.

An input may have moved, or its sensor may be sending a code of its own. The output is the witness.
Or the readings before the leap were the wrong ones, and then the model must start over.
"""

from ..core.compiling import Record, inline, subroutine

FAR = 3.0  # Times the range so far.
ACQUAINTED = 16  # Readings. The range of fewer is often so narrow that an ordinary move is far.
TRIAL = 30  # Rows for which an input that has leapt is not learnt from, unless the output answers.
# A leap of this many times all later moves leaves them under 7 of the record's 24 bits.
ABSURD = 1e5
ROUNDING = 1e-12  # Of a reading. A smaller change comes from arithmetic, and is no move.
SETTLED = 8  # Rows after a leap. In fewer, noise can be that small by chance.
LASTING = 1000  # The same where a model would be lost, which a spell of garbage must not cause.
YOUNG = 500  # Rows. A leap within these may show that the first readings were wrong.

# A gate's fields.
LEAP_FIELDS = {
    "leap": 0.0,  # Its size, or 0 once it needs no more watching.
    "leap_age": 0,  # Rows.
    "landed": 0.0,  # The reading that it led to,
    "strayed": 0.0,  # how far the signal has been from that since,
    "stood": 0,  # and for how many rows it stayed exactly there.
    "latest": 0.0,  # The newest reading. Its distance from an absurd origin has no digits left.
    "lowest_before": 0.0,
    "highest_before": 0.0,
    "on_trial": False,
    "away": False,  # It is on trial, and still far from where it was.
    "output_then": 0.0,
    "output_range": 0.0,
}


@subroutine
def note_leap(gate: Record, reading: float, is_input: bool) -> None:
    """For a believed reading, before it widens the range."""
    value = reading - gate.origin
    if not _is_far(value, gate.lowest, gate.highest):
        return
    gate.leap = abs(value - gate.value)
    gate.landed = gate.latest = reading
    gate.leap_age = gate.stood = 0
    gate.strayed = 0.0
    if not gate.on_trial:
        gate.lowest_before, gate.highest_before = gate.lowest, gate.highest
        has_measure = gate.readings >= ACQUAINTED and gate.highest > gate.lowest
        gate.on_trial = is_input and has_measure


@subroutine
def follow_leap(gate: Record, reading: float, output: Record) -> bool:
    """Once a row while `gate.leap` is set. Returns whether the signal has just come back."""
    if gate.leap_age == 0:
        gate.output_then = output.value
        gate.output_range = output.highest - output.lowest
    gate.leap_age += 1
    if gate.missed == 0:
        gate.latest = reading
    distance = abs(gate.latest - gate.landed)
    if distance > ROUNDING * abs(gate.latest):
        gate.strayed = max(gate.strayed, distance)
    if not gate.strayed:
        gate.stood += 1
    returned = gate.on_trial and _try_input(gate, output)
    if not gate.on_trial and ABSURD * gate.strayed > gate.leap:
        gate.leap = 0.0
    return returned


@inline
def _try_input(gate: Record, output: Record) -> bool:
    was_away = gate.away
    gate.away = _is_far(gate.value, gate.lowest_before, gate.highest_before)
    returned = was_away and not gate.away
    answered = not output.exile and abs(output.value - gate.output_then) > gate.output_range
    if answered or gate.leap_age > TRIAL:
        if not answered and not gate.away:  # The same code must stand out the next time too.
            gate.lowest = min(gate.lowest_before, gate.value)
            gate.highest = max(gate.highest_before, gate.value)
            gate.reach = gate.highest - gate.lowest
        gate.on_trial = gate.away = False
    return returned


@inline
def is_absurd(gate: Record) -> bool:
    """The signal lives on a scale that its readings before the leap had nothing to do with."""
    has_history = gate.readings > YOUNG and gate.highest_before > gate.lowest_before
    return (
        gate.leap_age >= (LASTING if has_history else SETTLED)
        and 0 < ABSURD * gate.strayed <= gate.leap
    )


@inline
def _is_far(value: float, lowest: float, highest: float) -> bool:
    return max(value - highest, lowest - value) > FAR * (highest - lowest)
