"""The estimators under `compare`. They see the same rows, and publish only their rank."""

import math
from typing import Any, Self

from ....adapters.results import Block, Event, ModelReport, OutputReport, Rank
from ....estimators.core import Floats, Saved, prefixed, under
from ....estimators.online import Job
from ....estimators.options import Classical
from ...config.types import Model
from ..pools import Kind, Pools
from ..reports import error_and_skill, output_reports
from .analysis import Analysis, Batch, Fleet, Part

HOLDING = "holding the last value"


class Comparison(Analysis):
    prefix = "compare."

    def __init__(self, fleet: Fleet, earlier: Self | None) -> None:
        super().__init__(fleet, earlier)
        self._rivals = Pools(
            fleet.models,
            lambda model: [Kind.of(model, rival, horizon=0) for rival in model.compare],
            fleet.worker,
            earlier._rivals if earlier else None,
            fleet.heirs,
        )

    @staticmethod
    def is_wanted(model: Model) -> bool:
        return bool(model.compare)

    def compile(self) -> None:
        self._rivals.compile()

    def see(self, batch: Batch, events: list[Event]) -> Block:
        for group, slots, rows in self._rivals.split(batch.rows):
            group.pool.update(slots, rows.values, rows.restarts, rows.numbers)
            group.pool.changes.clear()
        return batch.block

    def see_late(self, m: int, number: int, outputs: Floats) -> None:
        for pool, slot in self._rivals.places(m):
            pool.take_late(slot, number, outputs)

    @staticmethod
    def jobs_in(model: Model) -> int:
        reviewed = sum(isinstance(rival, Classical) for rival in model.compare)
        return reviewed * len(model.inputs) * len(model.outputs)

    def freeze(self, m: int) -> Job[list[Any]]:
        jobs = [job for pool, slot in self._rivals.places(m) if (job := pool.review(slot))]

        def apply(results: list[Any]) -> None:
            for job, result in zip(jobs, results, strict=True):
                job.apply(result)

        return Job(lambda: [job.compute() for job in jobs], apply)

    def pause(self, m: int) -> int:
        return max(pool.review_pause(slot) or 0 for pool, slot in self._rivals.places(m))

    def conclude(self, m: int) -> None:
        for pool, slot in self._rivals.places(m):
            pool.conclude(slot)

    @staticmethod
    def parts(model: Model) -> list[Part]:
        return [
            Part(f"{rank}.", rival.label, basis=rival.structure, tuning=rival)
            for rank, rival in enumerate(model.compare)
        ]

    def save(self, m: int) -> Saved:
        saved: Saved = {}
        for rank, (pool, slot) in enumerate(self._rivals.places(m)):
            saved |= prefixed(f"{rank}.", pool.save(slot))
        return saved

    def restore(self, m: int, saved: Saved) -> None:
        for rank, (pool, slot) in enumerate(self._rivals.places(m)):
            if own := under(f"{rank}.", saved):
                pool.restore(slot, own)

    def report(self, m: int, report: ModelReport) -> None:
        model = self.fleet.models[m]
        by_label = {model.estimator.label: report.outputs}
        for place in self._rivals.places(m):
            by_label[place.pool.method.label] = output_reports(model, place)
        pool, slot = self.fleet.pools.place(m)
        for name, (_, holding) in zip(model.outputs, pool.errors(slot).tolist(), strict=True):
            ranks = [Rank(HOLDING, *error_and_skill(holding, holding))]
            ranks += [_rank(label, outputs[name]) for label, outputs in by_label.items()]
            ranks.sort(key=lambda rank: math.inf if rank.error is None else rank.error)
            report.outputs[name].ranking = ranks


def _rank(label: str, output: OutputReport) -> Rank:
    gains = {name: channel.gain for name, channel in output.inputs.items()}
    trusted = all(channel.trusted for channel in output.inputs.values())
    return Rank(label, output.error, output.skill, gains, trusted)
