"""The events, whole. They are listed in groups of one kind, so that a flood takes one line."""

import math
import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import msgspec

from ....adapters.results import Event

MOST_OF_A_KIND = 1000  # For each model. A kind that chatters pushes out only its own.
HOUR = 3600  # A fleet's events are grouped by this,
DAY = 86400  # and one model's by this.
DAEMON = ""  # In place of a model's name.
# The kinds that begin something that lasts, each with the kind that ends it.
ENDINGS = {
    "fault": "fault_ended",
    "finding_began": "finding_ended",
    "signal_stale": "signal_returned",
    "signal_unused": "signal_returned",
    "probe_started": "probe_stopped",
    "storage_failed": "storage_recovered",
    "fell_behind": "caught_up",
    "broker_lost": "broker_regained",
}
SUBJECT = ("signal", "output", "input", "code")  # The details by which an end finds its beginning.
BEGINNINGS = ("start", "began", "since")  # The details that tell when it really began.
EDITED = "model_edited"
NEWS = ("model_changed", "fault", "finding_began")  # Those that say that the plant has changed.

SCHEMA = f"""
CREATE TABLE events (
    id INTEGER PRIMARY KEY, model TEXT NOT NULL, kind TEXT NOT NULL, time REAL NOT NULL,
    subject TEXT NOT NULL, message TEXT NOT NULL, details BLOB
);
CREATE INDEX events_by_model ON events (model, kind, time);
CREATE INDEX events_by_kind ON events (kind, time);
-- A large fleet has too many events to count for each look at the page.
CREATE TABLE tallies (
    hour INTEGER, kind TEXT, count INTEGER NOT NULL, PRIMARY KEY (hour, kind)
) WITHOUT ROWID;
CREATE TRIGGER event_added AFTER INSERT ON events BEGIN
    INSERT INTO tallies VALUES (floor(new.time / {HOUR}), new.kind, 1)
    ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER event_dropped AFTER DELETE ON events BEGIN
    UPDATE tallies SET count = count - 1 WHERE hour = floor(old.time / {HOUR}) AND kind = old.kind;
    DELETE FROM tallies WHERE hour = floor(old.time / {HOUR}) AND count = 0;
END;
"""
FIELDS = "model, kind, time, subject, message, details"


class Occurrence(msgspec.Struct):
    """An event, with the time that it covers. `end` is None for a moment, or if none is known."""

    model: str | None
    time: float
    kind: str
    message: str
    details: dict[str, Any] | None
    start: float
    end: float | None


class Group(msgspec.Struct):
    """The events of one kind within an hour or a day, which begins at `since`."""

    kind: str
    since: float
    count: int
    first: float
    events: list[Occurrence]  # The newest first, and perhaps not all.


class Listing(msgspec.Struct):
    counts: dict[str, int]  # Of every kind, whatever was asked for.
    groups: list[Group]  # The newest first.
    has_more: bool
    most_of_a_kind: int = MOST_OF_A_KIND


class EventQuery(NamedTuple):
    model: str | None = None  # None for the whole fleet.
    kind: str | None = None
    since: float | None = None  # To get one group alone.
    groups: int = 20
    each: int = 5  # Events of a group.


def merged(listings: Sequence[Listing], query: EventQuery) -> Listing:
    """Of several shards."""
    counts = sum((Counter(listing.counts) for listing in listings), Counter())
    groups: dict[tuple[float, str], Group] = {}
    for group in (group for listing in listings for group in listing.groups):
        whole = groups.setdefault((group.since, group.kind), group)
        if whole is not group:
            whole.count += group.count
            whole.first = min(whole.first, group.first)
            both = sorted(whole.events + group.events, key=lambda event: -event.time)
            whole.events = both[: query.each]
    newest = [groups[key] for key in sorted(groups, reverse=True)]
    has_more = len(newest) > query.groups or any(listing.has_more for listing in listings)
    return Listing(dict(counts), newest[: query.groups], has_more)


