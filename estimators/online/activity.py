"""Notices when the plant has come to rest, so that idle days do not wear a model away."""

from ..core.compiling import Record, Records, inline, records

PATIENCE = 100  # Rows.
MOVE = 0.03  # Of an input's larger moves. Less is taken for noise,
JITTERS = 8  # unless it is this many times the usual change in a row.
NEW_GROUND = 0.001  # Of the response so far.


def activities(units: int) -> Records:
    return records(units, driven=False, still=0, lowest=0.0, highest=0.0)


@inline
def has_moved(gate: Record) -> bool:
    """One shutdown or glitch must not make all later moves look small, so `sway` grows slowly."""
    distance = abs(gate.value - gate.anchor)
    if distance <= min(MOVE * gate.sway, JITTERS * gate.jitter + 1e-4 * gate.sway):
        return False
    gate.anchor = gate.value
    gate.sway = max(0.999 * gate.sway, min(distance, 2 * gate.sway or distance))
    return True


@inline
def is_idle(activity: Record, input_moved: bool, output: float) -> bool:
    """A response lasts as long as the output reaches new ground. Only an input starts one."""
    if input_moved:
        activity.driven, activity.still = True, 0
        activity.lowest = activity.highest = output
    elif activity.still < PATIENCE:
        margin = NEW_GROUND * (activity.highest - activity.lowest)
        activity.still += 1
        if not activity.lowest - margin <= output <= activity.highest + margin:
            activity.lowest = min(activity.lowest, output)
            activity.highest = max(activity.highest, output)
            activity.still = 0
    return activity.driven and activity.still >= PATIENCE
