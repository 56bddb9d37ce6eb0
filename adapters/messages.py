"""The topics and JSON payloads that duhamel publishes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from .results import Block, Event, seconds

PREFIX = "duhamel"
BATCH_TOPIC = f"{PREFIX}/prediction"
LARGEST_BATCH = 500

encode = msgspec.json.Encoder().encode  # It writes NaN as null.


def topic_for(kind: str, name: str) -> str:
    return f"{PREFIX}/{kind}/{name}"


def probe_topics(model: str, source: str) -> tuple[str, str]:
    """Of the bias, and of the commands."""
    return topic_for("probe", f"{model}/{source}"), topic_for("command/probe", f"{model}/{source}")


class Outgoing(NamedTuple):
    topic: str
    payload: bytes
    retain: bool = False


def cleared_model(name: str) -> Outgoing:
    """An empty retained message removes the one before."""
    return Outgoing(topic_for("model", name), b"", retain=True)


def event_message(event: Event, instance: str = "") -> Outgoing:
    return Outgoing(topic_for("event", event.model or instance), encode(event))


class Names(NamedTuple):
    model: str
    outputs: Sequence[str]
    horizon: int


class PredictionEncoder:
    """Encodes all of a block's numbers in one call, and pours them into each model's template.

    Building an object for each prediction costs twice as much.
    """

    def __init__(self, names: Sequence[Names], batch: bool) -> None:
        self._batch = batch
        self._topics = [topic_for("prediction", one.model) for one in names]
        self._templates = [_template(*one) for one in names]

    def messages(self, block: Block) -> Iterator[tuple[str, bytes]]:
        count, outputs = block.measured.shape
        figures = block.measured, block.predicted, block.low, block.high, block.next
        by_output = np.dstack([*figures, block.forecasts.reshape(count, outputs, -1)])
        table = np.column_stack([seconds(block.times), by_output.reshape(count, -1)])
        for start in range(0, count, LARGEST_BATCH):
            models = block.models[start : start + LARGEST_BATCH].tolist()
            cells = encode(table[start : start + LARGEST_BATCH].ravel().tolist())[1:-1].split(b",")
            templates = [self._templates[m] for m in models]
            text = (b"," if self._batch else b"\n").join(templates) % tuple(cells)
            if self._batch:
                yield BATCH_TOPIC, b"[%b]" % text
            else:
                yield from zip([self._topics[m] for m in models], text.split(b"\n"), strict=True)


def _template(model: str, outputs: Sequence[str], horizon: int) -> bytes:
    cell = msgspec.Raw(b"\0")  # Encoded text never holds this byte.
    output: dict[str, object] = dict.fromkeys(
        ("measured", "predicted", "low", "high", "next"), cell
    )
    if horizon:
        output |= dict.fromkeys(("forecast", "forecast_low", "forecast_high"), (cell,) * horizon)
    text = encode({"model": model, "time": cell, "outputs": dict.fromkeys(outputs, output)})
    return text.replace(b"%", b"%%").replace(b"\0", b"%b")
