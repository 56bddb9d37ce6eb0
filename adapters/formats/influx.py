"""InfluxDB line protocol. A tag is the series, with its keys sorted, then / and the field."""

import functools
import math
import re

from ..meanings import number
from .reader import Found, Heard, Reader, Refuse
from .values import Refusal, Tagged

# U+FFFD stands for bytes that are not UTF-8. They do no harm in a string, but do in a name.
_SERIES = r"(?!#)(?:[^\\ \n\ufffd]++|\\.)++"
_NAME = r"(?:[^\\, =\n\ufffd]++|\\.)++"
_STRING = r'"(?:[^\\"]++|\\(?s:.))*+"'  # It may run over several lines.
_FIELD = re.compile(rf'({_NAME})=({_STRING}|[^,"\s]++)')
_POINT = re.compile(
    rf"[ \t]*+(?P<series>{_SERIES}) ++(?P<fields>{_FIELD.pattern}(?:,{_FIELD.pattern})*+)"
    r"(?: ++(?P<time>-?\d{1,19}))?[ \t\r]*+(?:\n|\Z)"
)
_LINE = re.compile(r".*\n?")
_BETWEEN_KEYS = re.compile(r"(?<!\\),")
_TRUTH = {"t": 1.0, "true": 1.0, "f": 0.0, "false": 0.0}


class Influx(Reader):
    def __init__(self, refuse: Refuse) -> None:
        self._refuse = refuse

    def read(self, heard: Heard) -> list[Found]:
        text = heard.payload.decode("utf-8-sig", "replace")
        tags: list[Tagged] = []
        malformed: list[str] = []
        place = 0
        while place < len(text):
            point = _POINT.match(text, place)
            line = point or _LINE.match(text, place)
            assert line
            place = line.end()
            if point and (values := _values(heard.topic, point)) is not None:
                tags += values
            elif line[0].strip()[:1] not in ("", "#"):
                malformed.append(line[0].strip())
        if not tags and malformed:
            raise Refusal("unreadable", f"not line protocol: {malformed[0][:60]!r}")
        if not tags:
            raise Refusal("no_field", "it holds no field with a number")
        for bad in malformed:
            self._refuse("unreadable", heard.topic, f"one line is not line protocol: {bad[:60]!r}")
        return [Found(heard, tags)]


def _values(topic: str, point: re.Match[str]) -> list[Tagged] | None:
    """None if all of them are malformed. One that is among others is a bad reading."""
    series = _series(point["series"])
    time = point["time"] and int(point["time"])
    tags = []
    well_formed = False
    for name, text in _FIELD.findall(point["fields"]):
        try:
            value = _value(text)
            well_formed = True
        except ValueError:
            value = math.nan
        if text[0] != '"' or not math.isnan(value):
            tags.append(Tagged(topic, f"{series}/{_unescaped(name)}", value, time))
    return tags if well_formed else None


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
    value = _TRUTH[text.lower()] if text.lower() in _TRUTH else float(text.rstrip("iu"))
    return value if math.isfinite(value) else math.nan
