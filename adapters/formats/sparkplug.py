"""Sparkplug B, as a passive listener. A node's and a device's values go under their DATA topic."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from google.protobuf.message import DecodeError

from .sparkplug_schema import Payload
from .values import LOST, Refusal, Tagged

SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}
NUMERIC, BOOLEAN, GOOD = range(1, 12), 11, 192
SMALL_GAP = 20  # Messages. Behind a larger gap there may have been a birth, with new aliases.
REBIRTH_PAUSE = 60.0  # Seconds.
KINDS = ("NBIRTH", "NDATA", "NDEATH", "DBIRTH", "DDATA", "DDEATH")


@dataclass
class _Node:
    """Metrics are by DATA topic."""

    types: dict[str, dict[str, int]] = field(default_factory=dict)
    aliases: dict[str, dict[int, str]] = field(default_factory=dict)
    life: int | None = None  # bdSeq: a death that names another is of an earlier connection.
    sequence: int | None = None
    asked_at: float = -math.inf


class Sparkplug:
    def __init__(self, refuse: Callable[[str, str, str], None]) -> None:
        self._nodes: dict[tuple[str, str], _Node] = {}
        self._refuse = refuse
        self.rebirths: dict[str, bytes] = {}  # By topic, the requests that would help.

    def filters(self, topic: str) -> list[str]:
        """All of a node's messages, since its devices share one sequence."""
        namespace, group, _, node, *_ = topic.split("/")
        return [f"{namespace}/{group}/+/{node}/#"]

    def read(self, topic: str, payload: bytes) -> list[Tagged]:
        namespace, group, kind, name, *device = [*topic.split("/"), "", "", ""][
            : max(topic.count("/") + 1, 4)
        ]
        if kind not in KINDS:
            return []
        try:
            message = Payload.FromString(bytes(payload))
        except DecodeError, UnicodeError:
            raise Refusal("unreadable", "not Sparkplug B") from None
        node = self._nodes.setdefault((group, name), _Node())
        source = "/".join([namespace, group, f"{kind[0]}DATA", name, *device])
        life = next((_value(m, 8) for m in message.metrics if m.name == "bdSeq"), None)
        if kind == "NDEATH":
            return (
                _forget(node, list(node.types)) if life is None or node.life in (None, life) else []
            )
        lost, asking = [], False
        if kind == "NBIRTH":
            lost, node.life = (
                _forget(node, list(node.types)),
                None if life is None or life != life else int(life),
            )
        elif node.sequence is not None and message.HasField("seq"):
            missed = (message.seq - node.sequence - 1) % 256
            if asking := 0 < missed < 255:
                self._refuse("sequence_gap", topic, f"{missed} message(s) before it were lost")
                lost = _forget(node, list(node.types)) if missed > SMALL_GAP else []
        node.sequence = message.seq if message.HasField("seq") else node.sequence
        if kind in ("DBIRTH", "DDEATH"):
            lost += _forget(node, [source])
        values, unnamed = _values(node, source, message, kind.endswith("BIRTH"))
        if unnamed:
            self._refuse("awaiting_birth", topic, "its aliases mean nothing until a birth comes")
        if (asking or unnamed) and time.monotonic() > node.asked_at + REBIRTH_PAUSE:
            node.asked_at = time.monotonic()
            self.rebirths[f"{namespace}/{group}/NCMD/{name}"] = _rebirth_request()
        return lost + values


def _forget(node: _Node, sources: list[str]) -> list[Tagged]:
    for source in sources:
        node.aliases.pop(source, None)
    return [Tagged(s, name, math.nan, LOST) for s in sources for name in node.types.pop(s, ())]


def _values(node: _Node, source: str, message: Any, birth: bool) -> tuple[list[Tagged], bool]:
    """A historical value goes in under its own time, like any other."""
    types, aliases = node.types.setdefault(source, {}), node.aliases.setdefault(source, {})
    values, unnamed = [], False
    for metric in message.metrics:
        if birth and metric.HasField("alias"):
            aliases[metric.alias] = metric.name
        name = metric.name or aliases.get(metric.alias)
        if type(name) is not str:
            unnamed = True
        elif name != "bdSeq" and not name.startswith(("Node Control/", "Device Control/")):
            # Without a birth the type may be unknown, and then the sign of an integer is too.
            kind = metric.datatype or types.get(name, 0)
            if kind in NUMERIC or metric.WhichOneof("value") in ("float_value", "double_value"):
                types[name] = kind
                stamp = metric.timestamp or message.timestamp or None
                values.append(Tagged(source, name, _value(metric, kind), stamp))
            else:
                unnamed |= not kind and not types and metric.WhichOneof("value") is not None
    return values, unnamed


def _value(metric: Any, kind: int) -> float:
    properties = zip(metric.properties.keys, metric.properties.values, strict=False)
    bad = any(
        key == "Quality" and (q.int_value or q.long_value) & 0xFFFF != GOOD for key, q in properties
    )
    if bad or metric.is_null or not (holder := metric.WhichOneof("value")):
        return math.nan
    value = getattr(metric, holder)
    if (bits := SIGNED_BITS.get(kind)) and type(value) is int:  # Some extend the sign, some do not.
        value = (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)
    return float(value)


def _rebirth_request() -> bytes:
    message = Payload(timestamp=time.time_ns() // 1_000_000)
    message.metrics.add(name="Node Control/Rebirth", datatype=BOOLEAN, boolean_value=True)
    return message.SerializeToString()
