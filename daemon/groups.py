"""Sorts models into pools: one for each method and shape."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from ..estimators.interface import Shape
from ..estimators.options import Method
from ..estimators.pool import Pool, make_pool
from ..estimators.state import Saved, prefixed, under
from .config import Model
from .grid import Rows
from .layout import row_width, wire


class Group(NamedTuple):
    """The models that share a pool, in the order of its slots."""

    pool: Pool
    width: int
    members: list[int]


def make_groups(
    models: Sequence[Model],
    worker: Executor | None,
    methods: Callable[[Model], Iterable[tuple[Method, int]]] = lambda m: [(m.estimator, m.horizon)],
) -> list[Group]:
    """`methods` gives a model's estimators, each with its horizon."""
    kinds: dict[tuple[Method, Shape, int], list[int]] = defaultdict(list)
    for m, model in enumerate(models):
        for method, horizon in methods(model):
            shape = Shape(len(model.inputs), len(model.outputs), model.feedthrough, horizon)
            kinds[method, shape, row_width(model)].append(m)
    groups = []
    for (method, shape, width), members in kinds.items():
        groups.append(Group(pool := make_pool(method, shape, len(members)), width, members))
        pool.worker = worker
        for slot, m in enumerate(members):
            wire(models[m], pool.wiring(slot))
    return groups


class Rivals:
    """The estimators under `compare`. They see the same rows, and publish only their rank."""

    def __init__(self, models: Sequence[Model], worker: Executor | None) -> None:
        self.groups = make_groups(models, worker, lambda model: [(one, 0) for one in model.compare])
        self._slots = np.full((len(self.groups), len(models)), -1)
        for slots, group in zip(self._slots, self.groups, strict=True):
            slots[group.members] = range(len(group.members))

    def places(self, m: int) -> list[tuple[Pool, int]]:
        pairs = zip(self.groups, self._slots[:, m].tolist(), strict=True)
        return [(group.pool, slot) for group, slot in pairs if slot >= 0]

    def learn(self, rows: Rows) -> None:
        for g, (pool, width, _) in enumerate(self.groups):
            own = rows.part(np.flatnonzero(self._slots[g, rows.models] >= 0))
            values = own.values[:, :width].copy()
            pool.update(self._slots[g, own.models], values, own.restarts, own.numbers)
            pool.changes.clear()

    def save(self, m: int) -> Saved:
        parts = (prefixed(_prefix(pool), pool.save(slot)) for pool, slot in self.places(m))
        return {name: array for part in parts for name, array in part.items()}

    def restore(self, m: int, saved: Saved) -> None:
        """One that is new to the model starts afresh."""
        for pool, slot in self.places(m):
            if own := under(_prefix(pool), saved):
                pool.restore(slot, own)


def _prefix(pool: Pool) -> str:
    return f"compare.{pool.method.label}."
