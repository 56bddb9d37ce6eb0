"""Notices when the plant has come to rest, so that idle days do not wear a model away."""

from .compiled import Record, Records, inline, records

PATIENCE = 100  # Rows.
MOVE = 0.03  # Of an input's range. Less is taken for noise.


def activities(units: int) -> Records:
    return records(units, driven=False, still=0, lowest=0.0, highest=0.0)


@inline
def has_moved(gate: Record) -> bool:
    if abs(gate.value - gate.anchor) <= MOVE * gate.reach:
        return False
    gate.anchor = gate.value
    return True


@inline
def is_idle(activity: Record, input_moved: bool, output: float) -> bool:
    """A response lasts as long as the output reaches new ground. Only an input starts one."""
    if input_moved:
        activity.driven, activity.still = True, 0
        activity.lowest = activity.highest = output
    elif activity.still < PATIENCE:
        activity.still = activity.still + 1 if activity.lowest <= output <= activity.highest else 0
        activity.lowest = min(activity.lowest, output)
        activity.highest = max(activity.highest, output)
    return activity.driven and activity.still >= PATIENCE
