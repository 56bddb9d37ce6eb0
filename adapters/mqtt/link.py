"""One MQTT connection: it keeps to the broker's limits, and knows what the broker has taken."""

import asyncio
import contextlib
import time
from collections import OrderedDict, deque
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import Any, NamedTuple

from .errors import Code, Lost, advice_for
from .limits import HEADER, HiddenSizeLimit, Limits
from .messages import BATCH_TOPIC, Outgoing, split_batch
from .wire import Incoming, Ping, Wire

__all__ = ["Grants", "Incoming", "Link", "Refusal"]

MOST_UNCONFIRMED = 1000  # Unless the broker asks for fewer.
# Seconds. MQTT allows a message to be sent again only on a new connection.
LONGEST_UNCONFIRMED = 60.0
TOPICS_PER_REQUEST = 8  # AWS IoT hangs up at more, and does not announce that.
REQUESTS_AT_ONCE = 64  # So that a large fleet does not wait a round trip for each.
PER_TOPIC = 3  # Bytes that a request adds to each of its topics.
REQUEST_TIMEOUT = 60.0  # Seconds. The answer may come behind a backlog.


class Refusal(NamedTuple):
    topic: str
    advice: str  # A sentence about the broker, without its full stop.


class Grants(NamedTuple):
    refused: list[Refusal]
    at_qos_0: list[str]


class _Publication(NamedTuple):
    number: int  # How many were sent at QoS 1 before it.
    topic: str
    size: int


class _Question(NamedTuple):
    mark: int
    ping: Ping
    published: int  # How many messages were sent at QoS 1 before it.


class _SizeTest(NamedTuple):
    size: int
    ping: Ping  # It follows the first packet of that size.


