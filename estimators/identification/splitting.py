"""Checks a suspected change of the plant, by fitting the record before it and after it apart."""

from typing import NamedTuple

from . import changes
from .analysis import Analysis
from .doubts import MISLEADING
from .figures import Figures, differ, figures
from .fitting import Fit, fit
from .innovations import Data
from .trust import Verdict

# The scan has shown a change to be clear. These check that it is large.
CHANGE_SHARE = 0.15
CHANGE_ERRORS = 2.0
BRIEF = 250  # Samples. What a plant did for less was its start, and no model to change from.


class Split(NamedTuple):
    sample: int
    before: dict[int, Figures]
    after: Fit


def split_at(data: Data, model: Fit, place: int) -> Split | None:
    """Fits each side of `place` alone, to see whether they really differ."""
    parts = changes.part(data, 0, place), changes.part(data, place, len(data.output))
    earlier, later = (Analysis(part, fit(part, model)) for part in parts)
    point = later.usual_levels
    before = {}
    for i, channel in enumerate(model.channels):
        if not channel.gain:
            continue
        old, new = figures(earlier, i, point), figures(later, i, point)
        larger_gain = max(abs(old.values.gain), abs(new.values.gain))
        rough = max(old.errors.gain, new.errors.gain) > 0.2 * larger_gain
        # An input that had no effect had no dynamics to measure either.
        dead = abs(old.values.gain) + 3 * old.errors.gain < 0.15 * abs(new.values.gain)
        shape = new if dead else old
        rough |= data.places[place] - data.places[0] < max(BRIEF, 12 * shape.values.response_time)
        rough |= data.places[-1] - data.places[place] < max(BRIEF, 8 * shape.values.response_time)
        if shape.step_error < 0.14 and not rough and differ(old, new, CHANGE_SHARE, CHANGE_ERRORS):
            before[i] = old
    return Split(int(data.places[place]), before, later.model) if before else None


def confirms(verdict: Verdict, old: Figures) -> bool:
    """The new figures will be announced, so they must be roughly known, or plainly nothing."""
    if not (new := verdict.figures) or verdict.doubt in (*MISLEADING, "poor_fit", "changing"):
        return False
    size, error = abs(new.values.gain), new.errors.gain
    known = error < 0.2 * size or size + 2 * error < 0.15 * abs(old.values.gain)
    return known and differ(
        old, new.of_the_gain_alone() if verdict.doubt else new, CHANGE_SHARE, CHANGE_ERRORS
    )
