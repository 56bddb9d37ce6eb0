"""The classical checks of a model's one-row errors."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...estimators.core import Floats, Integers

FEWEST = 40
LAGS = 20
COVERAGE = 0.95
NEAR_ENOUGH = 0.02  # By which the coverage may be off, however many rows show it.
SURE = 3.5  # Standard errors. One of twenty lags passes 2 by chance.
MATTERS = 0.15  # A weaker correlation explains under 3 % of the errors.


class Predicted(NamedTuple):
    """An output, by row."""

    measured: Floats
    predicted: Floats
    low: Floats
    high: Floats


def check_residuals(output: Predicted, inputs: Mapping[str, Floats]) -> dict[str, Any] | None:
    measured, predicted, low, high = output
    errors = measured - predicted
    places = np.flatnonzero(np.isfinite(errors + low))
    if (count := len(places)) < FEWEST:
        return None
    inside = (low <= measured) & (measured <= high)
    coverage = float(inside[places].mean())
    coverage_error = math.sqrt(COVERAGE * (1 - COVERAGE) / count)
    limit = np.quantile(np.abs(errors[places]), 0.98)  # A few wild rows would decide it all.
    errors = np.clip(errors[places], -limit, limit)
    bar = max(SURE / math.sqrt(count), MATTERS)
    # Lags count measurements: a seldom output has no pairs a few rows apart, and would pass.
    autocorrelation = _correlations(errors, errors, np.arange(count))
    moves = {name: np.nan_to_num(np.diff(u, prepend=u[0])) for name, u in inputs.items()}
    return {
        "rows": count,
        "coverage": coverage,
        "covered": abs(coverage - COVERAGE) < NEAR_ENOUGH + SURE * coverage_error,
        "autocorrelation": autocorrelation.tolist(),
        "chance": 1.96 / math.sqrt(count),
        "white": bool(np.abs(autocorrelation).max() < bar),
        "echoes": [
            name
            for name, move in moves.items()
            if np.abs(_correlations(errors, move, places)).max() > bar
        ],
    }


def _correlations(errors: Floats, earlier: Floats, places: Integers) -> Floats:
    """`places` are those of the errors in `earlier`."""
    lagged = np.append(np.zeros(LAGS), earlier)[places + LAGS - np.arange(1, LAGS + 1)[:, None]]
    sizes = np.linalg.norm(errors) * np.linalg.norm(lagged, axis=1)
    usable = (sizes > 0) & np.isfinite(sizes)
    return np.divide(lagged @ errors, sizes, out=np.zeros(LAGS), where=usable)
