"""InfluxDB line protocol. A tag is the series, with its keys sorted, then / and the field."""

import functools
import math
import re

from ..meanings import number
from .reader import Found, Heard, Reader, Refuse
from .values import Columns, Refusal

# U+FFFD stands for bytes that are not UTF-8. They do no harm in a string, but do in a name.
_SERIES = r"(?!#)(?:[^\\ \n\ufffd]++|\\.)++"
_NAME = r"(?:[^\\, =\n\ufffd]++|\\.)++"
_STRING = r'"(?:[^\\"]++|\\(?s:.))*+"'  # It may run over several lines.
_VALUE = rf'{_STRING}|[^,"\s]++'
_FIELD = re.compile(rf"({_NAME})=({_VALUE})")
_POINT = re.compile(
    rf"[ \t]*+(?P<series>{_SERIES}) ++(?P<fields>{_NAME}=(?:{_VALUE})(?:,{_NAME}=(?:{_VALUE}))*+)"
    r"(?: ++(?P<time>-?\d{1,19}))?[ \t\r]*+(?:\n|\Z)"
)
_LINE = re.compile(r".*\n?")
_BETWEEN_KEYS = re.compile(r"(?<!\\),")
_BYTE_ORDER_MARK = "\ufeff"
_TRUTH = {"t": 1.0, "true": 1.0, "f": 0.0, "false": 0.0}
_INTEGER_MARKS = "iu"
# Characters in all the tag names of a point that is remembered. With a series that never comes
# again, as when a tag counts batches, larger points would fill the cache with hundreds of MB.
LARGEST_REMEMBERED = 16_384

type _Fields = tuple[tuple[str, ...], list[float]]  # The names as written, and the values.


class Influx(Reader):
    def __init__(self, refuse: Refuse) -> None:
        self._refuse = refuse

    def read(self, heard: Heard) -> list[Found]:
        text = heard.payload.decode("utf-8", "replace").removeprefix(_BYTE_ORDER_MARK)
        tags = Columns(heard.topic, [], [], [])
        malformed: list[str] = []
        place = 0
        while place < len(text):
            point = _POINT.match(text, place)
            line = point or _LINE.match(text, place)
            assert line
            place = line.end()
            if point and _add_point(point, tags):
                continue
            if line[0].strip()[:1] not in ("", "#"):
                malformed.append(line[0].strip())
        if not tags.names and malformed:
            raise Refusal("unreadable", f"not line protocol: {malformed[0][:60]!r}")
        if not tags.names:
            raise Refusal("no_field", "it holds no field with a number")
        for bad in malformed:
            self._refuse("unreadable", heard.topic, f"one line is not line protocol: {bad[:60]!r}")
        return [Found(heard, tags)]


def _add_point(point: re.Match[str], tags: Columns) -> bool:
    """False if all of its values are malformed. One that is among others is a bad reading."""
    series, fields, time = point.groups()
    if not (found := _bare_numbers(fields) or _any_values(fields)):
        return False
    names, values = found
    is_small = len(series) * len(names) + len(fields) <= LARGEST_REMEMBERED
    tags.names.extend((_remembered_tag_names if is_small else _tag_names)(series, names))
    tags.values.extend(values)
    tags.times.extend([time and int(time)] * len(values))
    return True


def _bare_numbers(fields: str) -> _Fields | None:
    """As `_any_values`, for the usual fields: finite numbers, under names without an escape."""
    words = fields.replace("=", ",").split(",")
    if "\\" in fields or '"' in fields or len(words) != 2 * (fields.count(",") + 1):
        return None
    try:
        values = [float(word.rstrip(_INTEGER_MARKS)) for word in words[1::2]]
    except ValueError:
        return None
    return (tuple(words[::2]), values) if math.isfinite(sum(values)) else None


def _any_values(fields: str) -> _Fields | None:
    names = []
    values = []
    well_formed = False
    for name, text in _FIELD.findall(fields):
        try:
            value = _value(text)
            well_formed = True
        except ValueError:
            value = math.nan
        if text[0] != '"' or not math.isnan(value):
            names.append(name)
            values.append(value)
    return (tuple(names), values) if well_formed else None


def _tag_names(series: str, names: tuple[str, ...]) -> list[str]:
    prefix = _series(series)
    return [f"{prefix}/{_unescaped(name)}" for name in names]


_remembered_tag_names = functools.lru_cache(1024)(_tag_names)  # As many as the series below.


@functools.lru_cache(1024)
def _series(text: str) -> str:
    measurement, *keys = _BETWEEN_KEYS.split(text)
    keys.sort(key=lambda pair: pair.split("="))
    return _unescaped(",".join([measurement, *keys]))


def _unescaped(text: str) -> str:
    return re.sub(r"\\([ ,=])", r"\1", text) if "\\" in text else text


def _value(text: str) -> float:
    if text[0] == '"':
        return number(text[1:-1])
    if (truth := _TRUTH.get(text.lower())) is not None:
        return truth
    value = float(text.rstrip(_INTEGER_MARKS))
    return value if math.isfinite(value) else math.nan
