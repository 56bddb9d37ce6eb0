"""A model with few samples predicts wildly, so at first it counts only as far as it was right."""

from ...core.compiling import Record, subroutine

# A record's fields. `credit` is the regression of the output's changes on the predicted ones.
WARM_UP = {"updates": 0, "credit": 1.0, "agreement": 0.0, "energy": 0.0}
FORGETTING = 0.8


@subroutine
def weigh_change(own: Record, predicted: float, measured: float, term: int) -> None:
    """Sets the `credit` for a predicted change of the output. After `term` updates it is 1."""
    if predicted * predicted > 0:
        own.agreement = FORGETTING * own.agreement + predicted * measured
        own.energy = FORGETTING * own.energy + predicted * predicted
        own.credit = min(max(own.agreement / own.energy, 0.0), 1.0)
    own.updates += 1
    if own.updates == term:
        own.credit = 1.0
