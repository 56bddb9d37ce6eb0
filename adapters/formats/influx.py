"""InfluxDB line protocol. A tag is the series, with its keys sorted, then / and the field."""

import math
import re

from .values import Refusal, Tagged, number

_NAME = r"(?:\\.|[^\\, =])++"
_FIELD = re.compile(rf'({_NAME})=("(?:\\.|[^\\"])*+"|[^, "]++)')
_LINE = re.compile(
    rf"((?:\\.|[^\\ ])++) ({_FIELD.pattern}(?:,{_FIELD.pattern})*+)(?: +(?P<time>-?\d{{1,19}}))?"
)
_TRUTH = {"t": 1.0, "true": 1.0, "f": 0.0, "false": 0.0}


class Influx:
    def filters(self, topic: str) -> list[str]:
        return [topic]

    def read(self, topic: str, payload: bytes) -> list[Tagged]:
        try:
            lines = [line.strip() for line in payload.decode("utf-8-sig").split("\n")]
            return [
                one
                for line in lines
                if line[:1] not in ("", "#")
                for one in _read_line(topic, line)
            ]
        except ValueError:
            raise Refusal("unreadable", f"not line protocol: {bytes(payload[:60])!r}") from None


def _read_line(topic: str, line: str) -> list[Tagged]:
    if not (match := _LINE.fullmatch(line)):
        raise ValueError
    measurement, *keys = re.split(r"(?<!\\),", match[1])
    series, time = (
        _unescaped(",".join([measurement, *sorted(keys, key=lambda pair: pair.split("="))])),
        match["time"] and int(match["time"]),
    )
    return [
        Tagged(topic, f"{series}/{_unescaped(name)}", _value(text), time)
        for name, text in _FIELD.findall(match[2])
        if not text.startswith('"') or not math.isnan(_value(text))
    ]


def _unescaped(text: str) -> str:
    return re.sub(r"\\([ ,=])", r"\1", text) if "\\" in text else text


def _value(text: str) -> float:
    if text.startswith('"'):
        return number(text[1:-1])
    value = _TRUTH[text.lower()] if text.lower() in _TRUTH else float(text.rstrip("iu"))
    return value if math.isfinite(value) else math.nan
