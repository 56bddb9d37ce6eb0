"""Keeps two writers that have a field of the same name from feeding one signal."""

from dataclasses import dataclass

import msgspec

from ..stamps import SECOND
from .reader import has_run_out
from .values import Tagged

# A gateway that is set up anew may give its writer another id. The new one takes over a name once
# the old one has been silent for much longer than a publishing interval.
HANDOVER = 300 * SECOND
# Writers that have taken turns are both alive, and one that reports by exception can be quiet
# for hours.
RIVALRY = 86_400 * SECOND
MOST_WRITERS = 16  # Remembered for one name.


def names_of(tagged: Tagged) -> list[str]:
    """Each name that a signal may know the value by, the shortest first."""
    return [tagged.tag or "", *(f"{writer}/{tagged.tag}" for writer in tagged.writer if writer)]


class Claim(msgspec.Struct):
    """Who has written under one name."""

    topic: str
    tag: str
    writers: list[str]  # The latest is last.
    disputed: bool = False
    took_turns: bool = False

    def trouble(self) -> str:
        first, second = (repr(writer) if writer else "one unnamed" for writer in self.writers[-2:])
        return (
            f"the writers {first} and {second} both have {self.tag!r}. "
            "Put the right one and a / before the field's name, as `duhamel discover` shows"
        )


@dataclass(slots=True)
class _Times:
    """When the latest writer was last heard, and when another was."""

    latest: int
    other: int


class Writers:
    def __init__(self) -> None:
        self._claims: dict[tuple[str, str], Claim] = {}
        self._times: dict[tuple[str, str], _Times] = {}  # A restart begins the waits again.
        self.changed = False

    def save(self) -> list[Claim]:
        return list(self._claims.values())

    def restore(self, claims: list[Claim]) -> None:
        self._claims = {(claim.topic, claim.tag): claim for claim in claims}
        self._times = {}

    def note(self, topic: str, tag: str, writer: str, now: int) -> Claim:
        """The name stands for nothing while the claim is disputed."""
        key = (topic, tag)
        if key not in self._claims:
            self._claims[key] = Claim(topic, tag, [writer])
            self.changed = True
        if key not in self._times:
            self._times[key] = _Times(now, now)
        claim = self._claims[key]
        times = self._times[key]
        if writer != claim.writers[-1]:
            self._dispute(claim, writer)
            times.other = times.latest
        elif claim.disputed:
            patience = RIVALRY if claim.took_turns else HANDOVER
            if has_run_out(patience, times.other, now):
                claim.disputed = claim.took_turns = False
                self.changed = True
        times.latest = now
        return claim

    def renew(self, names: list[tuple[str, str]], writer: str, now: int) -> bool:
        """As `note` for each topic and tag. False if one of them is not this writer's alone."""
        for key in names:
            if (times := self._times.get(key)) is None:
                return False
            claim = self._claims[key]
            if claim.disputed or claim.writers[-1] != writer:
                return False
            times.latest = now
        return True

    def _dispute(self, claim: Claim, writer: str) -> None:
        # Further turns are no news, and saving each would rewrite the memory for every message.
        self.changed |= not claim.took_turns
        claim.disputed = True
        if writer in claim.writers:
            claim.took_turns = True
            claim.writers.remove(writer)
        claim.writers.append(writer)
        del claim.writers[:-MOST_WRITERS]
