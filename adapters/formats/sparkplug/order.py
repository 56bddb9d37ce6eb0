"""Puts a Sparkplug node's messages back in order, and finds what is missing among them.

MQTT keeps order only within a topic, and a node numbers its messages across all of its topics.
"""

from collections.abc import Iterator
from typing import Any

import msgspec

from ...stamps import SECOND
from ..reader import Heard, has_run_out

NUMBERS = 256  # The count goes from 255 to 0.
AHEAD = NUMBERS // 2  # A number less than this far on is ahead, and any other is behind.
REORDER_WAIT = 2 * SECOND  # Far longer than one message overtakes another by in a broker.
MOST_WAITING = 100  # Below AHEAD, so that the numbers of those that wait are unambiguous.
UNKNOWN = NUMBERS  # As a count of missed messages.


class Message(msgspec.Struct, frozen=True):
    heard: Heard
    kind: str
    source: str  # The DATA topic of its node or device.
    body: Any
    number: int | None
    sent: int  # Milliseconds, on the node's clock if the message has a stamp.

    @property
    def digest(self) -> int:
        return hash((self.heard.topic, bytes(self.heard.payload), self.sent))


class Sequence:
    """The messages from one NBIRTH to the next."""

    def __init__(self) -> None:
        self.next: int | None = None
        self.first_sent = 0
        self.last_sent = 0
        self.interrupted = False  # Messages may have been missed since the last one.
        self.waiting: list[Message] = []  # In order of arrival.
        self._newest: Message | None = None
        self._count_began = 0  # When it last stood at 0, or else when it was first heard.
        self._digests: dict[int, int | None] = {}  # By number. None for one that was given up.

    def distance(self, message: Message) -> int:
        """How many messages should come before it."""
        if self.next is None or message.number is None:
            return UNKNOWN
        if message.number == 0 and self.next == 1:  # Some nodes never count.
            return 0
        return (message.number - self.next) % NUMBERS

    def is_next(self, message: Message) -> bool:
        """True of nearly every message, which then needs only `advance`."""
        return message.number == self.next and not self.waiting and not self.interrupted

    def advance(self, message: Message) -> None:
        if self.next is None:
            self.first_sent = self._count_began = message.sent
        self.last_sent = message.sent
        self.interrupted = False
        if message.number is not None:
            self.next = (message.number + 1) % NUMBERS
            self._digests[message.number] = message.digest
        if message.number == 0:
            self._count_began = message.sent

    def put(self, message: Message) -> None:
        if not self._is_spent(message):
            self.waiting.append(message)
            self._newest = message

    def take(self, now: int | None) -> Iterator[tuple[Message, int]]:
        """Those whose turn has come, each with the count missed before it. None ends all waits."""
        while self.waiting:
            if message := self._successor():
                doubt = self.interrupted and self._may_have_restarted(message)
                missed = UNKNOWN if doubt else 0
            elif self._has_waited_enough(now):
                message = self._earliest()
                missed = self._give_up_before(message)
            else:
                return
            self.waiting = [other for other in self.waiting if other is not message]
            yield message, missed
            self.advance(message)

    def _is_spent(self, message: Message) -> bool:
        """Whether it is a copy, or came after it had been counted as lost."""
        if any(_is_copy(message.heard, other.heard) for other in self.waiting):
            return True
        if self.distance(message) < AHEAD or message.number not in self._digests:
            return False
        digest = self._digests[message.number]
        return message.sent <= self.last_sent if digest is None else message.digest == digest

    def _successor(self) -> Message | None:
        # One that was sent before this sequence began has a number from another count.
        began = min(self.first_sent, self.last_sent)
        candidates = [
            message
            for message in self.waiting
            if message.number is None
            or (self.distance(message) == 0 and (message.sent >= began or message is self._newest))
        ]
        if not candidates:
            return None
        first = min(candidates, key=lambda message: message.sent)
        # After a birth that has not come, a new count runs up to where the old one stopped.
        restarted = first.number is not None and any(
            self.distance(other) >= AHEAD and other.sent <= first.sent for other in self.waiting
        )
        return None if restarted else first

    def _may_have_restarted(self, message: Message) -> bool:
        """Whether the count could have begun again and come this far, at twice its last pace."""
        if message.number is None:
            return True
        silence = message.sent - self.last_sent
        return not 0 <= 2 * silence < self.last_sent - self._count_began

    def _has_waited_enough(self, now: int | None) -> bool:
        if now is None or len(self.waiting) >= MOST_WAITING:
            return True
        return has_run_out(REORDER_WAIT, self.waiting[0].heard.arrival, now)

    def _earliest(self) -> Message:
        """Stamps may be equal, so it must also be the first of a run of numbers."""
        following = {((message.number or 0) + 1) % NUMBERS for message in self.waiting}
        starts = [message for message in self.waiting if message.number not in following]
        return min(starts, key=lambda message: (message.sent, self.distance(message)))

    def _give_up_before(self, message: Message) -> int:
        missed = self.distance(message)
        if self.next is None or not 0 < missed < AHEAD:
            return UNKNOWN
        for step in range(missed):
            self._digests[(self.next + step) % NUMBERS] = None
        return UNKNOWN if self.interrupted else missed


def _is_copy(heard: Heard, other: Heard) -> bool:
    return heard.topic == other.topic and heard.payload == other.payload
