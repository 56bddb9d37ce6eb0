"""The topics and JSON payloads that duhamel publishes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from .results import Block, Event, seconds

PREFIX = "duhamel"
BATCH_TOPIC = f"{PREFIX}/prediction"
LARGEST_BATCH = 500

encode = msgspec.json.Encoder().encode  # It writes NaN as null.


def topic_for(kind: str, name: str) -> str:
    return f"{PREFIX}/{kind}/{name}"


class Outgoing(NamedTuple):
    topic: str
    payload: bytes
    retain: bool = False


def event_message(event: Event, instance: str = "") -> Outgoing:
    return Outgoing(topic_for("event", event.model or instance), encode(event))


class Names(NamedTuple):
    model: str
    outputs: Sequence[str]


class _Output(msgspec.Struct, gc=False, omit_defaults=True):
    measured: float
    predicted: float
    low: float
    high: float
    next: float
    forecast: list[float] | None = None
    forecast_low: list[float] | None = None
    forecast_high: list[float] | None = None


class _Prediction(msgspec.Struct, gc=False):
    model: str
    time: float
    outputs: dict[str, _Output]


class PredictionEncoder:
    def __init__(self, names: Sequence[Names], batch: bool) -> None:
        self._names, self._batch = names, batch
        self._topics = {model: topic_for("prediction", model) for model, _ in names}

    def messages(self, block: Block) -> Iterator[tuple[str, bytes]]:
        figures = block.measured, block.predicted, block.low, block.high, block.next
        columns = [figure.ravel().tolist() for figure in figures]
        if horizon := block.forecasts.shape[-1]:
            columns += block.forecasts.reshape(-1, 3, horizon).transpose(1, 0, 2).tolist()
        outputs = map(_Output, *columns)
        names = [self._names[m] for m in block.models.tolist()]
        if block.measured.shape[1] == 1:  # The usual case, at a third of the cost.
            by_name = [{keys[0]: one} for (_, keys), one in zip(names, outputs, strict=True)]
        else:
            by_name = [{key: next(outputs) for key in keys} for _, keys in names]
        times = seconds(block.times).tolist()
        predictions = list(map(_Prediction, [model for model, _ in names], times, by_name))
        if self._batch:
            for start in range(0, len(predictions), LARGEST_BATCH):
                yield BATCH_TOPIC, encode(predictions[start : start + LARGEST_BATCH])
        else:
            for prediction in predictions:
                yield self._topics[prediction.model], encode(prediction)
