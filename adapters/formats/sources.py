"""Where the engine's signals are found among the messages."""

from collections.abc import Sequence
from typing import NamedTuple

SPARKPLUG = "spBv1.0/"  # How its topics begin.


class Source(NamedTuple):
    signal: int
    topic: str
    field: str | None
    time_field: str | None
    keeps: bool  # Its value stands until it changes, so a retained one is of use.
    format: str = "plain"
    words: Sequence[str] = ()  # That stand for 0, 1 and so on.
