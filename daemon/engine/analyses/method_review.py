"""Judges whether a classical method can be trusted. `auto` reviews itself, as part of learning."""

from typing import Any

from ....estimators.online import Job
from ....estimators.options import Classical
from ...config.types import Model
from .analysis import Analysis


class MethodReview(Analysis):
    """Its findings are the pool's, which saves them."""

    prefix = "review."

    @staticmethod
    def is_wanted(model: Model) -> bool:
        return isinstance(model.estimator, Classical)

    @staticmethod
    def jobs_in(model: Model) -> int:
        return len(model.inputs) * len(model.outputs)

    def freeze(self, m: int) -> Job[Any]:
        pool, slot = self.fleet.pools.place(m)
        job = pool.review(slot)
        assert job
        return job

    def pause(self, m: int) -> int:
        pool, slot = self.fleet.pools.place(m)
        return pool.review_pause(slot) or 0

    def conclude(self, m: int) -> None:
        """The engine has concluded the pool, which includes this."""
