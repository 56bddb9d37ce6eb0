"""Publishes results, and keeps each until the broker is known to have it."""

import contextlib
from collections import deque
from collections.abc import Iterable
from itertools import starmap
from typing import NamedTuple

from ...adapters.http.metrics import Traffic
from ...adapters.mqtt.errors import MqttError
from ...adapters.mqtt.link import Link
from ...adapters.mqtt.messages import Outgoing
from ..config.types import Config
from ..logs import Throttle

LONGEST_QUEUE = 100_000  # Messages waiting to be sent at QoS 1.
MOST_KEPT = 20_000  # Batches. Beyond it the oldest is given up on.
HEAVY = 3 << 20  # Bytes of predictions, after which the broker is asked whether it has them.

type Predictions = list[tuple[str, bytes]]  # Topics and payloads.


class _Kept(NamedTuple):
    entry: int
    predictions: Predictions
    others: list[Outgoing]


class Outbox:
    def __init__(self, config: Config, traffic: Traffic) -> None:
        self._silent = config.publish == "none"
        self._confirms_predictions = config.mqtt.prediction_qos > 0
        self._traffic = traffic
        self._log = Throttle()
        self._kept: deque[_Kept] = deque(maxlen=MOST_KEPT)
        self._link: Link | None = None
        self._unasked_bytes = 0

    def resume(self, link: Link) -> None:
        self._link = link
        for kept in self._kept:
            self._send(kept)

    def pause(self) -> None:
        self.watch()
        self._link = None

    def publish(self, entry: int, predictions: Predictions, others: list[Outgoing]) -> None:
        """`entry` is the journal entry that gave rise to them."""
        if self._silent or not (predictions or others):
            return
        self._kept.append(kept := _Kept(entry, predictions, others))
        self._send(kept)
        if predictions:  # They are all of about one size.
            _, payload = predictions[0]
            self._unasked_bytes += len(predictions) * len(payload)

    def send_once(self, messages: Iterable[Outgoing]) -> None:
        """At QoS 1, and not kept: for what is made anew for each connection."""
        if self._silent or not self._link:
            return
        for message in messages:
            if len(self._link.outbox) < LONGEST_QUEUE:
                self._link.outbox.append(message)
            else:
                self._traffic.dropped += 1
                self._log.warn("queue", "the broker confirms too slowly: dropping messages")

    def flush(self) -> None:
        """The session's own next write will notice a lost connection."""
        if self._link:
            with contextlib.suppress(MqttError):
                self._link.flush()

    @property
    def heavy(self) -> bool:
        return self._unasked_bytes > HEAVY

    @property
    def crowded(self) -> bool:
        return self._link is not None and len(self._link.outbox) > LONGEST_QUEUE / 2

    def room(self, fan_out: int) -> int | None:
        """For how many messages, if each gives `fan_out` predictions. None means any number."""
        if not self._confirms_predictions or not self._link:
            return None
        share = LONGEST_QUEUE // 8
        return 0 if len(self._link.outbox) > share else max(share // fan_out, 1)

    def ask(self, link: Link, entry: int) -> None:
        link.ask(entry)
        self._unasked_bytes = 0

    def confirm(self, entry: int) -> None:
        while self._kept and self._kept[0].entry <= entry:
            self._kept.popleft()

    def unconfirmed(self) -> list[Outgoing]:
        messages = []
        for kept in self._kept:
            messages += [*starmap(Outgoing, kept.predictions), *kept.others]
        return messages

    def watch(self) -> None:
        for topic, advice in self._link.take_refusals() if self._link else ():
            self._traffic.dropped += 1
            kind = tuple(topic.split("/")[:2])  # One line for all the models of a fleet.
            self._log.warn(kind, "the broker refused a message on %r. %s.", topic, advice)

    def _send(self, kept: _Kept) -> None:
        if self._confirms_predictions:
            self.send_once(starmap(Outgoing, kept.predictions))
        elif self._link:
            self._link.send(kept.predictions)
        self.send_once(kept.others)
