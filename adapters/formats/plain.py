"""Bare values, and flat or nested JSON with one time for the whole message."""

import math
from collections.abc import Iterator
from typing import Any

from ..meanings import number
from .values import Tagged, parse_json

TIME_KEYS = ("time", "timestamp", "ts", "timestamp_ms", "Time", "last_seen")


def time_in(document: dict[Any, Any]) -> Any:
    for key in TIME_KEYS:
        if (time := document.get(key)) is not None:
            return time
    return None


def read(topic: str, payload: bytes) -> list[Tagged]:
    """Every number in the message, under its dotted path."""
    body = parse_json(payload)
    if type(body) not in (dict, list):
        return [Tagged(topic, None, number(body), None)]
    time = time_in(body) if type(body) is dict else None
    return [Tagged(topic, path, x, time) for path, x in _leaves(body, "") if path not in TIME_KEYS]


def _leaves(node: Any, prefix: str) -> Iterator[tuple[str, float]]:
    for key, child in node.items() if type(node) is dict else enumerate(node):
        if type(child) in (dict, list):
            yield from _leaves(child, f"{prefix}{key}.")
        elif not math.isnan(value := number(child)) or type(child) is not str:
            yield f"{prefix}{key}", value
