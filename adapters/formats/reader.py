"""What every format's reader offers."""

from collections.abc import Callable
from typing import NamedTuple

import msgspec

from .values import Tags

type Refuse = Callable[[str, str, str], None]  # Is told the reason, the topic and the cause.


class Heard(msgspec.Struct, frozen=True):
    """A message from the broker. `stale` is "retained" or "queued" if it is not fresh."""

    topic: str
    payload: bytes
    stale: str | None
    arrival: int


class Found(NamedTuple):
    """Values that take effect together, and the message that gave them."""

    heard: Heard
    tags: Tags


class Reader:
    """A reader may hold a message back, and give its values with a later one or on `release`."""

    def filters(self, topic: str) -> list[str]:
        """What to subscribe to, for the values of this topic."""
        return [topic]

    def read(self, heard: Heard) -> list[Found]:
        """Raises Refusal if the whole message is of no use."""
        raise NotImplementedError

    @property
    def waiting(self) -> bool:
        """Whether `release` may have something to do."""
        return False

    def release(self, now: int) -> list[Found]:
        """Ends the waits that have run out. `now` is on the clock of the arrivals."""
        return []

    def reconnected(self, now: int) -> list[Found]:
        """Messages may have been missed."""
        return []


def has_run_out(wait: int, since: int, now: int) -> bool:
    """A clock that is set back ends a wait too, or the wait would last until it caught up."""
    return abs(now - since) >= wait
