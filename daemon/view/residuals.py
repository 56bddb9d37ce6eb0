"""The classical checks of a model's one-row errors."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...estimators.core import Floats, Integers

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
    # Lags count measurements: a seldom output has no pairs a few rows apart, and would pass.
    errors, places = np.clip(errors[known], -limit, limit), np.flatnonzero(known)
    bar, own = (
        max(SURE / math.sqrt(count), MATTERS),
        _correlations(errors, errors, np.arange(count)),
    )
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
