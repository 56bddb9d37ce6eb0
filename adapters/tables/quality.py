"""Finds a column of quality codes, and tells good readings from bad by it."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import UserError
from ..meanings import BAD_WORDS, GOOD_WORDS, OPC_GOOD, QUALITY, letters
from .header import Header

SURE_CODES = re.compile(r"(?i)good|bad|uncertain|192$")  # Only a reading's quality is put so.


def find_quality(header: Header, column: int, taken: Collection[int]) -> int | None:
    """In a wide file: a column such as `temp quality`, or else one for the whole row."""
    signal = letters(header.names[column])
    free = [(i, letters(name)) for i, name in enumerate(header.names) if i not in taken]
    own = [i for i, n in free if n.startswith(signal) and QUALITY.fullmatch(n[len(signal) :])]
    shared = [i for i, name in free if QUALITY.fullmatch(name)]
    shared.sort(key=lambda i: (i < column, i))  # If each signal has one, it follows the signal.
    # A product's quality and a pump's status go by the same names.
    return next((i for i in own + shared if header.mostly(i, SURE_CODES)), None)


def is_bad(codes: pl.Series, column: str, good: Sequence[str] | None) -> NDArray[np.bool_]:
    """An empty cell raises no doubt."""
    spellings = {str(code): str(code).lower().removesuffix(".0") for code in codes.unique() if code}
    accepted = {code.lower() for code in good} if good else _good(set(spellings.values()), column)
    bad = [spelling for spelling, code in spellings.items() if code not in accepted]
    return codes.is_in(bad).to_numpy()


def _good(codes: set[str], column: str) -> set[str]:
    if column.lower() == "validity":  # WinCC
        return {"1", *filter(GOOD_WORDS.fullmatch, codes)}
    if plainly_good := (codes & set(map(str, OPC_GOOD))) | set(filter(GOOD_WORDS.fullmatch, codes)):
        return plainly_good
    unclear = {code for code in codes if not BAD_WORDS.fullmatch(code)}
    if len(unclear) <= 1:
        return unclear
    # 0 is good in OPC UA, and bad in OPC DA and Sparkplug.
    raise UserError(
        f"column {column!r} holds the codes {', '.join(sorted(codes)[:10])}. "
        f"Say which are good, such as --good {min(unclear)}."
    )
