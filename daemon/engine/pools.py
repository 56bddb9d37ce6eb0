"""Sorts models into pools: of one method and shape each."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from ...estimators.core import Saved, prefixed, under
from ...estimators.online import Pool, Shape
from ...estimators.options import Method
from ...estimators.pools import make_pool
from ..config.columns import row_width, wire
from ..config.types import Model
from .grid import Rows

VACANT = -1  # In place of a model that an edit has taken away.
MOST_MERGED = 256  # Models of a pool that an edit copies, just to keep the pools few.


class Group(NamedTuple):
    """The models that share a pool, in the order of its slots."""

    pool: Pool
    width: int
    members: list[int]

    def slots(self) -> dict[int, int]:
        """By model."""
        return {m: slot for slot, m in enumerate(self.members) if m != VACANT}


class Kind(NamedTuple):
    method: Method
    shape: Shape
    width: int


def make_groups(
    models: Sequence[Model],
    methods: Callable[[Model], Iterable[tuple[Method, int]]],
    worker: Executor | None,
    earlier: Sequence[Group],
    heirs: Mapping[int, int],
) -> list[Group]:
    """`methods` gives a model's estimators, each with its horizon.

    `heirs` gives the new numbers of the models that go on from the `earlier` groups. They mostly
    stay in their pools, since a copy of a large one would stall the daemon and double its memory.
    """
    inherited: dict[Kind, list[Group]] = defaultdict(list)
    for pool, width, members in earlier:
        group = Group(pool, width, [heirs.get(m, VACANT) for m in members])
        inherited[Kind(pool.method, pool.shape, width)].append(group)
    newcomers: dict[Kind, list[int]] = defaultdict(list)
    for m in sorted(set(range(len(models))) - set(heirs.values())):
        model = models[m]
        for method, horizon in methods(model):
            shape = Shape(len(model.inputs), len(model.outputs), model.feedthrough, horizon)
            newcomers[Kind(method, shape, row_width(model))].append(m)

    groups = []
    for kind in {**inherited, **newcomers}:
        staying, moving = _sort_out(inherited[kind], len(newcomers[kind]))
        groups += staying
        if members := [*(m for group in moving for m in group.slots()), *newcomers[kind]]:
            group = Group(make_pool(kind.method, kind.shape, len(members)), kind.width, members)
            group.pool.worker = worker
            _fill(group, models, moving)
            groups.append(group)
    return groups


def _sort_out(groups: Sequence[Group], newcomers: int) -> tuple[list[Group], list[Group]]:
    """Those that stay, and those that join the newcomers: the half empty and the small."""
    staying, moving = [], []
    for group in sorted(groups, key=lambda group: len(group.members)):
        count = len(group.slots())
        if count < len(group.members) / 2 or count <= min(newcomers, MOST_MERGED):
            moving.append(group)
            newcomers += count
        else:
            staying.append(group)
    return staying, moving


def _fill(group: Group, models: Sequence[Model], sources: Sequence[Group]) -> None:
    slots = group.slots()
    for m, slot in slots.items():
        wire(models[m], group.pool.wiring(slot))
    for source in sources:
        for m, slot in source.slots().items():
            group.pool.restore(slots[m], source.pool.save(slot))


class Rivals:
    """The estimators under `compare`. They see the same rows, and publish only their rank."""

    def __init__(
        self,
        models: Sequence[Model],
        worker: Executor | None,
        earlier: Rivals | None,
        heirs: Mapping[int, int],
    ) -> None:
        def methods(model: Model) -> list[tuple[Method, int]]:
            return [(rival, 0) for rival in model.compare]

        self._models = models
        self.groups = make_groups(models, methods, worker, earlier.groups if earlier else (), heirs)
        self._slots = np.full((len(self.groups), len(models)), VACANT)
        for slots, group in zip(self._slots, self.groups, strict=True):
            taken = group.slots()
            slots[list(taken)] = list(taken.values())

    def places(self, m: int) -> list[tuple[Pool, int]]:
        """In the order of `compare`."""
        pairs = zip(self.groups, self._slots[:, m].tolist(), strict=True)
        found = {group.pool.method: (group.pool, slot) for group, slot in pairs if slot != VACANT}
        return [found[rival] for rival in self._models[m].compare]

    def learn(self, rows: Rows) -> None:
        for g, (pool, width, _) in enumerate(self.groups):
            own = rows.part(np.flatnonzero(self._slots[g, rows.models] != VACANT))
            values = own.values[:, :width].copy()
            pool.update(self._slots[g, own.models], values, own.restarts, own.numbers)
            pool.changes.clear()

    def save(self, m: int) -> Saved:
        saved: Saved = {}
        for place, (pool, slot) in enumerate(self.places(m)):
            saved |= prefixed(f"compare.{place}.", pool.save(slot))
        return saved

    def restore(self, m: int, saved: Saved) -> None:
        """One that is new to the model starts afresh."""
        for place, (pool, slot) in enumerate(self.places(m)):
            if own := under(f"compare.{place}.", saved):
                pool.restore(slot, own)
