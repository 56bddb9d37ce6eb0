"""Takes a unit's first readings back, once they have proved wrong.

They are the origin of its signals and the scale of its priors, so no estimator outgrows them.
"""

import numpy as np

from ..core.summaries import places_of
from ..identification import record
from ..identification.false_readings import sound_from
from ..identification.record import INPUTS, OUTPUT, SETPOINT, Store
from .leaps import YOUNG, is_absurd
from .stream import NEVER, Track

LAST_AUDIT = 4 * YOUNG  # Rows. By then, the rows after any early leap outnumber those before.


def audit(track: Track, store: Store, unit: int, feedthrough: bool) -> bool:
    """Returns whether the start was false. Then the track and the record are rid of it."""
    row = np.asarray(track.row)[unit]
    gates = np.asarray(track.gates)[unit]
    kept = record.excerpt(store, unit)
    absurd = [
        signal for signal in places_of(gates["leap"] > 0).tolist() if is_absurd(gates[signal])
    ]
    later = 2 * row["number"]
    row["audit"] = later if later < LAST_AUDIT else NEVER
    if absurd:
        known = min(_rows_known(gates[signal]) for signal in absurd)
        record.drop(store, unit, 0, max(len(kept.ticks) - known // kept.stride, 0))
    elif first := sound_from(kept):
        record.drop(store, unit, 0, first)
    else:
        return False
    for signal in range(len(gates)):
        is_recorded_at_once = signal == 0 or feedthrough
        _move_origin(track, store, unit, signal, signal in absurd, is_recorded_at_once)
    row["origin"] = gates[0].origin
    row["output"] = row["expected"] = gates[0].value
    row["sound_rows"] = 0
    if any(signal > 0 for signal in absurd):  # Its first true move is as new as a leap.
        row["input_leapt"] = row["number"] - 1
    return True


def _rows_known(gate: np.record) -> int:
    """The record lost the signal's digits, but it is known for as long as it stood still."""
    has_just_moved = gate.stood == gate.leap_age - 1
    return gate.stood if has_just_moved else 0


def _move_origin(
    track: Track, store: Store, unit: int, signal: int, absurd: bool, is_recorded_at_once: bool
) -> None:
    """To the signal's present level. Its range becomes that of the samples that are left."""
    gate = np.asarray(track.gates)[unit, signal]
    samples = record.excerpt(store, unit).samples
    column = INPUTS + signal - 1 if signal else OUTPUT
    origin = gate["landed"] if absurd else gate["origin"] + gate["value"]
    shift = origin - gate["origin"]
    if absurd:
        gate["value"] = gate["latest"] - origin
        samples[column] *= 0  # What was not measured stays NaN.
        if is_recorded_at_once:
            samples[column, -1:] = gate["value"]
    else:
        gate["value"] = 0
        samples[column] -= shift
    if signal == 0:
        samples[SETPOINT] -= shift
    store.status.rows[unit] = 0
    levels = np.r_[samples[column], 0, gate["value"]]
    gate["origin"] = origin
    gate["lowest"], gate["highest"] = np.nanmin(levels), np.nanmax(levels)
    gate["reach"] = gate["highest"] - gate["lowest"]
    gate["doubted"] = np.nan
    for name in ("anchor", "sway", "jitter", "exile", "leap", "strayed", "on_trial", "away"):
        gate[name] = 0
    track.past[unit, signal] = gate["value"]
