"""Notices between reviews that the output no longer answers the inputs as the model says.

Two cumulative sums weigh the model against a weaker plant and a stronger one (Page's test).
"""

import math

from ..core.compiling import Record, Records, inline, records

WEAKER, STRONGER = -0.4, 0.6  # Shares of the response. A review finds smaller changes in time.
CONTRADICTED = 20.0  # Log likelihood ratio. With white errors, chance would take years of rows.
MOST_IN_A_ROW = 2.0  # So that it takes a run of rows, and no single glitch.
MOST_BACK = 0.25  # Once contradicted. A wrong model is also right for a while, as it crosses.
SETTLED = 100  # Measurements since a gap, after which the model knows the plant's state again.
KEPT = 0.6  # Of the sums, by a review. From their highest, the second clears them.
MEMORY = 500  # Measurements, of the usual size of a surprise.
OUTLYING = (
    9.0  # Times the usual square. A larger one counts as that, or a change would hide itself.
)


def watches(units: int) -> Records:
    return records(
        units,
        response=0.0,  # The surprise that a plant of twice the gain would give.
        variance=0.0,  # Of the surprises.
        measurements=0,
        weaker=0.0,
        stronger=0.0,
        contradicted=False,
    )


@inline
def weigh(watch: Record, load: Record, driven: float, surprise: float) -> None:
    """`driven` is what trusted gains gave this row. `surprise` is NaN if it was not measured."""
    watch.response += driven
    if math.isnan(surprise):
        return
    response = watch.response
    watch.response = response * (1 - load.kalman_gain) if abs(response) > 1e-100 else 0.0
    if watch.variance > 0 and load.measurements >= SETTLED:
        pull, energy = response * surprise / watch.variance, response**2 / watch.variance
        watch.weaker = _summed(watch.weaker, WEAKER, pull, energy)
        watch.stronger = _summed(watch.stronger, STRONGER, pull, energy)
        watch.contradicted = max(watch.weaker, watch.stronger) > CONTRADICTED
    watch.measurements += 1
    square = surprise**2
    if watch.measurements > MEMORY:
        square = min(square, OUTLYING * watch.variance or square)
    watch.variance += (square - watch.variance) / min(watch.measurements, MEMORY)


@inline
def _summed(total: float, share: float, pull: float, energy: float) -> float:
    evidence = share * pull - share**2 / 2 * energy
    total += min(max(evidence, -MOST_BACK if total > CONTRADICTED else -math.inf), MOST_IN_A_ROW)
    return min(max(total, 0.0), 2 * CONTRADICTED)


def after_review(watch: Record, has_changed: bool) -> None:
    """So soon, a review may take a change for a load upset. So unless it has found one, the doubt
    goes only with a response that is as predicted, or with a second review."""
    for name in ("weaker", "stronger"):
        watch[name] = 0 if has_changed else KEPT * watch[name]
    watch["contradicted"] = max(watch["weaker"], watch["stronger"]) > CONTRADICTED
