"""Files a laboratory's result under the row in which its sample was taken."""

import math
from typing import NamedTuple

from ..core.compiling import kernel
from ..identification.record import insert_late, remove_near
from ..online.scoring import record_error
from ..online.screening import FRESH, screen
from ..online.stream import Track
from .state import State


class Filed(NamedTuple):
    sample: int  # Or -1, if the result is not believed or its row is gone.
    is_new: bool  # It corrects no earlier one.
    change: float  # From the result that came before it.
    rows_blind: int  # Before it came.


@kernel
def file_result(track: Track, state: State, unit: int, tick: int, reading: float) -> Filed:
    gate, row, status = track.gates[unit, 0], track.row[unit], state.status[unit]
    last, missed = gate.value, gate.missed
    verdict = screen(gate, reading, False)
    if verdict > FRESH:
        return Filed(-1, False, 0.0, 0)
    value = gate.value
    gate.doubted = math.nan
    # A result that is newer than all others corrects none, however close it follows the last.
    is_new = tick > row.seen_at or not remove_near(state.store, unit, tick)
    if tick < row.seen_at:
        gate.value, gate.missed = last, missed
    else:
        row.seen_at, gate.missed = tick, row.tick - tick
    sample = insert_late(state.store, unit, tick, value)
    status.lowest, status.highest = gate.lowest, gate.highest
    status.has_news = True
    return Filed(sample, is_new, value - last, missed)


@kernel
def score_result(track: Track, unit: int, filed: Filed, surprise: float) -> None:
    record_error(track.score[unit], surprise, filed.change, filed.rows_blind)
