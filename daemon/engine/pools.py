"""Sorts models into pools: of one method and shape each."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from ...estimators.core import Integers
from ...estimators.online import Pool, Shape
from ...estimators.options import Method
from ...estimators.pools import make_pool
from ..config.columns import row_width, wire
from ..config.types import Model
from .grid import Rows

VACANT = -1  # In place of a model that an edit has taken away.
MOST_MERGED = 256  # Models of a pool that an edit copies, just to keep the pools few.


class Place(NamedTuple):
    pool: Pool
    slot: int


class Kind(NamedTuple):
    """What the models of one pool have in common."""

    method: Method
    shape: Shape
    width: int  # Of their rows.

    @classmethod
    def of(cls, model: Model, method: Method, horizon: int) -> Kind:
        shape = Shape(len(model.inputs), len(model.outputs), model.feedthrough, horizon)
        return cls(method, shape, row_width(model))


class Group(NamedTuple):
    """The models that share a pool, in the order of its slots."""

    kind: Kind
    pool: Pool
    members: list[int]

    def slots(self) -> dict[int, int]:
        """By model."""
        return {m: slot for slot, m in enumerate(self.members) if m != VACANT}


class Share(NamedTuple):
    """The rows of a batch that belong to one pool, cut to its width."""

    group: Group
    slots: Integers
    rows: Rows


class Pools:
    """`kinds` gives the estimators of a model. Their order there is their rank.

    `heirs` gives the new numbers of the models that go on from the `earlier` pools. They mostly
    stay where they are, since a copy of a large pool would stall the daemon and double its memory.
    """

    def __init__(
        self,
        models: Sequence[Model],
        kinds: Callable[[Model], Sequence[Kind]],
        worker: Executor | None,
        earlier: Pools | None,
        heirs: Mapping[int, int],
    ) -> None:
        self._kinds: list[Sequence[Kind]] = [()] * len(models)
        inherited: dict[Kind, list[Group]] = defaultdict(list)
        if earlier:
            for old, new in heirs.items():
                self._kinds[new] = earlier._kinds[old]
            for group in earlier.groups:
                members = [heirs.get(m, VACANT) for m in group.members]
                inherited[group.kind].append(group._replace(members=members))
        newcomers: dict[Kind, list[int]] = defaultdict(list)
        shared: dict[Sequence[Kind], Sequence[Kind]] = {}  # One copy serves a whole fleet.
        for m in sorted(set(range(len(models))) - set(heirs.values() if earlier else ())):
            own = tuple(kinds(models[m]))
            self._kinds[m] = shared.setdefault(own, own)
            for kind in own:
                newcomers[kind].append(m)

        self.groups: list[Group] = []
        for kind in {**inherited, **newcomers}:
            staying, moving = _sort_out(inherited[kind], len(newcomers[kind]))
            self.groups += staying
            if members := [*(m for group in moving for m in group.slots()), *newcomers[kind]]:
                group = Group(kind, make_pool(kind.method, kind.shape, len(members)), members)
                group.pool.worker = worker
                _fill(group, models, moving)
                self.groups.append(group)

        ranks = max(map(len, self._kinds))
        self._group_of = np.full((ranks, len(models)), VACANT)
        self._slot_of = np.full((ranks, len(models)), VACANT)
        for g, group in enumerate(self.groups):
            slots = group.slots()
            rank = [self._kinds[m].index(group.kind) for m in slots]
            self._group_of[rank, list(slots)] = g
            self._slot_of[rank, list(slots)] = list(slots.values())
        self._is_single = len(self.groups) == 1 and self._group_of.min() != VACANT

    def compile(self) -> None:
        one_of_each = {
            (kind.method.structure, kind.shape.horizon > 0): pool for kind, pool, _ in self.groups
        }
        for pool in one_of_each.values():
            pool.compile()

    def place(self, m: int, rank: int = 0) -> Place:
        return Place(self.groups[self._group_of[rank, m]].pool, int(self._slot_of[rank, m]))

    def places(self, m: int) -> list[Place]:
        return [self.place(m, rank) for rank in range(len(self._kinds[m]))]

    def split(self, rows: Rows) -> Iterator[Share]:
        if self._is_single and len(rows.models):  # The usual fleet needs no sorting.
            yield _share(self.groups[0], self._slot_of[0], rows)
            return
        for group_of, slot_of in zip(self._group_of, self._slot_of, strict=True):
            groups = group_of[rows.models]
            for g in np.unique(groups[groups != VACANT]):
                yield _share(self.groups[g], slot_of, rows.part(np.flatnonzero(groups == g)))


def _share(group: Group, slot_of: Integers, rows: Rows) -> Share:
    values = rows.values[:, : group.kind.width].copy()
    return Share(group, slot_of[rows.models], rows._replace(values=values))


def _sort_out(groups: Sequence[Group], newcomers: int) -> tuple[list[Group], list[Group]]:
    """Those that stay, and those that join the newcomers: the half empty and the small."""
    staying: list[Group] = []
    moving: list[Group] = []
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
