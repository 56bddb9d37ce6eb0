"""Turns a file's local times into UTC."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import UserError


def local_to_utc(micro: NDArray[np.int64], zone: str) -> NDArray[np.int64]:
    """In the repeated autumn hour, a time no later than one before it is the second pass."""
    local = pl.Series(micro).cast(pl.Datetime("us"))
    first, second = (
        local.dt.replace_time_zone(zone, ambiguous=which, non_existent="null").dt.epoch("us")
        for which in ("earliest", "latest")
    )
    if first.null_count():
        skipped = local.filter(first.is_null())[0]
        raise UserError(f"clocks in {zone} never showed {skipped}. Give the file's own --timezone.")
    again = (local <= local.cum_max().shift()).fill_null(False)
    return second.zip_with(again, first).to_numpy()
