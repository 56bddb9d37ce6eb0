"""What a broker allows: as it announces under MQTT 5, or as it shows by hanging up."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

LARGEST_PACKET = 268_435_455  # Bytes, in MQTT itself.
HEADER = 10  # The most bytes that a packet adds to its topics and its payload.

# A smaller packet is not blamed for a lost connection: no usual limit is so low.
SMALLEST_SUSPECT = 4096
LOSSES_TO_BELIEVE = 2  # One may be chance.
BELIEVED_FOR = 3600.0  # Seconds. The limit is a guess, and the broker's settings may change.


@dataclass(frozen=True)
class Limits:
    """The defaults are those of a broker that announces nothing."""

    packet: int = LARGEST_PACKET
    qos: int = 1
    retain: bool = True
    unconfirmed: int = 65_535  # Messages at QoS 1 that may be on their way to the broker.
    wildcards: bool = True
    shared_subscriptions: bool = True
    session: int | None = None  # Seconds, if it is not what was asked for.

    def objection_to(self, topic: str) -> str | None:
        """Why the broker would hang up if it were asked for this subscription."""
        if not self.wildcards and ("+" in topic or "#" in topic):
            return "It allows no wildcards"
        if not self.shared_subscriptions and topic.startswith("$share/"):
            return "It allows no shared subscriptions"
        return None

    def shortfalls(self, session: int) -> Iterator[str]:
        """What the user loses by them, having asked for a session of so many seconds."""
        if not self.retain:
            yield (
                "the broker retains no messages: a new subscriber sees no status, and no model "
                "until it changes. Probes cannot start"
            )
        if not self.qos:
            yield "the broker takes only QoS 0, so it confirms nothing that duhamel publishes"
        if self.session is not None and self.session < session:
            yield (
                f"the broker keeps the session for {self.session:,} s, not the {session:,} s of "
                "`mqtt.session`: a longer outage loses what it has queued"
            )


class HiddenSizeLimit:
    """A limit on packets that the broker does not announce. It outlives the connections."""

    def __init__(self) -> None:
        self._too_large = LARGEST_PACKET
        self._learnt_at = -math.inf
        self._losses = 0

    @property
    def largest(self) -> int:
        """The largest packet that is still worth trying."""
        return self._too_large - 1 if self._believed else LARGEST_PACKET

    @property
    def comfortable(self) -> int:
        """The size to split a batch to. Halving finds the limit in few connections."""
        return self._too_large // 2 if self._believed else LARGEST_PACKET

    def learn(self, unanswered: int, stated: bool) -> bool:
        """Notes a lost connection. True if the limit is lower now.

        `unanswered` is the size of the packet under suspicion, or 0. With `stated`, the broker
        has said that a packet was too large.
        """
        self._losses = self._losses + 1 if unanswered >= SMALLEST_SUSPECT else 0
        if not unanswered or not (stated or self._losses >= LOSSES_TO_BELIEVE):
            return False
        self._too_large = unanswered
        self._learnt_at = time.monotonic()
        return True

    @property
    def _believed(self) -> bool:
        return time.monotonic() < self._learnt_at + BELIEVED_FOR
