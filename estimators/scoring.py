"""Prediction intervals and running scores, from the errors alone."""

import math

from .compiled import Record, Records, inline, records

MISS_RATE = 0.05
NOISE_MEMORY = 40
SCORE_MEMORY = 1000
FEWEST_ERRORS = 8


def scores(units: int) -> Records:
    # 2.46 mean absolute errors hold 95 % of a normal distribution.
    return records(units, errors=0, noise=0.0, factor=2.46, squared=0.0, squared_holding=0.0)


@inline
def half_width(score: Record, rows_blind: int) -> float:
    """Half the interval of a prediction made `rows_blind` rows after the last measurement."""
    width = score.factor * score.noise
    if score.errors < NOISE_MEMORY:  # Like Student's t, wider while the noise is little known.
        width *= 1 + 2 / max(score.errors, 1) - 2 / NOISE_MEMORY
    return width * math.sqrt(1 + rows_blind) if rows_blind else width


@inline
def record_error(score: Record, error: float, holding_error: float, rows_blind: int) -> None:
    """The noise level follows quickly; the factor settles where 5 % of errors fall outside."""
    size = abs(error)
    if score.errors >= FEWEST_ERRORS:
        missed = size > half_width(score, rows_blind)
        score.factor = min(max(score.factor * (1 + 0.04 * (missed - MISS_RATE)), 1.0), 12.0)
    score.errors += 1
    share = 1 / min(score.errors, SCORE_MEMORY)
    size = size / math.sqrt(1 + rows_blind) if rows_blind else size
    score.noise += max(share, 1 / NOISE_MEMORY) * (size - score.noise)
    score.squared += share * (error**2 - score.squared)
    score.squared_holding += share * (holding_error**2 - score.squared_holding)
