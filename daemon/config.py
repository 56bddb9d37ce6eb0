"""What a configuration holds. config_file.py reads it from YAML."""

import re
from decimal import Decimal
from typing import Annotated, Literal, Self

import msgspec
from msgspec import Meta

from ..adapters.broker import parse_address, parse_url
from ..adapters.messages import PREFIX
from ..adapters.stamps import SECOND
from ..estimators.options import DEFAULT, AnyMethod, method_named

MOST_SIGNALS = 64  # Inputs of one model, and likewise its outputs.
LONGEST_HORIZON = 1000
UNITS = {"ms": SECOND // 1000, "s": SECOND, "min": 60 * SECOND, "h": 3600 * SECOND}
UNITS["d"] = 24 * UNITS["h"]
SHORTEST_WAIT = 2 * SECOND


class Text(str):
    """Text that checks itself when it is read from a file."""

    @classmethod
    def parse(cls, text: str) -> Self:
        if not text or not text.isprintable() or len(text.encode()) > 1000:
            raise ValueError("it must be 1 to 1,000 printable characters")
        cls.check(text)
        return cls(text)

    @staticmethod
    def check(text: str) -> object: ...


class Name(Text):
    @staticmethod
    def check(text: str) -> None:
        if re.search("[/+#]", text):
            raise ValueError("this name becomes part of a topic, so it cannot hold /, + or #")


class Topic(Text):
    @staticmethod
    def check(text: str) -> None:
        if re.search("[+#]", text):
            raise ValueError("a signal needs one exact topic, without the wildcards + and #")
        if text.startswith(f"{PREFIX}/"):
            raise ValueError(f"duhamel publishes under {PREFIX}/, and would feed on its own output")


class Url(Text):
    check = staticmethod(parse_url)


class Address(Text):
    check = staticmethod(parse_address)


class Duration(int):
    """Nanoseconds."""

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"(\d*\.?\d+) ?([a-z]+)", text.strip())
        if not match or match[2] not in UNITS:
            units = ", ".join(UNITS)
            raise ValueError(f"{text!r} needs a number and a unit ({units}), such as 1s or 100ms")
        duration = cls(Decimal(match[1]) * UNITS[match[2]])
        if not UNITS["ms"] <= duration <= 31 * UNITS["d"]:
            raise ValueError(f"{text!r} is not between 1ms and 31d")
        return duration


class Section(msgspec.Struct, forbid_unknown_fields=True, frozen=True): ...


class Signal(Section, frozen=True):
    topic: Topic
    field: Text | None = None
    time_field: Text | None = None


class Input(Signal, frozen=True):
    hold: bool | None = None


class Output(Signal, frozen=True):
    setpoint: Signal | None = None


class Model(Section, frozen=True):
    period: Duration
    inputs: Annotated[dict[Text, Input], Meta(min_length=1, max_length=MOST_SIGNALS)]
    outputs: Annotated[dict[Text, Output], Meta(min_length=1, max_length=MOST_SIGNALS)]
    estimator: AnyMethod = method_named(DEFAULT)  # type: ignore[assignment]
    horizon: Annotated[int, Meta(ge=0, le=LONGEST_HORIZON)] = 0
    feedthrough: bool = False
    enabled: Signal | None = None
    wait: Duration | None = None

    def __post_init__(self) -> None:
        seen: dict[tuple[str, str | None], str] = {}
        for name, signal in (*self.inputs.items(), *self.outputs.items()):
            if name in seen.values():
                raise ValueError(f"{name!r} is both an input and an output")
            if (other := seen.setdefault((signal.topic, signal.field), name)) != name:
                raise ValueError(f"{other!r} and {name!r} have the same topic and field")

    @property
    def longest_wait(self) -> int:
        return self.wait or max(self.period, SHORTEST_WAIT)


class Mqtt(Section, frozen=True):
    url: Url
    client_id: Text | None = None
    version: Literal["auto", "5", "3.1.1"] = "auto"
    keepalive: Duration = Duration(30 * SECOND)
    prediction_qos: Annotated[int, Meta(ge=0, le=1)] = 0


class Config(Section, frozen=True):
    mqtt: Mqtt
    models: Annotated[dict[Name, Model], Meta(min_length=1)]
    http: Address = Address("127.0.0.1:9464")
    state: Text = Text("state")
    publish: Literal["each", "batch"] = "each"
    instance: Name | None = None
    refresh: Duration = Duration(5 * SECOND)
