"""Reads what a request to the API asks for, or raises UserError."""

import math
from typing import NamedTuple

from ...adapters.errors import UserError, suggestion
from ...adapters.http.server import Query
from ..storage.history import EventQuery

MOST_GROUPS = 1000
MOST_EVENTS = 5000  # In all groups together.
MOST_SUGGESTED = 1000  # Among more names, finding a similar one takes too long.


class Window(NamedTuple):
    start: float
    end: float


def read_window(query: Query, newest: float) -> Window | None:
    """None asks for the latest rows. `newest` is the time of the last."""
    if (length := _number(query, "last")) is not None:
        window = Window(newest - length, newest)
    elif (start := _number(query, "from")) is not None:
        end = _number(query, "to")
        window = Window(start, math.inf if end is None else end)
    else:
        return None
    if window.start >= window.end:
        raise UserError("`from` must come before `to`, and `last` must be above 0.")
    return window


def read_event_query(query: Query) -> EventQuery:
    given = dict(query)
    usual = EventQuery()
    groups = int(_number(query, "groups") or usual.groups)
    each = int(_number(query, "each") or usual.each)
    if not (0 < groups <= MOST_GROUPS and 0 < each * groups <= MOST_EVENTS):
        raise UserError(f"Ask for up to {MOST_GROUPS:,} groups, and {MOST_EVENTS:,} events in all.")
    return EventQuery(given.get("name"), given.get("kind"), _number(query, "since"), groups, each)


def similar_name(wrong: str, names: list[str]) -> str:
    """A sentence, or none."""
    return suggestion(wrong, names) if 0 < len(names) <= MOST_SUGGESTED else ""


def _number(query: Query, key: str) -> float | None:
    if (text := dict(query).get(key)) is None:
        return None
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise UserError(f"`{key}` must be a number, not {text!r}.")
    return number
