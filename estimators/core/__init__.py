"""What every estimator is built from: compiling, small algebra, and saved state."""

from .compiling import Flags, Floats, Integers, Record, Records, inline, kernel, records, subroutine
from .migration import DEFAULTS_1, FORMAT, as_array, as_text, migrate
from .state import Legend, Saved, prefixed, under

__all__ = [
    "DEFAULTS_1",
    "FORMAT",
    "Flags",
    "Floats",
    "Integers",
    "Legend",
    "Record",
    "Records",
    "Saved",
    "as_array",
    "as_text",
    "inline",
    "kernel",
    "migrate",
    "prefixed",
    "records",
    "subroutine",
    "under",
]
