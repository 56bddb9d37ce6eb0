"""The one way out for results: to the broker, SCADA, the metrics, the page and the log."""

import logging
import time
from collections.abc import Iterable, Mapping, Sequence

from ...adapters.http.metrics import Traffic
from ...adapters.mqtt.messages import Outgoing, encode, event_message, topic_for
from ...adapters.results import Block, Event, ModelReport, SignalTrouble, Standing, seconds
from ..engine.encoder import PredictionEncoder
from ..history.recorder import Recorder
from ..logs import log
from ..storage.keeper import Keeper
from .outbox import Outbox
from .scada.board import Board

# By an event's kind. Any other is a warning.
LOG_LEVELS = {
    "storage_failed": logging.ERROR,
    "rows_lost": logging.ERROR,
    "storage_recovered": logging.INFO,
    "caught_up": logging.INFO,
    "signal_returned": logging.INFO,
    "reports_by_exception": logging.INFO,
    "data_gap": logging.INFO,
    "model_changed": logging.INFO,
    "fault": logging.INFO,
    "fault_ended": logging.INFO,
    "finding_began": logging.INFO,
    "finding_ended": logging.INFO,
    "diagnosis_failed": logging.INFO,
}


class Sink:
    def __init__(
        self, instance: str, outbox: Outbox, keeper: Keeper, history: Recorder, traffic: Traffic
    ) -> None:
        self._instance = instance
        self._outbox = outbox
        self._keeper = keeper
        self._history = history
        self._traffic = traffic
        self.board: Board | None = None  # Only if `scada` is configured.

    def rows(
        self, blocks: Sequence[Block], encoder: PredictionEncoder, arrival: int | None
    ) -> None:
        """`arrival` is that of the oldest message that completed them, if one did."""
        if not blocks:
            return
        predictions = [message for block in blocks for message in encoder.messages(block)]
        self._outbox.publish(self._keeper.open_entry, predictions, [])
        self._outbox.flush()  # Before all else, since subscribers are waiting.
        self._history.add_rows(blocks)
        if self.board:
            self.board.take_rows(blocks, time.monotonic())
        if arrival is not None:
            waited = seconds(max(time.time_ns() - arrival, 0))
            self._traffic.observe_latency(waited, sum(len(block.models) for block in blocks))

    def events(self, events: Sequence[Event]) -> None:
        for event in events:
            text = f"{event.model}: {event.message}" if event.model else event.message
            log.log(LOG_LEVELS.get(event.kind, logging.WARNING), "%s", text)
        self._history.add_events(events)
        messages = [event_message(event, self._instance) for event in events]
        self._outbox.publish(self._keeper.open_entry, [], messages)

    def tell(self, kind: str, message: str) -> None:
        """An event of the daemon as a whole."""
        self.events([Event(None, time.time(), kind, message)])

    def remember(self, kind: str, message: str) -> None:
        """Such an event for the page alone. On the broker, the status tells it."""
        self._history.add_events([Event(None, time.time(), kind, message)])

    def models(self, reports: Iterable[ModelReport]) -> None:
        for report in reports:
            self._history.add_report(report)
            message = Outgoing(topic_for("model", report.model), encode(report), retain=True)
            self._outbox.send_once([message])

    def standings(self, standings: Iterable[Standing]) -> None:
        """They are not even read unless there is a board."""
        if self.board:
            for standing in standings:
                self.board.take_standing(standing)

    def troubles(self, by_model: Mapping[str, Sequence[SignalTrouble]]) -> None:
        """They make results stale, even if no row or report comes to say so."""
        if self.board:
            self.board.take_troubles(by_model)

    def lateness(self, is_late: bool) -> None:
        """Whether rows now come from a queue at the broker."""
        if self.board:
            self.board.take_lateness(is_late)

    def saved(self, messages: list[Outgoing]) -> None:
        """Those that the store already holds as unsent."""
        self._outbox.publish(self._keeper.entry, [], messages)

    def status(self, word: bytes) -> None:
        self._outbox.send_once([status_message(self._instance, word)])


def status_message(instance: str, word: bytes) -> Outgoing:
    return Outgoing(topic_for("status", instance), word, retain=True)
