"""Puts what a pool knows of a model into its report."""

import math
from collections.abc import Mapping, Sequence

from ...adapters.results import OutputReport, Rank, Stretch, seconds
from ...estimators.advice import Tuning, tune
from ...estimators.identification import Channel
from ...estimators.online import Pool
from ..config.types import Model

HOLDING = "holding the last value"


def error_and_skill(error: float, holding: float) -> tuple[float | None, float | None]:
    return None if math.isnan(error) else error, 1 - error / holding if holding > 0 else None


def output_reports(model: Model, pool: Pool, slot: int) -> dict[str, OutputReport]:
    described, period = pool.describe(slot, seconds(model.period)), model.period
    parts = described, pool.errors(slot).tolist(), pool.taught_by(slot), pool.statuses(slot)
    return {
        name: OutputReport(
            *error_and_skill(*score),
            dict(zip(model.inputs, channels, strict=True)),
            [Stretch(seconds(a * period), seconds(b * period), share) for a, b, share in lessons],
            status,
            tuning=_tuning(model, name, channels),
        )
        for name, channels, score, lessons, status in zip(model.outputs, *parts, strict=True)
    }


def _tuning(model: Model, output: str, channels: Sequence[Channel]) -> Tuning | None:
    """For a single loop only: with more signals, it is not known which input serves which."""
    if len(model.inputs) + len(model.outputs) > 2:
        return None
    tuning, (source,) = tune(channels[0], seconds(model.period)), model.inputs.values()
    if tuning and (moved := source.span) and (measured := model.outputs[output].span):
        tuning.gain_in_percent = tuning.gain * (measured[1] - measured[0]) / (moved[1] - moved[0])
    return tuning


def rank(
    outputs: Mapping[str, OutputReport], model: Model, places: Sequence[tuple[Pool, int]]
) -> None:
    """`outputs` are those of the first place."""
    (first, slot), *others = places
    reports = [outputs, *(output_reports(model, *place) for place in others)]
    for (name, output), (_, holding) in zip(
        outputs.items(), first.errors(slot).tolist(), strict=True
    ):
        ranks = [Rank(HOLDING, *error_and_skill(holding, holding))]
        for (pool, _), report in zip(places, reports, strict=True):
            own = report[name]
            gains = {key: channel.gain for key, channel in own.inputs.items()}
            trusted = all(channel.trusted for channel in own.inputs.values())
            ranks.append(Rank(pool.method.label, own.error, own.skill, gains, trusted))
        output.ranking = sorted(ranks, key=lambda one: math.inf if one.error is None else one.error)
