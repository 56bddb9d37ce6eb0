"""OPC UA's JSON, in the forms of versions 1.04 and 1.05 (Part 6, 5.4, and Part 14, 7.2)."""

import functools
import math
from typing import Any

from msgspec.structs import replace

from ..meanings import number, numbers
from .reader import Found, Heard, Reader, Refuse
from .values import Columns, Refusal, Tagged, parse_json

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
TIME_KEYS = frozenset(("SourceTimestamp", "Timestamp", "ServerTimestamp"))
# An object with no other keys says nothing of its value's quality.
NEUTRAL_KEYS = TIME_KEYS | {"Value", "SourcePicoseconds", "ServerPicoseconds"}
UNNAMED = ("",)  # The writer of a message that names none.

type Object = dict[str, Any]


class PubSub(Reader):
    """A publisher may leave out either header, and either list of messages."""

    def __init__(self, refuse: Refuse) -> None:
        self._refuse = refuse

    def read(self, heard: Heard) -> list[Found]:
        body = parse_json(heard.payload)
        data_sets = [
            _fields(heard.topic, network, message)
            for outer in _objects(body)
            for network, message in _data_set_messages(outer)
        ]
        if not data_sets:
            raise Refusal("no_field", "it holds no OPC UA data set")
        if len(data_sets) == 1:
            return [Found(heard, data_sets[0])]
        tags = [tagged for fields in data_sets for tagged in fields]
        return [Found(heard, self._without_clashes(heard.topic, tags))]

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
        return [replace(one, value=math.nan) if one.tag in clashing else one for one in tags]


class Samples(Reader):
    """OPC Publisher's samples mode, where a display name need not be unique."""

    def read(self, heard: Heard) -> list[Found]:
        tags = []
        for sample in _objects(parse_json(heard.payload)):
            name = sample.get("DisplayName") or sample.get("NodeId")
            if name is None or "Value" not in sample:
                continue
            value = _value(sample["Value"], _severity(sample) or GOOD)
            node = sample.get("NodeId") if sample.get("DisplayName") else None
            writer = _writer([node], [sample.get("EndpointUrl"), node])
            time = _time_of(sample["Value"], None) or _time(sample, "SourceTimestamp")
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


def _fields(topic: str, network: Object, message: Object) -> Columns:
    if type(message.get("Payload")) is dict:
        header = message
        fields = message["Payload"]
    elif _is_header(message):
        return Columns(topic, [], [], [])
    else:
        header = {}
        fields = message
    publisher = header.get("PublisherId", network.get("PublisherId"))
    group = header.get("WriterGroupName", network.get("WriterGroupName"))
    name = header.get("DataSetWriterName")
    key = header.get("DataSetWriterId", name)
    writer = _data_set_writer(_text(publisher), _text(group), _text(name), _text(key))
    severity = _severity(header) or _severity(network) or GOOD
    sent = _time(header, "SourceTimestamp", "Timestamp") or _time(network, "Timestamp")
    values, times = _data_values(list(fields.values()), severity, sent)
    return Columns(topic, list(fields), values, times, writer)


def _text(part: Any) -> str | None:
    return None if part is None else str(part)


@functools.lru_cache(4096)  # More writers than one process can keep up with.
def _data_set_writer(
    publisher: str | None, group: str | None, name: str | None, key: str | None
) -> tuple[str, ...]:
    return _writer([key], [name], [publisher, key], [publisher, group, key])


def _writer(*paths: list[Any]) -> tuple[str, ...]:
    """The names that the paths spell, without their missing parts. The last path is the fullest."""
    *short, fullest = ("/".join(str(part) for part in path if part is not None) for path in paths)
    return (*(name for name in dict.fromkeys(short) if name not in ("", fullest)), fullest)


def _data_values(cells: list[Any], severity: int, sent: Any) -> tuple[list[float], list[Any]]:
    """The values and their times. `severity` and `sent` are those of the message around them."""
    keys = {key for cell in cells if type(cell) is dict for key in cell}
    if TIME_KEYS.isdisjoint(keys):
        times = [sent] * len(cells)
    else:
        times = [_time_of(cell, sent) for cell in cells]
    if severity == GOOD and keys <= NEUTRAL_KEYS:
        cells = [cell.get("Value") if type(cell) is dict else cell for cell in cells]
        if dict not in map(type, cells):
            return numbers(cells), times
    return [_value(cell, severity) for cell in cells], times


def _time_of(cell: Any, sent: Any) -> Any:
    if type(cell) is not dict:
        return sent
    return _time(cell, "SourceTimestamp", "Timestamp") or sent or _time(cell, "ServerTimestamp")


def _value(cell: Any, severity: int) -> float:
    while type(cell) is dict:  # A DataValue may hold a Variant, and a Variant a DataValue.
        if severity != BAD and (own := _severity(cell)) is not None:
            severity = own
        if cell.get("UaType", cell.get("Type")) in (STATUS_CODE_TYPE, "StatusCode"):
            return math.nan  # A field that is bad is sent as its status.
        cell = cell.get("Value", cell.get("Body"))
    return number(cell) if severity == GOOD else math.nan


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
