"""Siemens Databus. Values come under ids, and their names on a metadata topic."""

import functools

import msgspec

from ..stamps import SECOND
from .reader import Found, Heard, Reader, Refuse, has_run_out
from .rules import Rule, RuleReader
from .values import Refusal, named_columns, parse_json

RULES = tuple(
    Rule(records=path, tag="{id}", value="val", time="ts", quality="qc", good=("2", "3"))
    for path in ("vals.*", "records.*.vals.*")
)
# A broker sends the retained names only after its queue, and that may take a while to pass.
NAMES_WAIT = 60 * SECOND
MOST_WAITING = 4 << 20  # Bytes. All of it is saved again whenever a message joins it.
VERSIONS_KEPT = 2  # Data from before a change of the names may still be on its way.


class _Point(msgspec.Struct):
    id: str | int
    name: str


class _Collection(msgspec.Struct, rename="camel"):
    topic: str = ""
    data_point_definitions: list[_Point] = []


class _Connection(msgspec.Struct, rename="camel"):
    data_points: list[_Collection] = []


class _Metadata(msgspec.Struct, rename="camel"):
    connections: list[_Connection]
    hash_version: str | int | None = None


class Names(msgspec.Struct):
    version: str | None  # The metadata's `hashVersion`, which data quote as `mdHashVer`.
    by_id: dict[str, str]


class Waiting(msgspec.Struct):
    payload: bytes
    stale: str | None
    arrival: int


class SiemensMemory(msgspec.Struct):
    """By data topic, with the newest last."""

    names: dict[str, list[Names]] = {}
    waiting: dict[str, list[Waiting]] = {}
    versioned: set[str] = set()  # Their data have quoted their names' version. Not all do.


@functools.lru_cache(1024)  # Far more topics than a Databus has connections.
def _metadata_topic(topic: str) -> str:
    encoding, schema, version, connector = [*topic.split("/"), *[""] * 5][2:6]
    return f"ie/m/{encoding}/{schema}/{version}/{connector}/dp"


def _version(value: object) -> str | None:
    return None if value is None else str(value)


class Siemens(Reader):
    def __init__(self, refuse: Refuse) -> None:
        self._refuse = refuse
        self._rules = RuleReader(RULES)
        self.memory = SiemensMemory()
        self.changed = False
        self._waiting_bytes = 0
        self._waiting_since: dict[str, int] = {}
        self._given_up: set[str] = set()  # Topics whose names did not come in time.

    def restore(self, memory: SiemensMemory) -> None:
        self.memory = memory
        self._waiting_bytes = sum(
            len(message.payload) for queue in memory.waiting.values() for message in queue
        )
        self._waiting_since = {}

    def filters(self, topic: str) -> list[str]:
        return [_metadata_topic(topic), topic]

    def read(self, heard: Heard) -> list[Found]:
        if heard.topic == _metadata_topic(heard.topic):
            return self._learn_names(heard.payload)
        if found := self._named(heard):
            return [found]
        self._hold(heard)
        return []

    @property
    def waiting(self) -> bool:
        return bool(self._waiting_since)

    def release(self, now: int) -> list[Found]:
        for topic, since in list(self._waiting_since.items()):
            if has_run_out(NAMES_WAIT, since, now):
                self._given_up.add(topic)
                for _ in self._take_waiting(topic):
                    self._refuse_unnamed(topic)
        return []

    def reconnected(self, now: int) -> list[Found]:
        self._waiting_since = dict.fromkeys(self.memory.waiting, now)
        self._given_up.clear()
        return []

    def _named(self, heard: Heard) -> Found | None:
        """None if the names that go with the message are not known."""
        body = parse_json(heard.payload)
        numbered = self._rules.tags_in(heard.topic, body)
        version = _version(body.get("mdHashVer")) if type(body) is dict else None
        by_id = self._ids(heard.topic, version)
        names = list(map(by_id.get, numbered.names))
        tags = named_columns(heard.topic, names, numbered.values, numbered.times)
        return Found(heard, tags) if tags else None

    def _ids(self, topic: str, version: str | None) -> dict[str, str]:
        if not (known := self.memory.names.get(topic)):
            return {}
        latest = known[-1]
        if version is None or latest.version is None:
            return latest.by_id
        versioned = self.memory.versioned
        for names in known:
            if names.version == version:
                self.changed |= topic not in versioned
                versioned.add(topic)
                return names.by_id
        return {} if topic in versioned else latest.by_id

    def _hold(self, heard: Heard) -> None:
        topic = heard.topic
        payload = heard.payload
        if topic in self._given_up or self._waiting_bytes + len(payload) > MOST_WAITING:
            self._refuse_unnamed(topic)
            return
        message = Waiting(payload, heard.stale, heard.arrival)
        self.memory.waiting.setdefault(topic, []).append(message)
        self._waiting_since.setdefault(topic, heard.arrival)
        self._waiting_bytes += len(payload)
        self.changed = True

    def _take_waiting(self, topic: str) -> list[Heard]:
        queue = self.memory.waiting.pop(topic, [])
        self._waiting_since.pop(topic, None)
        self._waiting_bytes -= sum(len(message.payload) for message in queue)
        self.changed |= bool(queue)
        return [Heard(topic, message.payload, message.stale, message.arrival) for message in queue]

    def _refuse_unnamed(self, topic: str) -> None:
        cause = f"no metadata on {_metadata_topic(topic)!r} names its ids, in its version"
        self._refuse("awaiting_names", topic, cause)

    def _learn_names(self, payload: bytes) -> list[Found]:
        """Gives the values that waited for them."""
        released = []
        for topic, names in _names_in(payload).items():
            known = self.memory.names.get(topic, [])
            if known[-1:] != [names]:
                older = [one for one in known if one.version not in (None, names.version)]
                self.memory.names[topic] = [*older, names][-VERSIONS_KEPT:]
                self.changed = True
            self._given_up.discard(topic)
            for heard in self._take_waiting(topic):
                if found := self._named(heard):
                    released.append(found)
                else:
                    self._refuse_unnamed(topic)
        # The messages of several topics go on in the order in which they came.
        return sorted(released, key=lambda found: found.heard.arrival)


def _names_in(payload: bytes) -> dict[str, Names]:
    """By data topic."""
    try:
        metadata = msgspec.convert(parse_json(payload), _Metadata)
    except msgspec.ValidationError as error:
        raise Refusal("unreadable", f"not Databus metadata: {error}") from None
    version = _version(metadata.hash_version)
    by_topic: dict[str, Names] = {}
    for connection in metadata.connections:
        for collection in connection.data_points:
            names = by_topic.setdefault(collection.topic, Names(version, {}))
            names.by_id |= {str(one.id): one.name for one in collection.data_point_definitions}
    return by_topic
