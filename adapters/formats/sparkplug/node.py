"""Follows one Sparkplug node through its births, deaths and gaps."""

from collections import defaultdict
from dataclasses import dataclass, field

from ..reader import Found, Heard, Refuse, has_run_out
from ..values import Tags
from .current_values import CurrentValues
from .metrics import Metric, Metrics
from .order import AHEAD, REORDER_WAIT, UNKNOWN, Message, Sequence

# Any lost message may have been a birth, so aliases never outlive a gap. A value that comes under
# its name is held through one this short: a tag that seldom changes was hardly in it, and one
# that often does is soon right again.
SMALL_GAP = 20


@dataclass
class _Session:
    """What holds from one NBIRTH to the next."""

    birth: Message | None = None  # None unless all that followed it has been heard.
    order: Sequence = field(default_factory=Sequence)
    metrics: defaultdict[str, Metrics] = field(default_factory=lambda: defaultdict(Metrics))
    other_death: Message | None = None  # With another bdSeq, while a birth may be missing.


class Node:
    """Messages that come in order are never held back.

    So a birth or a death takes effect at once, and the session that it ends stays open for a
    moment, to read what it has overtaken.
    """

    def __init__(self, refuse: Refuse) -> None:
        self._refuse = refuse
        self._session = _Session()
        self._ended: _Session | None = None
        self._values = CurrentValues()
        self._unborn: set[str] = set()  # Devices of the last session, not yet born in this one.
        self._upheaval: Heard | None = None  # The birth, death or reconnection that is settling.
        self._found: list[Found] = []
        self.needs_birth = False

    @property
    def waiting(self) -> bool:
        return bool(self._session.order.waiting or self._upheaval)

    def hear(self, message: Message) -> list[Found]:
        order = self._session.order
        if message.kind == "NBIRTH":
            self._hear_birth(message)
        elif message.kind == "NDEATH":
            self._hear_death(message)
        elif self._ended and self._was_overtaken(message, self._ended.order):
            self._ended.order.put(message)
        elif order.is_next(message):
            self._read(message, 0)
            order.advance(message)
        else:
            order.put(message)
        return self.release(message.heard.arrival)

    def release(self, now: int) -> list[Found]:
        if self._upheaval:
            self._read_ended(now)
            if has_run_out(REORDER_WAIT, self._upheaval.arrival, now):
                self._settle(self._upheaval)
        if self._session.order.waiting:
            self._read_waiting(now)
        found, self._found = self._found, []
        return found

    def reconnected(self, event: Heard) -> list[Found]:
        if self._upheaval:
            self._settle(self._upheaval)
        self._read_waiting(None)
        self._session.order.interrupted = True
        self._upheaval = event
        self._give(event, self._values.suspend())
        return self.release(event.arrival)

    def _hear_birth(self, birth: Message) -> None:
        old = self._session
        if old.birth and old.birth.digest == birth.digest and not old.order.interrupted:
            return
        new = _Session(birth)
        new.order.advance(birth)
        metrics = new.metrics[birth.source].read(birth, birth=True)
        if old.birth and self._upheaval is old.birth.heard and birth.sent < old.birth.sent:
            self._read_ended(None)  # The next birth has overtaken this one.
            self._ended = new
            self._give(birth.heard, self._values.late(birth.source, metrics))
            return
        for session in filter(None, (self._ended, old)):
            self._move_followers(session.order, new.order)
        self._replace_session(new, birth.heard)
        self._values.discard_suspended()
        self._unborn = set(self._values.sources) - {birth.source}
        self._give(birth.heard, self._values.begin(birth, metrics))
        self.needs_birth = False

    def _move_followers(self, old: Sequence, new: Sequence) -> None:
        """Those that overtook their birth wait in the session before it."""
        waiting, old.waiting = old.waiting, []
        for message in waiting:
            if message.sent < new.first_sent or _is_straggler(message, old, new):
                old.waiting.append(message)
            else:
                new.put(message)

    def _hear_death(self, death: Message) -> None:
        session = self._session
        known = session.birth and not session.order.interrupted
        life = _life(session.birth) if session.birth and known else None
        if life is None or _life(death) in (None, life):
            session.order.interrupted = True
            self._replace_session(_Session(), death.heard)
            self._give(death.heard, self._values.suspend())
        elif session.order.waiting:
            session.other_death = death

    def _replace_session(self, new: _Session, cause: Heard) -> None:
        if self._session.order.next is None:
            self._read_waiting(None)
        if self._session.order.next is not None:
            self._read_ended(None)
            self._ended = self._session
        self._session = new
        self._upheaval = cause

    def _was_overtaken(self, message: Message, ended: Sequence) -> bool:
        assert self._upheaval
        if has_run_out(REORDER_WAIT, self._upheaval.arrival, message.heard.arrival):
            return False
        return _is_straggler(message, ended, self._session.order)

    def _settle(self, upheaval: Heard) -> None:
        self._read_ended(None)
        self._lose_unborn(upheaval)
        self.needs_birth |= self._session.order.interrupted
        self._ended = self._upheaval = None

    def _lose_unborn(self, heard: Heard) -> None:
        self._give(heard, self._values.lose(sorted(self._unborn)))
        self._unborn.clear()

    def _read_waiting(self, now: int | None) -> None:
        session = self._session
        for message, missed in session.order.take(now):
            self._read(message, missed)
        if (death := session.other_death) and not session.order.waiting:
            session.other_death = None
            self._hear_death(death)

    def _read(self, message: Message, missed: int) -> None:
        heard = message.heard
        values = self._values
        if missed or self._session.order.next is None:
            values.discard_suspended()
        if missed:
            self._give(heard, values.lose(self._note_gap(self._session, message, missed)))
            self.needs_birth = True
        elif values.suspended:
            self._give(heard, values.resume())
        if message.kind == "DBIRTH":
            self._unborn.discard(message.source)
        elif self._unborn:  # A node gives birth to all its devices before it sends data.
            self._lose_unborn(heard)
        self._give(heard, self._apply(self._session, message))

    def _read_ended(self, now: int | None) -> None:
        if not (ended := self._ended):
            return
        values = self._values
        for message, missed in ended.order.take(now):
            doubtful = self._note_gap(ended, message, missed) if missed else []
            if values.suspended:  # The node has died, but lived when it sent this.
                values.lose(doubtful)
                self._give(message.heard, values.resume())
                self._give(message.heard, self._apply(ended, message))
                self._give(message.heard, values.suspend())
            elif message.kind != "DDEATH":
                metrics = self._metrics(ended, message)
                self._give(message.heard, values.late(message.source, metrics))

    def _apply(self, session: _Session, message: Message) -> Tags:
        if message.kind == "DDEATH":
            session.metrics.pop(message.source, None)
            return self._values.lose([message.source])
        metrics = self._metrics(session, message)
        if message.kind == "DBIRTH":
            return self._values.begin(message, metrics)
        return self._values.update(message, metrics)

    def _metrics(self, session: _Session, message: Message) -> list[Metric]:
        if birth := message.kind == "DBIRTH":
            session.metrics.pop(message.source, None)
        reader = session.metrics[message.source]
        metrics = reader.read(message, birth)
        if reader.trouble:
            cause = f"{reader.trouble} until a birth comes. `mqtt.request_rebirth` asks for one"
            self._refuse("awaiting_birth", message.heard.topic, cause)
            self.needs_birth |= session is self._session
        return metrics

    def _note_gap(self, session: _Session, message: Message, missed: int) -> list[str]:
        """Forgets what a missed birth could have changed. Gives the sources that are in doubt."""
        if session.order.next is not None:
            cause = f"{missed} message(s) before it did not come"
            if missed == UNKNOWN:
                cause = "messages before it may have been lost, and a birth among them"
            self._refuse("sequence_gap", message.heard.topic, cause)
        session.birth = None
        if missed > SMALL_GAP:
            session.metrics.clear()
            return self._values.sources
        aliased = [source for source, metrics in session.metrics.items() if metrics.aliases]
        for source in aliased:
            session.metrics[source].forget_aliases()
        return aliased

    def _give(self, heard: Heard, tags: Tags) -> None:
        if tags:
            self._found.append(Found(heard, tags))


def _is_straggler(message: Message, old: Sequence, new: Sequence) -> bool:
    """Whether its number and its stamp place it at the end of the old sequence."""
    if old.distance(message) >= AHEAD or message.sent < old.first_sent:
        return False
    if new.next is None or message.sent < new.first_sent:
        return True
    return message.sent == new.first_sent and old.distance(message) < new.distance(message)


def _life(message: Message) -> int | None:
    """Its bdSeq, which tells the death of one connection from that of another."""
    for metric in message.body.metrics:
        if metric.name == "bdSeq":
            return metric.long_value or metric.int_value
    return None
