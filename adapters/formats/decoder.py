"""Turns MQTT messages into readings of the configured signals.

A plain message goes to plain_signals.py. Any other goes to its format's reader, and the tags
that this finds go to tagged_signals.py.
"""

from array import array
from collections.abc import Iterable
from datetime import tzinfo

import msgspec

from ..readings import Readings
from ..stamps import Clock, read_stamp
from .plain_signals import PlainSignals
from .reader import Heard
from .readers import Readers
from .sources import Source
from .stamping import Stamper
from .tagged_signals import TaggedSignals
from .values import Refusal

__all__ = ["LARGEST_PAYLOAD", "REASONS", "Decoder", "Readers", "Source"]

LARGEST_PAYLOAD = 1 << 20
# Under which refused messages are counted.
REASONS = (
    *("unreadable", "too_large", "too_deep", "bad_time", "no_field", "unknown_topic"),
    *("retained", "queued", "awaiting_birth", "sequence_gap", "awaiting_names", "ambiguous"),
)


class Decoder:
    def __init__(
        self, sources: Iterable[Source], readers: Readers, zone: tzinfo | None = None
    ) -> None:
        every = list(sources)
        self.clock = Clock(zone)
        stamper = Stamper(self.clock, held={source.signal for source in every if source.keeps})
        self.stopped_stamps = stamper.stopped
        self._last_stamps = stamper.last_stamps
        plain = [source for source in every if source.format == "plain"]
        tagged = [source for source in every if source.format != "plain"]
        self._plain = PlainSignals(plain, stamper)
        self._shortcuts = self._plain.shortcuts
        self._tagged = TaggedSignals(tagged, readers, stamper)
        self._readers = readers

    @property
    def topics(self) -> list[str]:
        """What to subscribe to."""
        return list({**self._tagged.filters, **self._plain.topics})

    @property
    def waiting(self) -> bool:
        """Whether `release` may have something to do."""
        return self._readers.waiting

    def release(self, now: int, readings: Readings) -> None:
        """Adds the messages that were held back long enough. `now` is on the arrivals' clock."""
        self._tagged.release(now, readings)

    def reconnected(self, now: int, readings: Readings) -> None:
        """For the start of every connection, since messages may have been missed."""
        self._tagged.reconnected(now, readings)

    def decode(
        self, topic: str, payload: bytes, stale: str | None, arrival: int, readings: Readings
    ) -> None:
        """Adds the message's readings. `stale` is "retained" or "queued" if it is not fresh."""
        # Nearly every message of a fleet goes this way, so it is spared a further call.
        if (shortcut := self._shortcuts.get(topic)) and len(payload) <= LARGEST_PAYLOAD:
            signals, layout = shortcut
            try:
                values, time = layout.read(payload)
                stamp = self.clock.read(time, topic) if type(time) is str else read_stamp(time)
            except msgspec.DecodeError, ValueError:
                values = b""
                stamp = None
            if stamp is None:
                del self._shortcuts[topic]
            elif stamp != self._last_stamps.get(signals[0]):  # Or it may have stopped.
                self._last_stamps[signals[0]] = stamp
                readings.stamps += array("q", (stamp,)) * len(signals)
                readings.signals += signals
                readings.values.frombytes(values)
                readings.end_message(arrival)
                return
        start = len(readings.signals)
        try:
            if len(payload) > LARGEST_PAYLOAD:
                raise Refusal("too_large", f"{len(payload)} bytes is over {LARGEST_PAYLOAD}")
            if topic not in self._plain.topics:
                self._tagged.add(Heard(topic, payload, stale, arrival), readings)
                return  # Its reader says where its messages end.
            self._plain.add(topic, payload, stale, arrival, readings)
        except Refusal as refusal:
            self._readers.refuse(refusal.reason, topic, refusal.cause)
        if len(readings.signals) > start:
            readings.end_message(arrival)
