"""The topics and JSON payloads that duhamel publishes."""

from typing import NamedTuple

import msgspec

from .results import Event

PREFIX = "duhamel"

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


def cleared_model(name: str) -> Outgoing:
    """An empty retained message removes the one before."""
    return Outgoing(topic_for("model", name), b"", retain=True)


def event_message(event: Event, instance: str = "") -> Outgoing:
    return Outgoing(topic_for("event", event.model or instance), encode(event))
