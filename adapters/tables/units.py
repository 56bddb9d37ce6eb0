"""Units that a file writes in its cells, as in `21.5 °C`."""

from collections.abc import Collection

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import UserError
from ..meanings import UNIT

_AFTER_NUMBER = rf"(\d)\s*({UNIT})$"
PREFIXES = {"": 1.0, "k": 1e3, "M": 1e6, "G": 1e9, "m": 1e-3, "\u00b5": 1e-6, "\u03bc": 1e-6}
SECONDS = {"ms": 1e-3, "s": 1.0, "min": 60.0, "mins": 60.0, "hour": 3600.0, "hours": 3600.0}


def split_units(cells: pl.Series, numeric: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    """The cells without their units, and the units if there are any."""
    has_unit = numeric & cells.str.contains(_AFTER_NUMBER)
    if not has_unit.any():
        return cells, None
    units = cells.str.extract(_AFTER_NUMBER, 2).set(~has_unit, None)
    return cells.str.replace(_AFTER_NUMBER, "$1").zip_with(has_unit, cells), units


def to_one_unit(
    values: NDArray[np.float64], units: pl.Series, name: str, places: dict[str, str]
) -> str | None:
    """Scales the values, because a dashboard writes 950 W and then 1.2 kW. Returns their unit.

    `places` has the line and the cell where each unit was first seen.
    """
    counts = dict(units.drop_nulls().alias("unit").value_counts().rows())
    if not counts:
        return None
    bare = units.is_null().to_numpy() & np.isfinite(values) & (values != 0)
    scales = _scales(counts)
    if bare.any() or not scales:
        rarest = min(sorted(counts), key=counts.__getitem__)
        raise UserError(
            f"{places[rarest]} in column {name!r} is not in the unit of the other cells. "
            "Give them all one unit, or export them unformatted."
        )
    unit = min(sorted(scales), key=lambda unit: abs(np.log(scales[unit])))
    for other, scale in scales.items():
        values[(units == other).fill_null(False).to_numpy()] *= scale / scales[unit]
    return unit


def _scales(units: Collection[str]) -> dict[str, float] | None:
    """None unless they are all multiples of one unit."""
    if SECONDS.keys() >= set(units):
        return {unit: SECONDS[unit] for unit in units}
    shortest = min(units, key=len)
    for base in (shortest, shortest[1:]):
        multiples = {prefix + base: scale for prefix, scale in PREFIXES.items()}
        if base and multiples.keys() >= set(units):
            return {unit: multiples[unit] for unit in units}
    return None
