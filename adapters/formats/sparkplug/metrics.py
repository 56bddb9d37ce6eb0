"""Reads the metrics of one Sparkplug node or device, by the aliases and types of its birth."""

import math
import struct
from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec

from ...meanings import number
from .order import Message
from .schema import shape_of

UNKNOWN_TYPE = 0
SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}
NUMERIC = range(1, 12)
BOOLEAN = 11
STRINGS = (12, 14)
DATA_SET, TEMPLATE = 16, 19
ARRAY_CODES = dict(enumerate("bhiqBHIQfd", 22))  # By data type, for `struct`.
BOOLEAN_ARRAY = 32
COMPOUND = frozenset((DATA_SET, TEMPLATE, *ARRAY_CODES, BOOLEAN_ARRAY))
NUMBER_HOLDERS = ("int_value", "long_value", "float_value", "double_value", "boolean_value")
FLOAT_HOLDERS = {9: "float_value", 10: "double_value"}  # By data type.
GOOD = 192
CONTROLS = ("Node Control/", "Device Control/")
MOST_MEMBERS = 4096  # Of a data set or an array. A larger one is a log or a waveform.
# Finding a shape costs what a layout saves on two metrics, and the shape may not come again.
FEWEST_FOR_LAYOUT = 4


class Metric(msgspec.Struct, frozen=True, gc=False):
    name: str
    value: float
    stamp: int | None
    historical: bool


class _Parent(msgspec.Struct, frozen=True):
    """What a metric takes from the template or the message around it."""

    prefix: str
    stamp: int | None
    historical: bool = False
    bad: bool = False


class _GoodNumber(msgspec.Struct, frozen=True):
    """A live numeric metric of good quality, as far as the shape of its message tells."""

    name: str
    kind: int
    float_holder: str | None


