"""A model with few samples predicts wildly, so at first it is heeded as far as it was right."""

from ...core.compiling import Record, subroutine

APPRENTICE = {"lessons": 0, "credit": 1.0, "agreement": 0.0, "claimed": 0.0}  # A record's fields.


@subroutine
def review_claim(own: Record, claim: float, change: float, term: int) -> None:
    """Sets the `credit` for a claimed change of the output. After `term` lessons it is 1."""
    if claim * claim > 0:
        own.agreement = 0.8 * own.agreement + claim * change
        own.claimed = 0.8 * own.claimed + claim * claim
        own.credit = min(max(own.agreement / own.claimed, 0.0), 1.0)
    own.lessons += 1
    if own.lessons == term:
        own.credit = 1.0
