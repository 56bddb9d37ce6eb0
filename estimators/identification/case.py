"""All that a verdict rests on, and the bars that several of its tests share."""

from typing import NamedTuple

from .analysis import Analysis
from .fitting import Fit
from .preparation import Signals
from .rivals import Rivals

FEWEST_MEASUREMENTS = 50  # Ten for each parameter of the plainest channel.
CLEAR = 30.0  # Chi-squared, for something that the model has missed. Errors are never quite white.
SCATTER = (
    0.2  # Of the gain, from one stretch of the record to another. A model so far off is wrong.
)


class Case(NamedTuple):
    signals: Signals
    model: Fit
    analysis: Analysis
    feedthrough: bool
    rivals: Rivals
    upsets: int
