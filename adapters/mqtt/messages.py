"""The topics and JSON payloads that duhamel publishes."""

from typing import NamedTuple

import msgspec

from ..results import Event

PREFIX = "duhamel"
BATCH_TOPIC = f"{PREFIX}/prediction"

encode = msgspec.json.Encoder().encode  # It writes NaN as null.


def topic_for(kind: str, name: str) -> str:
    return f"{PREFIX}/{kind}/{name}"


def probe_topics(model: str, source: str) -> tuple[str, str]:
    """Of the bias, and of the commands."""
    return topic_for("probe", f"{model}/{source}"), topic_for("command/probe", f"{model}/{source}")


class Outgoing(NamedTuple):
    topic: str
    payload: bytes
    retain: bool = False


def split_batch(batch: bytes, room: int) -> list[bytes]:
    """Into arrays of at most `room` bytes. A prediction too large for that gets one to itself."""
    parts: list[list[msgspec.Raw]] = []
    size = 0
    for prediction in msgspec.json.decode(batch, type=list[msgspec.Raw]):
        length = len(prediction) + 1  # With the comma or the bracket after it.
        if not parts or size + length > room:
            parts.append([])
            size = 1
        parts[-1].append(prediction)
        size += length
    return [encode(part) for part in parts]


def cleared_model(name: str) -> Outgoing:
    """An empty retained message removes the one before."""
    return Outgoing(topic_for("model", name), b"", retain=True)


def event_message(event: Event, instance: str = "") -> Outgoing:
    return Outgoing(topic_for("event", event.model or instance), encode(event))
