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
JOLT = 10  # Times the bar for a miss. The model takes a while to follow such a load.
HIT = 0.1  # Of a response that stands out from the usual misses.
FORGIVEN = 0.15  # For a span of hits. A wrong model is also right for a while, as it crosses.
LASTING = 2  # Spans, which is about one response.
CONTRADICTED = 0.5  # Spans that were missed. So it takes a run of rows, and no single glitch.
KEPT = 0.6  # Of those, by a review. From their highest, the second review clears them.
SETTLED = 10  # Spans after a gap or a false reading, until the model knows the plant's state.
STILL_OFF = 0.05  # What a measurement counts towards that while the model's level is off.
MEMORY = 100  # Spans, of the usual miss.
OUTLYING = 9.0  # Times the usual square. A larger one counts as that, or a change hides itself.
DRIFT = 0.02  # Of the gain. That is a tenth of the least change that is announced.
SURE = 2.0  # Standard errors. A needless review costs only time.
SHORTEST_SPAN = 8  # Measurements.


def watches(units: int) -> Records:
    return records(
        units,
        span=float(SHORTEST_SPAN),  # Measurements, of about half a response.
        unfollowed=0.0,  # The surprise that a plant of twice the gain would give.
        response=0.0,  # The mean of that over a span,
        miss=0.0,  # and of the real surprises.
        lasting_response=0.0,  # Their means over several spans. What lasts is an error of level.
        lasting_miss=0.0,
        usual_square=0.0,  # Of the miss.
        measurements=0,
        undisturbed=0.0,  # Measurements since the last gap or false reading.
        missed=0.0,  # Spans, up to 1.
        # Since the last review, for a regression of the surprises on `unfollowed`:
        pull=0.0,  # the sum of their products,
        pull_squares=0.0,  # that of those products' squares,
        energy=0.0,  # and that of its own squares.
    )


@inline
def is_contradicted(watch: Record) -> bool:
    """For one watch, or for many."""
    return watch["missed"] > CONTRADICTED


@inline
def disturb(watch: Record) -> None:
    """The model has lost track of the plant for a while, through no fault of its own."""
    watch.undisturbed = 0
    watch.unfollowed = watch.response = watch.lasting_response = 0.0
    watch.miss = watch.lasting_miss = 0.0


@inline
def weigh(watch: Record, load: Record, driven: float, surprise: float) -> None:
    """`driven` is what trusted gains gave this row. `surprise` is NaN if it was not measured."""
    watch.unfollowed += driven
    if math.isnan(surprise):
        return
    product = surprise * watch.unfollowed + 1e-100
    watch.pull += product
    watch.pull_squares += product**2
    watch.energy += watch.unfollowed**2
    share = 1 / watch.span
    watch.response += share * (watch.unfollowed + 1e-100 - watch.response)
    watch.miss += share * (surprise + 1e-100 - watch.miss)
    watch.unfollowed = watch.unfollowed * (1 - load.kalman_gain) + 1e-100  # Subnormals are slow.
    watch.lasting_response += share / LASTING * (watch.response - watch.lasting_response)
    watch.lasting_miss += share / LASTING * (watch.miss - watch.lasting_miss)

    miss = abs(watch.miss - watch.lasting_miss)
    response = abs(watch.response - watch.lasting_response)
    bar = MISSED * math.sqrt(watch.usual_square)
    if watch.undisturbed < SETTLED * watch.span and 0 < bar < abs(watch.lasting_miss):
        watch.undisturbed += STILL_OFF
        return
    watch.undisturbed += 1
    if watch.undisturbed > SETTLED * watch.span:
        if max(bar, LEAST_MISS * response) < miss < MOST_MISS * response:
            watch.missed = min(watch.missed + share, 1.0)
        elif miss > max(JOLT * bar, MOST_MISS * response):
            disturb(watch)
        elif response > bar and miss < HIT * response:
            watch.missed = max(watch.missed - share * FORGIVEN, 0.0)
    _learn_usual_miss(watch, miss)


@inline
def _learn_usual_miss(watch: Record, miss: float) -> None:
    watch.measurements += 1
    square = miss**2
    if watch.measurements > SETTLED * watch.span:
        square = min(square, OUTLYING * watch.usual_square or square)
    memory = min(watch.measurements, MEMORY * watch.span)
    watch.usual_square += (square - watch.usual_square) / memory


def has_drifted(watch: Record) -> bool:
    """Whether the rows since the last review show a gain that differs from the model's."""
    pull = abs(watch["pull"])
    return bool(pull > max(DRIFT * watch["energy"], SURE * math.sqrt(watch["pull_squares"])))


def after_review(watch: Record, finding: Finding, stride: int) -> None:
    """So soon, a review may take a change for a load upset. So unless it has found one, the doubt
    goes only with a response that is as predicted, or with a second review."""
    watch["pull"] = watch["pull_squares"] = watch["energy"] = 0
    watch["missed"] *= 0 if finding.outdated else KEPT
    pairs = zip(finding.channels, finding.verdicts, strict=True)
    scales = [channel.time_scale for channel, verdict in pairs if verdict.gain_trusted]
    rows = stride * min(scales, default=0) / 2
    watch["span"] = max(rows / finding.spacing, SHORTEST_SPAN)
