"""Puts what a pool knows of its models into their reports and standings."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import msgspec
import numpy as np

from ...adapters.results import (
    ChannelStanding,
    ModelReport,
    OutputReport,
    OutputStanding,
    Stretch,
    seconds,
)
from ...estimators.advice import Level
from ...estimators.core import Integers
from ...estimators.identification import Channel
from ...estimators.loops import LoopHealth
from ...estimators.online import Pool, TrustedFigures
from ..config.types import Model
from .pools import Place

# The power of the period that turns each figure from rows into seconds.
PERIOD_POWERS = np.array(TrustedFigures(gain=0, slope=-1, dead_time=1, time_constant=1))


def _known(value: float) -> float | None:
    return None if math.isnan(value) else value


def error_and_skill(error: float, holding: float) -> tuple[float | None, float | None]:
    skill = 1 - error / holding if holding > 0 else None
    return _known(error), skill


def output_reports(model: Model, place: Place) -> dict[str, OutputReport]:
    pool, slot = place
    channels = pool.describe(slot, seconds(model.period))
    for channel in chain.from_iterable(channels):
        if channel.curve:
            channel.curve = replace(channel.curve, by=list(model.inputs)[int(channel.curve.by)])
    errors = pool.errors(slot).tolist()
    stretches = pool.taught_by(slot)
    statuses = pool.statuses(slot)
    return {
        name: OutputReport(
            *error_and_skill(*errors[y]),
            inputs=dict(zip(model.inputs, channels[y], strict=True)),
            taught_by=[
                Stretch(seconds(first * model.period), seconds(last * model.period), share)
                for first, last, share in stretches[y]
            ],
            status=statuses[y],
        )
        for y, name in enumerate(model.outputs)
    }


def signal_levels(model: Model, place: Place) -> dict[str, Level]:
    pool, slot = place
    signals = {**model.inputs, **model.outputs}
    levels = zip(pool.levels(slot).tolist(), pool.usual_ranges(slot), strict=True)
    return {
        name: Level(*map(_known, own), span=signal.span, usual=usual)
        for (name, signal), (own, usual) in zip(signals.items(), levels, strict=True)
    }


def typed_report(decoded: object) -> ModelReport:
    """From a model message. Raises msgspec.ValidationError."""
    report = msgspec.convert(decoded, ModelReport)
    report.levels = msgspec.convert(report.levels, dict[str, Level])
    for output in report.outputs.values():
        output.inputs = msgspec.convert(output.inputs, dict[str, Channel])
        output.loop = msgspec.convert(output.loop, LoopHealth | None)
    return report


def output_standings(
    pool: Pool, slots: slice, models: Sequence[Model]
) -> Iterator[dict[str, OutputStanding]]:
    """`models` are those in the slots. Each array is read once for all of them."""
    errors = pool.errors(slots).tolist()
    recovery_errors = pool.recovery_errors(slots).tolist()
    skipped = pool.skipped(slots)
    periods = seconds(np.array([model.period for model in models]))[:, None, None, None]
    figures = (pool.trusted_figures(slots) * periods**PERIOD_POWERS).tolist()
    doubts = pool.doubts(slots)
    for place, model in enumerate(models):
        yield {
            name: OutputStanding(
                *error_and_skill(*errors[place][y]),
                recovery_error=recovery_errors[place][y],
                skipped=nonzero_counts(skipped, (place, y)),
                channels={
                    source: ChannelStanding(*figures[place][y][u], code=doubts[place][y][u])
                    for u, source in enumerate(model.inputs)
                },
            )
            for y, name in enumerate(model.outputs)
        }


def nonzero_counts(
    by_reason: Mapping[str, Integers], index: int | tuple[int, int]
) -> dict[str, int]:
    return {reason: int(counts[index]) for reason, counts in by_reason.items() if counts[index]}
