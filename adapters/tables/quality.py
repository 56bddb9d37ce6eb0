"""Tells good readings from bad by a column of quality codes."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import UserError

GOOD_WORDS = re.compile(r"good.*|ok|valid|true")
BAD_WORDS = re.compile(r"(bad|uncertain).*|invalid|false")
OPC_GOOD = {str(code) for code in range(192, 220)}


def is_bad(codes: pl.Series, column: str, good: Sequence[str] | None) -> NDArray[np.bool_]:
    """An empty cell raises no doubt."""
    spellings = {str(code): str(code).lower().removesuffix(".0") for code in codes.unique() if code}
    accepted = {code.lower() for code in good} if good else _good(set(spellings.values()), column)
    bad = [spelling for spelling, code in spellings.items() if code not in accepted]
    return codes.is_in(bad).to_numpy()


def _good(codes: set[str], column: str) -> set[str]:
    if column.lower() == "validity":  # WinCC
        return {"1", *filter(GOOD_WORDS.fullmatch, codes)}
    if plainly_good := (codes & OPC_GOOD) | set(filter(GOOD_WORDS.fullmatch, codes)):
        return plainly_good
    unclear = {code for code in codes if not BAD_WORDS.fullmatch(code)}
    if len(unclear) <= 1:
        return unclear
    # 0 is good in OPC UA, and bad in OPC DA and Sparkplug.
    raise UserError(
        f"column {column!r} holds the codes {', '.join(sorted(codes)[:10])}. "
        f"Say which are good, such as --good {min(unclear)}."
    )
