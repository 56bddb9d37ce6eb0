"""Checks callers' arrays: kernels do not check their indices."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def as_rows(values: ArrayLike, width: int, name: str) -> NDArray[np.float64]:
    """A table of `width` columns, from a table, one row, or a single column."""
    array = np.require(values, np.float64, ["C_CONTIGUOUS", "WRITEABLE"])
    if array.ndim < 2 and (width == 1 or array.size == width):
        return array.reshape(-1, width)
    if array.ndim != 2 or array.shape[1] != width:
        raise ValueError(f"{name} must have {width} column(s), but its shape is {array.shape}")
    return array
