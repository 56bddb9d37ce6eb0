"""Notices between reviews that the output no longer answers the inputs as the model says.

The surprises are averaged over a response, and judged by how large that mean usually is. So loads
that the model foresees badly raise the bar, and set off nothing.
"""

import math

from ..core.compiling import Record, Records, inline, records
from ..identification.review import Finding

MISSED = 5.0  # Times the usual miss.
# Shares of the predicted response. A review finds a smaller miss in time. A larger one is a load.
LEAST_MISS, MOST_MISS = 0.25, 2.0
HIT = 0.1  # Of a response that is large enough to have been missed.
CONTRADICTED = 0.5  # Spans that were missed. So it takes a run of rows, and no single glitch.
KEPT = 0.6  # Of those, by a review. From their highest, the second review clears them.
SETTLED = 10  # Spans since a gap, after which the model knows the plant's state again.
MEMORY = 100  # Spans, of the usual miss.
OUTLYING = 9.0  # Times the usual square. A larger one counts as that, or a change hides itself.
SHORTEST_SPAN = 8  # Measurements.


def watches(units: int) -> Records:
    return records(
        units,
        span=float(SHORTEST_SPAN),  # Measurements, of about half a response.
        unfollowed=0.0,  # The surprise that a plant of twice the gain would give.
        response=0.0,  # The mean of that over a span,
        miss=0.0,  # and of the real surprises.
        usual_square=0.0,  # Of the miss.
        measurements=0,
        missed=0.0,  # Spans, up to 1.
    )


@inline
def is_contradicted(watch: Record) -> bool:
    """For one watch, or for many."""
    return watch["missed"] > CONTRADICTED


@inline
def weigh(watch: Record, load: Record, driven: float, surprise: float) -> None:
    """`driven` is what trusted gains gave this row. `surprise` is NaN if it was not measured."""
    watch.unfollowed += driven
    if math.isnan(surprise):
        return
    share = 1 / watch.span
    watch.response += share * (watch.unfollowed + 1e-100 - watch.response)
    watch.miss += share * (surprise + 1e-100 - watch.miss)
    watch.unfollowed = watch.unfollowed * (1 - load.kalman_gain) + 1e-100  # Subnormals are slow.

    miss, response = abs(watch.miss), abs(watch.response)
    bar = MISSED * math.sqrt(watch.usual_square)
    if load.measurements > SETTLED * watch.span:
        if max(bar, LEAST_MISS * response) < miss < MOST_MISS * response:
            watch.missed = min(watch.missed + share, 1.0)
        elif LEAST_MISS * response > bar and miss < HIT * response:
            watch.missed = max(watch.missed - share / 2, 0.0)

    watch.measurements += 1
    square = miss**2
    if watch.measurements > SETTLED * watch.span:
        square = min(square, OUTLYING * watch.usual_square or square)
    watch.usual_square += (square - watch.usual_square) / min(watch.measurements, MEMORY / share)


def after_review(watch: Record, finding: Finding, stride: int) -> None:
    """So soon, a review may take a change for a load upset. So unless it has found one, the doubt
    goes only with a response that is as predicted, or with a second review."""
    watch["missed"] *= 0 if finding.outdated else KEPT
    pairs = zip(finding.channels, finding.verdicts, strict=True)
    scales = [channel.time_scale for channel, verdict in pairs if verdict.gain_trusted]
    rows = stride * min(scales, default=0) / 2
    watch["span"] = max(rows / finding.spacing, SHORTEST_SPAN)
