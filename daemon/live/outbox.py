"""Publishes results, and keeps each until the broker is known to have it."""

from collections import deque
from collections.abc import Iterable, Iterator

from ...adapters.http.metrics import Traffic
from ...adapters.mqtt.link import Link
from ...adapters.mqtt.messages import Outgoing
from ..config.types import Config
from ..logs import Throttle

LONGEST_QUEUE = 100_000  # Messages waiting to be sent at QoS 1.
MOST_KEPT = 20_000  # Batches. Beyond it the oldest is given up on.
HEAVY = 3 << 20  # Bytes of predictions, after which the broker is asked whether it has them.

Predictions = list[tuple[str, bytes]]


class Outlet:
    def __init__(self, config: Config, traffic: Traffic) -> None:
        self._silent, self._reliable = config.publish == "none", config.mqtt.prediction_qos > 0
        self._traffic, self._log = traffic, Throttle()
        self._kept: deque[tuple[int, Predictions, list[Outgoing]]] = deque(maxlen=MOST_KEPT)
        self.link: Link | None = None
        self._unasked = 0

    def publish(self, entry: int, predictions: Predictions, others: list[Outgoing]) -> None:
        """`entry` is the journal entry that gave rise to them."""
        if not self._silent and (predictions or others):
            self._kept.append((entry, predictions, others))
            self._send(predictions, others)
            self._unasked += len(predictions) * len(predictions[0][1]) if predictions else 0

    def tell(self, messages: Iterable[Outgoing]) -> None:
        """Sends at QoS 1 what is made anew for each connection."""
        for message in messages if self.link and not self._silent else ():
            assert self.link
            if len(self.link.outbox) < LONGEST_QUEUE:
                self.link.outbox.append(message)
            else:
                self._traffic.dropped += 1
                self._log.warn("queue", "the broker confirms too slowly: dropping messages")

    def resume(self, link: Link) -> None:
        self.link = link
        for _, predictions, others in self._kept:
            self._send(predictions, others)

    @property
    def heavy(self) -> bool:
        return self._unasked > HEAVY

    def ask(self, link: Link, entry: int) -> None:
        link.ask(entry)
        self._unasked = 0

    def confirm(self, entry: int) -> None:
        while self._kept and self._kept[0][0] <= entry:
            self._kept.popleft()

    def unconfirmed(self) -> Iterator[Outgoing]:
        for _, predictions, others in self._kept:
            yield from (*(Outgoing(*prediction) for prediction in predictions), *others)

    def watch(self) -> None:
        for topic, advice in self.link.take_refusals() if self.link else ():
            self._traffic.dropped += 1
            kind = tuple(topic.split("/")[:2])  # One line for all the models of a fleet.
            self._log.warn(kind, "the broker refused a message on %r. %s.", topic, advice)

    def room(self, fan_out: int) -> int | None:
        """For how many messages, if each gives `fan_out` predictions. None means any number."""
        if not self._reliable or not self.link:
            return None
        share = LONGEST_QUEUE // 8
        return 0 if len(self.link.outbox) > share else max(share // fan_out, 1)

    @property
    def crowded(self) -> bool:
        return self.link is not None and len(self.link.outbox) > LONGEST_QUEUE / 2

    def _send(self, predictions: Predictions, others: list[Outgoing]) -> None:
        if self._reliable:
            self.tell(Outgoing(*prediction) for prediction in predictions)
        elif self.link:
            self.link.send(predictions)
        self.tell(others)
