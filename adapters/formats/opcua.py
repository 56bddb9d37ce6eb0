"""OPC UA's JSON, in the forms of versions 1.04 and 1.05 (Part 6, 5.4, and Part 14, 7.2)."""

import math
from typing import Any

from ..meanings import number
from .reader import Found, Heard, Reader, Refuse
from .values import Refusal, Tagged, parse_json

GOOD, UNCERTAIN, BAD = range(3)  # A status code's two highest bits.
STATUS_CODE_TYPE = 19
NULL_TIME = "0001-01-01T00:00:00"
HEADER_KEYS = frozenset(
    (
        *("DataSetWriterId", "DataSetWriterName", "PublisherId", "WriterGroupName"),
        *("SequenceNumber", "MetaDataVersion", "MinorVersion", "MessageType"),
        *("Timestamp", "Status"),
    )
)
# Keys of a Variant or a DataValue that other JSON is unlikely to have.
TELLING_KEYS = frozenset(("Body", "UaType", "SourceTimestamp", "ServerTimestamp", "StatusCode"))
UNNAMED = ("",)  # The writer of a message that names none.

type Object = dict[str, Any]


class PubSub(Reader):
    """A publisher may leave out either header, and either list of messages."""

    def __init__(self, refuse: Refuse) -> None:
        self._refuse = refuse

    def read(self, heard: Heard) -> list[Found]:
        body = parse_json(heard.payload)
        data_sets = [
            (network, message)
            for outer in _objects(body)
            for network, message in _data_set_messages(outer)
        ]
        if not data_sets:
            raise Refusal("no_field", "it holds no OPC UA data set")
        tags = [
            tagged
            for network, message in data_sets
            for tagged in _fields(heard.topic, network, message)
        ]
        if len(data_sets) > 1:
            tags = self._without_clashes(heard.topic, tags)
        return [Found(heard, tags)]

    def _without_clashes(self, topic: str, tags: list[Tagged]) -> list[Tagged]:
        """Two values of a field for one moment come from two writers that cannot be told apart."""
        first: dict[tuple[str | None, str], float] = {}
        clashing: set[str | None] = set()
        for one in tags:
            if math.isfinite(one.value) and one.writer == UNNAMED:
                value = first.setdefault((one.tag, str(one.time)), one.value)
                if value != one.value:
                    clashing.add(one.tag)
        if not clashing:
            return tags
        cause = f"two data sets have {min(map(str, clashing))!r}, and no DataSetWriterId"
        self._refuse("ambiguous", topic, cause)
        return [one._replace(value=math.nan) if one.tag in clashing else one for one in tags]


class Samples(Reader):
    """OPC Publisher's samples mode, where a display name need not be unique."""

    def read(self, heard: Heard) -> list[Found]:
        tags = []
        for sample in _objects(parse_json(heard.payload)):
            name = sample.get("DisplayName") or sample.get("NodeId")
            if name is None or "Value" not in sample:
                continue
            value, time = _data_value(sample["Value"], _severity(sample) or GOOD)
            node = sample.get("NodeId") if sample.get("DisplayName") else None
            writer = _writer([node], [sample.get("EndpointUrl"), node])
            time = time or _time(sample, "SourceTimestamp")
            tags.append(Tagged(heard.topic, str(name), value, time, writer))
        if not tags:
            raise Refusal("no_field", "it holds no sample with a NodeId and a Value")
        return [Found(heard, tags)]


def is_pubsub(body: Any) -> bool:
    """With no header and bare values, a data set is plain JSON, and is better called that."""
    return any(
        "Messages" in outer
        or type(outer.get("Payload")) is dict
        or _is_header(outer)
        or any(type(cell) is dict and TELLING_KEYS & cell.keys() for cell in outer.values())
        for outer in _objects(body)
    )


def _objects(node: Any) -> list[Object]:
    items = node if type(node) is list else [node]
    return [item for item in items if type(item) is dict]


def _data_set_messages(outer: Object) -> list[tuple[Object, Object]]:
    """Each with its network message's header."""
    if type(outer.get("Messages")) in (list, dict):
        return [(outer, message) for message in _objects(outer["Messages"])]
    return [({}, outer)]


def _is_header(message: Object) -> bool:
    """Such as a keep-alive or metadata. A lone `Status` is more likely a field."""
    if str(message.get("MessageType")).startswith("ua-"):
        return True
    return message.keys() <= HEADER_KEYS and bool(message.keys() - {"Status"})


def _fields(topic: str, network: Object, message: Object) -> list[Tagged]:
    if type(message.get("Payload")) is dict:
        header = message
        fields = message["Payload"]
    elif _is_header(message):
        return []
    else:
        header = {}
        fields = message
    publisher = header.get("PublisherId", network.get("PublisherId"))
    group = header.get("WriterGroupName", network.get("WriterGroupName"))
    name = header.get("DataSetWriterName")
    key = header.get("DataSetWriterId", name)
    writer = _writer([key], [name], [publisher, key], [publisher, group, key])
    severity = _severity(header) or _severity(network) or GOOD
    sent = _time(header, "SourceTimestamp", "Timestamp") or _time(network, "Timestamp")
    tags = []
    for field, cell in fields.items():
        value, time = _data_value(cell, severity, sent)
        tags.append(Tagged(topic, field, value, time, writer))
    return tags


def _writer(*paths: list[Any]) -> tuple[str, ...]:
    """The names that the paths spell, without their missing parts. The last path is the fullest."""
    *short, fullest = ("/".join(str(part) for part in path if part is not None) for path in paths)
    return (*(name for name in dict.fromkeys(short) if name not in ("", fullest)), fullest)


def _data_value(cell: Any, severity: int, sent: Any = None) -> tuple[float, Any]:
    """The value and its time. `severity` and `sent` are those of the message around it."""
    time = sent
    if type(cell) is dict:
        time = _time(cell, "SourceTimestamp", "Timestamp") or sent or _time(cell, "ServerTimestamp")
    while type(cell) is dict:  # A DataValue may hold a Variant, and a Variant a DataValue.
        if severity != BAD and (own := _severity(cell)) is not None:
            severity = own
        if cell.get("UaType", cell.get("Type")) in (STATUS_CODE_TYPE, "StatusCode"):
            return math.nan, time  # A field that is bad is sent as its status.
        cell = cell.get("Value", cell.get("Body"))
    return number(cell) if severity == GOOD else math.nan, time


def _severity(holder: Object) -> int | None:
    """None if it has no status."""
    status = holder.get("StatusCode", holder.get("Status"))
    if status is None:
        return None
    if type(status) is dict:  # The code and the symbol of Good are both left out.
        status = status.get("Code", status.get("Symbol", 0))
    if 0 <= (code := number(status)) < 1 << 32:
        return min(int(code) >> 30, BAD)
    word = str(status).lower()
    if word.startswith("good"):
        return GOOD
    return UNCERTAIN if word.startswith("uncertain") else BAD


def _time(holder: Object, *keys: str) -> Any:
    """The first that is there."""
    for key in keys:
        if (time := holder.get(key)) and not str(time).startswith(NULL_TIME):
            return time
    return None
