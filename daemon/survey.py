"""Finds out which tags a broker carries, and in which formats."""

import contextlib
import math
import statistics
from collections import deque
from dataclasses import dataclass, field
from datetime import UTC
from itertools import pairwise

from ..adapters.formats import plain
from ..adapters.formats.presets import PRESETS
from ..adapters.formats.values import LOST, Refusal, Tagged
from ..adapters.messages import PREFIX
from ..adapters.mqtt import Incoming
from ..adapters.payloads import LARGEST_PAYLOAD, SPARKPLUG, Readers
from ..adapters.stamps import Clock

MOST_TAGS = 20_000


@dataclass
class Tag:
    topic: str
    name: str | None
    format: str
    readings: int = 0
    bad: int = 0
    lowest: float = math.inf
    highest: float = -math.inf
    times: deque[int] = field(default_factory=lambda: deque(maxlen=200))

    @property
    def interval(self) -> float | None:
        """The usual time between readings, in seconds."""
        steps = [later - earlier for earlier, later in pairwise(sorted(set(self.times)))]
        return statistics.median(steps) / 1e9 if steps else None

    @property
    def label(self) -> str:
        return self.topic if self.name in (None, "value") else str(self.name)


class Survey:
    def __init__(self) -> None:
        self.tags: dict[tuple[str, str | None], Tag] = {}
        self.troubles: dict[str, str] = {}  # By topic.
        self._formats: dict[str, str] = {}
        self._readers, self._clock = Readers(self._note_trouble, {}), Clock(UTC)

    def take(self, message: Incoming) -> None:
        if message.topic.startswith(f"{PREFIX}/") or len(message.payload) > LARGEST_PAYLOAD:
            return None
        try:
            name, values = self._read(message.topic, message.payload)
        except Refusal as refusal:
            return self._note_trouble("", message.topic, refusal.args[1])
        for topic, tag_name, value, time in values:
            if time is LOST or (len(self.tags) >= MOST_TAGS and (topic, tag_name) not in self.tags):
                continue
            self._formats[topic] = name
            tag = self.tags.setdefault((topic, tag_name), Tag(topic, tag_name, name))
            tag.readings, tag.bad = tag.readings + 1, tag.bad + (not math.isfinite(value))
            if math.isfinite(value):
                tag.lowest, tag.highest = min(tag.lowest, value), max(tag.highest, value)
            with contextlib.suppress(ValueError):
                stamp = None if time is None else self._clock.read(time, topic)
                tag.times += [] if message.stale else [stamp or message.arrival]
        return None

    def _read(self, topic: str, payload: bytes) -> tuple[str, list[Tagged]]:
        """In the first format that finds a tag."""
        if topic.startswith((SPARKPLUG, "ie/m/", "ie/d/")):
            name = "sparkplug" if topic.startswith(SPARKPLUG) else "siemens"
            return name, self._readers[name].read(topic, payload)
        for name in [self._formats[topic]] if topic in self._formats else [*PRESETS, "influx"]:
            with contextlib.suppress(Refusal):
                if name != "plain" and (values := self._readers[name].read(topic, payload)):
                    return name, values
        return "plain", plain.read(topic, payload)

    def _note_trouble(self, _: str, topic: str, cause: str) -> None:
        if len(self.troubles) < MOST_TAGS:
            self.troubles[topic] = cause