class Metrics:
    def __init__(self) -> None:
        # By the prefix of the template around it, and the alias. None if two metrics share it.
        self.aliases: dict[tuple[str, int], str | None] = {}
        self.trouble: str | None = None  # What in the last message only a birth could explain.
        self._types: dict[str, int] = {}
        self._members: dict[str, list[str]] = {}  # Of each compound metric.
        self._spelt: set[str] = set()  # The strings that have held a number or a state.
        self._shape: bytes | None = None  # Of the last message.
        self._layout: list[_GoodNumber | None] | None = None  # Once that shape has come twice.

    def read(self, message: Message, birth: bool) -> list[Metric]:
        self.trouble = None
        metrics = message.body.metrics
        parent = _Parent("", message.body.timestamp or None)
        if birth:
            self._shape = None
        elif len(metrics) >= FEWEST_FOR_LAYOUT:
            shape = shape_of(message.heard.payload)
            if shape == self._shape:
                return self._read_by_layout(metrics, parent)
            self._shape = shape
            self._layout = None
        return self._read_all(metrics, parent, birth)

    def forget_aliases(self) -> None:
        self.aliases.clear()
        self._shape = None

    def _read_by_layout(self, metrics: Any, parent: _Parent) -> list[Metric]:
        """As `_read_all`, but it asks a metric for little more than its value and its stamp."""
        if self._layout is None:
            self._layout = [self._as_good_number(metric) for metric in metrics]
        found: list[Metric] = []
        for metric, known in zip(metrics, self._layout, strict=True):
            if known is None:
                found += self._read_all([metric], parent, birth=False)
                continue
            # A holder that is not in use reads as 0, so any other float is the value.
            value = known.float_holder and getattr(metric, known.float_holder)
            if not value:
                value = self._number(metric, metric.WhichOneof("value"), known.kind)
            found.append(Metric(known.name, value, metric.timestamp or parent.stamp, False))
        return found

    def _as_good_number(self, metric: Any) -> _GoodNumber | None:
        name = self._name(metric, "", birth=False)
        if name is None or metric.is_historical or _is_bad(metric):
            return None
        kind = self._kind(metric, name)
        return _GoodNumber(name, kind, FLOAT_HOLDERS.get(kind)) if kind in NUMERIC else None

    def _kind(self, metric: Any, name: str) -> int:
        return metric.datatype or self._types.get(name, UNKNOWN_TYPE)

    def _read_all(self, metrics: Any, parent: _Parent, birth: bool) -> list[Metric]:
        found: list[Metric] = []
        for metric in metrics:
            if (name := self._name(metric, parent.prefix, birth)) is None:
                continue
            kind = self._kind(metric, name)
            if birth:
                self._types[name] = kind
            holder = metric.WhichOneof("value")
            stamp = metric.timestamp or parent.stamp
            historical = parent.historical or metric.is_historical
            bad = parent.bad or _is_bad(metric)
            if kind in NUMERIC or (kind == UNKNOWN_TYPE and holder in NUMBER_HOLDERS):
                value = math.nan if bad else self._number(metric, holder, kind)
                found.append(Metric(name, value, stamp, historical))
            elif kind in STRINGS or (kind == UNKNOWN_TYPE and holder == "string_value"):
                value = math.nan if bad else number(metric.string_value)
                if not math.isnan(value):
                    self._spelt.add(name)
                if name in self._spelt:  # Other text is no signal.
                    found.append(Metric(name, value, stamp, historical))
            elif kind in COMPOUND or holder in ("template_value", "dataset_value"):
                inner = _Parent(f"{name}/", stamp, historical, bad)
                found += self._read_compound(metric, holder, kind, inner, birth)
            elif kind == UNKNOWN_TYPE and bad:
                found.append(Metric(name, math.nan, stamp, historical))
        return found

    def _name(self, metric: Any, prefix: str, birth: bool) -> str | None:
        """None if it has none, or is no signal."""
        name = metric.name
        if not name or type(name) is not str:  # protobuf gives bytes for what is not UTF-8.
            name = self.aliases.get((prefix, metric.alias)) if metric.HasField("alias") else None
            if name is None:
                self.trouble = "its aliases mean nothing"
                return None
        else:
            name = prefix + name
            if birth and metric.HasField("alias"):
                key = (prefix, metric.alias)
                self.aliases[key] = name if self.aliases.get(key, name) == name else None
        return None if name == "bdSeq" or name.startswith(CONTROLS) else name

    def _number(self, cell: Any, holder: str | None, kind: int) -> float:
        if holder not in NUMBER_HOLDERS:
            return math.nan
        value = getattr(cell, holder)
        if type(value) is not int:
            return float(value)
        if bits := SIGNED_BITS.get(kind):  # Some extend the sign, and some do not.
            half = 1 << bits - 1
            return float((value + half) % (2 * half) - half)
        if kind == UNKNOWN_TYPE and value.bit_length() in SIGNED_BITS.values():
            self.trouble = f"the integer {value} may be negative, and its type is unknown"
            return math.nan
        return float(value)

    def _read_compound(
        self, metric: Any, holder: str | None, kind: int, parent: _Parent, birth: bool
    ) -> list[Metric]:
        if holder == "template_value":
            if metric.template_value.is_definition:
                return []
            members = self._read_all(metric.template_value.metrics, parent, birth)
        else:
            is_data_set = holder == "dataset_value"
            cells = self._cells(metric.dataset_value) if is_data_set else _items(metric, kind)
            members = [
                _member(parent.prefix + key, value, parent)
                for key, value in islice(cells, MOST_MEMBERS)
            ]
        names = [member.name for member in members]
        if holder == "template_value" and not parent.bad and not birth:
            return members  # Those that it leaves out have not changed.
        gone = set(self._members.get(parent.prefix, ())).difference(names)
        if birth or (holder != "template_value" and names):
            self._members[parent.prefix] = names
        return members + [_member(name, math.nan, parent) for name in sorted(gone)]

    def _cells(self, data_set: Any) -> Iterator[tuple[str, float]]:
        columns = list(zip(data_set.columns, data_set.types, strict=False))
        for place, row in enumerate(data_set.rows):
            for (column, kind), cell in zip(columns, row.elements, strict=False):
                if kind in NUMERIC:
                    yield f"{place}/{column}", self._number(cell, cell.WhichOneof("value"), kind)


def _member(name: str, value: float, parent: _Parent) -> Metric:
    return Metric(name, math.nan if parent.bad else value, parent.stamp, parent.historical)


def _items(metric: Any, kind: int) -> Iterator[tuple[str, float]]:
    """Of an array, which is packed in little-endian order."""
    packed = metric.bytes_value
    if kind == BOOLEAN_ARRAY:  # A count, and then bits, the highest first.
        count = min(int.from_bytes(packed[:4], "little"), 8 * len(packed[4:]))
        for place in range(count):
            yield str(place), float(packed[4 + place // 8] >> 7 - place % 8 & 1)
    elif (code := ARRAY_CODES.get(kind)) and len(packed) % struct.calcsize(f"<{code}") == 0:
        for place, (value,) in enumerate(struct.iter_unpack(f"<{code}", packed)):
            yield str(place), float(value)


def _is_bad(metric: Any) -> bool:
    if metric.is_null:
        return True
    if not metric.HasField("properties"):
        return False
    properties = zip(metric.properties.keys, metric.properties.values, strict=False)
    # Ignition puts a level of its own in the upper bits.
    return any(
        key == "Quality" and (code.int_value or code.long_value) & 0xFFFF != GOOD
        for key, code in properties
    )
