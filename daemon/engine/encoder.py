"""Encodes predictions: all of a block's numbers in one call, poured into each model's template.

Building an object for each prediction costs five times as much.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import msgspec
import numpy as np
import orjson
from numpy.typing import NDArray

from ...adapters.mqtt.messages import BATCH_TOPIC, encode, topic_for
from ...adapters.results import Block, seconds
from ...estimators.core import Floats, Integers, kernel

LARGEST_BATCH = 500
FIGURES = ("measured", "predicted", "low", "high", "next", "free_since")
CELL = 0  # Where a template takes a number. Encoded text never holds this byte.
OPENING, COMMA, CLOSING = b"[,]"

Bytes = NDArray[np.uint8]


class Names(NamedTuple):
    model: str
    outputs: Sequence[str]
    horizon: int


@kernel
def _pour(
    templates: Bytes,
    starts: Integers,
    models: Integers,
    numbers: Bytes,
    text: Bytes,
    ends: Integers,
) -> None:
    """`numbers` is a JSON array. A comma follows each prediction, at its place in `ends`."""
    read = written = np.uint64(1)
    one = np.uint64(1)  # Unsigned, an index needs no test for counting from the end.
    for r in range(len(models)):
        for place in range(np.uint64(starts[models[r]]), np.uint64(starts[models[r] + 1])):
            if templates[place] != CELL:
                text[written] = templates[place]
                written += one
                continue
            while numbers[read] != COMMA and numbers[read] != CLOSING:
                text[written] = numbers[read]
                read += one
                written += one
            read += one
        text[written] = COMMA
        ends[r] = written
        written += one


class PredictionEncoder:
    def __init__(self, names: Sequence[Names], batch: bool) -> None:
        self._batch = batch
        self._topics = [topic_for("prediction", one.model) for one in names]
        templates = [_template(*one) for one in names]
        self._templates = np.frombuffer(b"".join(templates), np.uint8)
        self._starts = np.array([0, *accumulate(map(len, templates))], np.int64)
        self._longest = max(map(len, templates)) + 1
        self._poured(np.empty(0, np.int64), np.empty(0))  # Compiles.

    def messages(self, block: Block) -> list[tuple[str, bytes]]:
        """Topics and payloads."""
        table = _numbers_of(block)
        messages = []
        for start in range(0, len(table), LARGEST_BATCH):
            models = block.models[start : start + LARGEST_BATCH]
            text, ends = self._poured(models, table[start : start + LARGEST_BATCH].ravel())
            if self._batch:
                text[0] = OPENING
                text[ends[-1]] = CLOSING
                messages.append((BATCH_TOPIC, text[: ends[-1] + 1].tobytes()))
            else:
                whole = text[: ends[-1]].tobytes()
                spans = pairwise([0, *ends.tolist()])
                messages += [
                    (self._topics[m], whole[comma + 1 : end])
                    for m, (comma, end) in zip(models.tolist(), spans, strict=True)
                ]
        return messages

    def _poured(self, models: Integers, values: Floats) -> tuple[Bytes, Integers]:
        numbers = orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)  # NaN becomes null.
        text = np.empty(len(numbers) + len(models) * self._longest, np.uint8)
        ends = np.empty(len(models), np.int64)
        _pour(self._templates, self._starts, models, np.frombuffer(numbers, np.uint8), text, ends)
        return text, ends


def _numbers_of(block: Block) -> Floats:
    """By row, in the order of the template's cells."""
    count, outputs = block.measured.shape
    table = np.empty((count, 1 + outputs * len(FIGURES) + block.forecasts[:1].size))
    table[:, 0] = seconds(block.times)
    by_output = table[:, 1:].reshape(count, outputs, -1)
    for place, figure in enumerate(FIGURES):
        by_output[:, :, place] = getattr(block, figure)
    if block.forecasts.size:
        by_output[:, :, len(FIGURES) :] = block.forecasts.reshape(count, outputs, -1)
    return table


def _template(model: str, outputs: Sequence[str], horizon: int) -> bytes:
    cell = msgspec.Raw(bytes([CELL]))
    output: dict[str, object] = dict.fromkeys(FIGURES, cell)
    if horizon:
        output |= dict.fromkeys(("forecast", "forecast_low", "forecast_high"), (cell,) * horizon)
    return encode({"model": model, "time": cell, "outputs": dict.fromkeys(outputs, output)})
