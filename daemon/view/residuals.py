"""The classical checks of a model's one-row errors."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...estimators.compiled import Floats

FEWEST, LAGS = 40, 20
SURE = 3.5  # Standard errors. One of twenty lags passes 2 by chance.
MATTERS = 0.15  # A weaker correlation explains under 3 % of the errors.


def check_residuals(
    measured: Floats, bands: Floats, inputs: Mapping[str, Floats]
) -> dict[str, Any] | None:
    """`bands` holds each row's prediction, its low and its high."""
    errors = measured - bands[:, 0]
    known = np.isfinite(errors + bands[:, 1])
    if (count := int(known.sum())) < FEWEST:
        return None
    coverage = float(
        np.mean((bands[known, 1] <= measured[known]) & (measured[known] <= bands[known, 2]))
    )
    limit = np.quantile(np.abs(errors[known]), 0.98)  # A few wild rows would decide it all.
    errors = np.where(known, np.clip(errors, -limit, limit), 0)
    bar, own = max(SURE / math.sqrt(count), MATTERS), _correlations(errors, errors)
    moves = {
        name: np.nan_to_num(np.diff(values, prepend=values[0])) for name, values in inputs.items()
    }
    return {
        "rows": count,
        "coverage": coverage,
        "covered": abs(coverage - 0.95) < 0.02 + SURE * math.sqrt(0.05 * 0.95 / count),
        "autocorrelation": own.tolist(),
        "chance": 1.96 / math.sqrt(count),
        "white": bool(np.abs(own).max() < bar),
        "echoes": [
            name for name, move in moves.items() if np.abs(_correlations(errors, move)).max() > bar
        ],
    }


def _correlations(errors: Floats, earlier: Floats) -> Floats:
    size = float(np.linalg.norm(errors) * np.linalg.norm(earlier))
    sums = np.array([errors[lag:] @ earlier[:-lag] for lag in range(1, LAGS + 1)])
    return sums / size if 0 < size < math.inf else np.zeros(LAGS)