class EventTable:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._run = connection.execute

    def add(self, events: Sequence[Event]) -> None:
        insertion = f"INSERT INTO events ({FIELDS}) VALUES (?, ?, ?, ?, ?, ?)"
        self._connection.executemany(
            insertion, [_as_row(one) for one in events if self._is_new(one)]
        )
        self._connection.executemany(
            "DELETE FROM events WHERE id IN (SELECT id FROM events WHERE model = ? AND kind = ? "
            f"ORDER BY time DESC LIMIT -1 OFFSET {MOST_OF_A_KIND})",
            {(event.model or DAEMON, event.kind) for event in events},
        )

    def newest(self, count: int, model: str | None = None) -> list[Event]:
        """The last that were added, in order of time."""
        own, values = _of(model)
        query = f"SELECT {FIELDS} FROM events WHERE {own} ORDER BY id DESC LIMIT ?"
        found = [_as_event(*row) for row in self._run(query, [*values, count])]
        found.reverse()
        return sorted(found, key=lambda event: event.time)

    def news(self, model: str, count: int) -> list[Occurrence]:
        """The latest changes of its plant, the newest first."""
        query = f"SELECT {FIELDS} FROM events WHERE model = ? AND kind IN {NEWS}"
        return self._occurrences(self._run(f"{query} ORDER BY time DESC LIMIT ?", [model, count]))

    def last_news(self) -> dict[str, float]:
        """By model, when its plant last changed."""
        query = f"SELECT model, max(time) FROM events WHERE kind IN {NEWS} GROUP BY model"
        return dict(self._run(query).fetchall())

    def counts(self, model: str | None) -> dict[str, int]:
        """By kind."""
        tallies, values, _ = _tallies(model)
        query = f"SELECT kind, sum(count) FROM ({tallies}) GROUP BY kind"
        return dict(self._run(query, values).fetchall())

    def listing(self, query: EventQuery) -> Listing:
        tallies, values, length = _tallies(query.model)
        found = self._run(
            f"SELECT kind, since, count FROM ({tallies}) "
            "WHERE kind = coalesce(?, kind) AND since = coalesce(?, since) "
            "ORDER BY since DESC, kind DESC LIMIT ?",
            [*values, query.kind, query.since, query.groups + 1],
        ).fetchall()
        own, values = _of(query.model)
        within = f"FROM events WHERE {own} AND kind = ? AND time >= ? AND time < ?"
        groups = []
        for kind, since, count in found[: query.groups]:
            limits = [*values, kind, since, since + length]
            (first,) = self._run(f"SELECT min(time) {within}", limits).fetchone()
            newest = f"SELECT {FIELDS} {within} ORDER BY time DESC, id DESC LIMIT ?"
            events = self._occurrences(self._run(newest, [*limits, query.each]))
            groups.append(Group(kind, since, count, first, events))
        return Listing(self.counts(query.model), groups, len(found) > query.groups)

    def _occurrences(self, rows: Iterable[tuple]) -> list[Occurrence]:
        occurrences = []
        for model, kind, time, subject, message, text in list(rows):
            event = _as_event(model, kind, time, subject, message, text)
            details = event.details or {}
            start = next((details[key] for key in BEGINNINGS if details.get(key)), time)
            end = details.get("end") if "start" in details else self._end(event, subject)
            occurrences.append(Occurrence(**msgspec.structs.asdict(event), start=start, end=end))
        return occurrences

    def _end(self, event: Event, subject: str) -> float | None:
        if event.kind not in ENDINGS:
            return None
        query = (
            "SELECT min(time) FROM events WHERE model = ? AND kind = ? AND subject = ? AND time > ?"
        )
        model = event.model or DAEMON

        def next_time(kind: str, subject: str) -> float:
            (time,) = self._run(query, [model, kind, subject, event.time]).fetchone()
            return math.inf if time is None else time

        end = next_time(ENDINGS[event.kind], subject)
        # One fault can turn into another, but an edit may make the diagnosis forget it.
        lost = next_time(EDITED, "") if event.kind == "fault" else next_time(event.kind, subject)
        return end if end < lost else None

    def _is_new(self, event: Event) -> bool:
        """A signal that stays stale is told of again after each start and edit."""
        if not (since := (event.details or {}).get("since")):
            return True
        model, kind, _, subject, *_ = _as_row(event)
        query = "SELECT details FROM events WHERE model = ? AND kind = ? AND subject = ?"
        last = self._run(f"{query} ORDER BY time DESC LIMIT 1", [model, kind, subject]).fetchone()
        return not last or msgspec.json.decode(last[0]).get("since") != since


def _of(model: str | None) -> tuple[str, list[str]]:
    """A condition, and its values."""
    return ("true", []) if model is None else ("model = ?", [model])


def _tallies(model: str | None) -> tuple[str, list[str], int]:
    """A query for each group's kind, start and count, its values, and how long a group is."""
    if model is None:
        return f"SELECT kind, hour * {HOUR} AS since, count FROM tallies", [], HOUR
    by_day = (
        f"SELECT kind, floor(time / {DAY}) * {DAY} AS since, count(*) AS count "
        "FROM events WHERE model = ? GROUP BY kind, since"
    )
    return by_day, [model], DAY


def _as_row(event: Event) -> tuple:
    details = event.details or {}
    subject = "/".join(str(details[key]) for key in SUBJECT if key in details)
    text = event.details and msgspec.json.encode(event.details)
    return event.model or DAEMON, event.kind, event.time, subject, event.message, text or None


def _as_event(
    model: str, kind: str, time: float, _subject: str, message: str, details: bytes | None
) -> Event:
    return Event(model or None, time, kind, message, msgspec.json.decode(details or b"null"))
