"""How large the symptoms of healthy rows are, and from where a row is a departure."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats
from .symptoms import QUICK, SLOW, SYMPTOMS

LINGER = 10  # Rows for which a departure outlasts its last sign.
RARE = 3.3  # Standard deviations: once in a thousand, where Student's t is matched.
FEWEST = 4  # Independent values. With fewer, t is nearly without bound.
# By a view's symptom: the quick and the slow mean, the quick and the slow power, the largest part.
RATES = np.array([QUICK, SLOW, QUICK, SLOW, SLOW])
# The roots' tails are longer than normal, most for the quick power, which one error can carry.
TAILS = np.array([1.05, 1.05, 1.15, 1.05, 1.05])


class Norms(NamedTuple):
    """Of the symptoms' cube roots, which are nearly normal."""

    mean: Floats
    spread: Floats

    @classmethod
    def of(cls, symptoms: Floats, measurements: int) -> Norms:
        """The spread is widened as Student's t is, since few values may have understated it.

        `measurements` counts those of the sparsest signal.
        """
        roots = np.cbrt(symptoms)
        independent = np.maximum(np.minimum(len(roots) * RATES, measurements), FEWEST)
        widening = np.sqrt(np.expm1(RARE**2 / independent) * (independent + 1)) / RARE
        return cls(roots.mean(axis=0), roots.std(axis=0) * TAILS * widening + 1e-3)

    def scores(self, symptoms: Floats) -> Floats:
        """By row and view, the worst symptom in standard deviations."""
        return ((np.cbrt(symptoms) - self.mean) / self.spread).max(axis=2)


def threshold(scores: Floats, false_alarms: float) -> float:
    """What that share of healthy rows exceeds, with those that linger after them.

    A short record cannot show a small share, so the normal distribution sets a floor.
    """
    lingering = np.lib.stride_tricks.sliding_window_view(scores, 1 + LINGER).max(axis=1)
    seen = float(np.quantile(lingering, 1 - false_alarms, method="higher"))
    return max(seen, NormalDist().inv_cdf(1 - false_alarms / (2 * LINGER * SYMPTOMS)))