class Link:
    def __init__(self, wire: Wire, hidden: HiddenSizeLimit | None = None) -> None:
        self.wire = wire
        self.outbox: deque[Outgoing | int] = deque()  # For QoS 1, and the marks of `ask`.
        self.asking = False
        self._hidden = hidden or HiddenSizeLimit()
        self._most_unconfirmed = min(MOST_UNCONFIRMED, wire.limits.unconfirmed)
        self._unconfirmed = OrderedDict[int, _Publication]()  # By packet id, the oldest first.
        self._published = 0
        self._progress_at = 0.0  # When the oldest unconfirmed message became that.
        self._questions: deque[_Question] = deque()
        self._refusals: list[Refusal] = []
        self._largest_sent = 0
        self._size_test: _SizeTest | None = None
        self._too_large = 0  # The size of a message that the broker has called that.
        self._requesting = False

    @property
    def limits(self) -> Limits:
        return self.wire.limits

    @property
    def largest_packet(self) -> int:
        return min(self.limits.packet, self._hidden.largest)

    @property
    def suspect_size(self) -> int:
        """That of the largest packet sent, unless the broker has answered since. Else 0."""
        if self._too_large:
            return self._too_large
        test = self._size_test
        if test and test.size == self._largest_sent and test.ping.answered_at:
            return 0
        return self._largest_sent

    @property
    def accepted(self) -> bool:
        """Whether the broker has answered each kind of thing that it was sent."""
        none_confirmed = 0 < self._published == len(self._unconfirmed)
        return not (self._requesting or self.suspect_size or none_confirmed)

    async def subscribe_all(self, topics: Sequence[str]) -> Grants:
        """`receive` and `flush` must be running."""
        grants = Grants([], [])
        allowed = []
        for topic in topics:
            if objection := self._objection_to(topic):
                grants.refused.append(Refusal(topic, objection))
            else:
                allowed.append(topic)
        self._requesting = True
        for requests in batched(self._requests(allowed), REQUESTS_AT_ONCE, strict=False):
            await asyncio.gather(*(self._subscribe(request, grants) for request in requests))
        self._requesting = False
        return grants

    async def unsubscribe_all(self, topics: Sequence[str]) -> None:
        allowed = [topic for topic in topics if not self._objection_to(topic)]
        self._requesting = True
        for requests in batched(self._requests(allowed), REQUESTS_AT_ONCE, strict=False):
            await asyncio.gather(
                *(self.wire.unsubscribe(request, timeout=REQUEST_TIMEOUT) for request in requests)
            )
        self._requesting = False

    async def receive(self, timeout: float) -> list[Incoming]:  # noqa: ASYNC109
        """All that is waiting. Waits only if there is nothing."""
        try:
            messages = await self.wire.receive(timeout)
        finally:
            self._take_confirmations()
        overdue = self._unconfirmed and time.monotonic() > self._progress_at + LONGEST_UNCONFIRMED
        if overdue and not self.wire.behind:
            raise Lost("the broker does not confirm what it is sent", Code.UNSPECIFIED_ERROR)
        return messages

    def acknowledge(self, tickets: Sequence[int]) -> None:
        self.wire.acknowledge(tickets)

    def send(self, messages: Sequence[tuple[str, bytes]]) -> None:
        """Queues messages at QoS 0, for `flush`."""
        put = self.wire.put
        for topic, payload in messages:
            name = topic.encode()
            if HEADER + len(name) + len(payload) <= self._largest_sent:
                put(name, payload)
                continue
            for part in self._parts(topic, payload):
                if self._admit(topic, HEADER + len(name) + len(part)):
                    put(name, part)

    def ask(self, mark: int) -> None:
        """`take_answers` gives the mark back once the broker has all that was sent before.

        At QoS 1 only its confirmation shows that. At QoS 0 a ping's answer is all there is.
        """
        self.outbox.append(mark)
        self.asking = True

    def take_answers(self) -> list[int]:
        answers = []
        while self._questions and self._is_answered(self._questions[0]):
            answers.append(self._questions.popleft().mark)
            self.asking = False
        return answers

    def take_refusals(self) -> list[Refusal]:
        """The messages that the broker would not take, or that were too large to offer it."""
        refusals, self._refusals = self._refusals, []
        return refusals

    def flush(self) -> None:
        """Writes all that is queued, as far as the broker has room."""
        while self.outbox and self._has_room():
            if isinstance(item := self.outbox.popleft(), int):
                self._questions.append(_Question(item, self.wire.ping(), self._published))
            else:
                self._publish(item)
        if self._largest_sent > (self._size_test.size if self._size_test else 0):
            self._size_test = _SizeTest(self._largest_sent, self.wire.ping())
        self.wire.write()

    async def finish(self, seconds: float) -> bool:
        """Sends what is queued, then says goodbye. True if the broker has it all.

        What still arrives is not acknowledged.
        """
        mark = -1  # No caller of `ask` uses it.
        self.ask(mark)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while mark not in self.take_answers():
                    self.flush()
                    await self.receive(0.05)
                    await asyncio.sleep(0)
                self.wire.goodbye()
                return True
        return False

    def _has_room(self) -> bool:
        """Counted from the oldest unconfirmed message, so that its packet id is not used again."""
        on_the_way = self._published - self._oldest_unconfirmed()
        return on_the_way < self._most_unconfirmed and not self.wire.clogged

    def _objection_to(self, topic: str) -> str | None:
        if HEADER + PER_TOPIC + len(topic.encode()) > self.largest_packet:
            return f"It takes packets of at most {self.largest_packet:,} bytes"
        return self.limits.objection_to(topic)

    def _requests(self, topics: Sequence[str]) -> Iterator[list[str]]:
        request: list[str] = []
        size = HEADER
        for topic in topics:
            length = PER_TOPIC + len(topic.encode())
            if len(request) == TOPICS_PER_REQUEST or size + length > self.largest_packet:
                yield request
                request = []
                size = HEADER
            request.append(topic)
            size += length
        if request:
            yield request

    async def _subscribe(self, topics: list[str], grants: Grants) -> None:
        wanted = [(topic, 1) for topic in topics]
        codes: Any = await self.wire.subscribe(wanted, timeout=REQUEST_TIMEOUT)
        if len(codes) != len(topics):
            raise Lost("the broker answered for other topics than asked", Code.MALFORMED_PACKET)
        for topic, code in zip(topics, codes, strict=True):
            if code.is_failure:
                grants.refused.append(Refusal(topic, advice_for(code.value)))
            elif code.value == 0:
                grants.at_qos_0.append(topic)

    def _parts(self, topic: str, payload: bytes) -> list[bytes]:
        room = min(self.limits.packet, self._hidden.comfortable) - HEADER - len(BATCH_TOPIC)
        if topic == BATCH_TOPIC and len(payload) > room:
            return split_batch(payload, room)
        return [payload]

    def _admit(self, topic: str, size: int) -> bool:
        if size > self.largest_packet:
            advice = f"It takes at most {self.largest_packet:,} bytes, and this needs {size:,}"
            self._refusals.append(Refusal(topic, advice))
            return False
        self._largest_sent = max(self._largest_sent, size)
        return True

    def _publish(self, message: Outgoing) -> None:
        topic, payload, retain = message
        name = topic.encode()
        size = HEADER + len(name) + len(payload)
        if size > self._largest_sent:
            if len(parts := self._parts(topic, payload)) > 1:  # Each waits for room of its own.
                self.outbox.extendleft(Outgoing(topic, part, retain) for part in reversed(parts))
                return
            if not self._admit(topic, size):
                return
        limits = self.limits
        if packet_id := self.wire.put(name, payload, limits.qos, retain and limits.retain):
            if not self._unconfirmed:
                self._progress_at = time.monotonic()
            self._unconfirmed[packet_id] = _Publication(self._published, topic, size)
            self._published += 1

    def _take_confirmations(self) -> None:
        if not self.wire.confirmations:
            return
        confirmations, self.wire.confirmations = self.wire.confirmations, []
        oldest = self._oldest_unconfirmed()
        for packet_id, code in confirmations:
            if not (publication := self._unconfirmed.get(packet_id)):
                continue
            if code == Code.PACKET_TOO_LARGE:  # The next connection sends it in parts, if it can.
                self._too_large = publication.size
                raise Lost("the broker refused a message as too large", code)
            if code >= Code.UNSPECIFIED_ERROR:
                self._refusals.append(Refusal(publication.topic, advice_for(code)))
            del self._unconfirmed[packet_id]
        if self._oldest_unconfirmed() != oldest:
            self._progress_at = time.monotonic()

    def _oldest_unconfirmed(self) -> int:
        """Its number, or that of the next message if all are confirmed."""
        for publication in self._unconfirmed.values():
            return publication.number
        return self._published

    def _is_answered(self, question: _Question) -> bool:
        confirmed = self._oldest_unconfirmed() >= question.published
        return confirmed and question.ping.answered_at is not None
