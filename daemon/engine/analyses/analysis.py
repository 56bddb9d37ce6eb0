"""How an analysis plugs into the engine. It overrides only the steps that it needs."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ....adapters.results import Block, Event, ModelReport, Standing
from ....estimators.core import Floats, Integers, Saved
from ....estimators.online import Change, Job
from ...config.types import Model
from ..grid import Rows
from ..pools import Pools


class Fleet(NamedTuple):
    """What an analysis may see of the engine. A model goes by its number `m`."""

    names: Sequence[str]
    models: Sequence[Model]
    pools: Pools  # Of the models' own estimators.
    worker: Executor | None
    heirs: Mapping[int, int]  # After an edit, the new numbers of the unchanged models by their old.
    is_whole_record: bool  # It has one model, and all its rows are to be judged at the end.


class Batch(NamedTuple):
    """Rows that one pool has just learnt. They may be of models that do not want the analysis."""

    rows: Rows
    block: Block  # Their predictions.
    changes: Mapping[int, Sequence[Change]]  # By model, those that the pool found in these rows.

    def by_model(self) -> Iterator[tuple[int, Integers]]:
        """Each model, with the places of its rows."""
        order = np.argsort(self.rows.models, kind="stable")
        models, starts = np.unique(self.rows.models[order], return_index=True)
        return zip(models.tolist(), np.split(order, starts[1:]), strict=True)


class Part(NamedTuple):
    """A piece of saved state that an edit can add or remove, while the model itself stays."""

    prefix: str  # Of its arrays' names.
    title: str | None  # None if it is not worth setting aside.
    basis: Hashable  # What its state rests on.
    tuning: Hashable = None  # Tells apart those of one basis.
    borrows: bool = False  # Failing one of its own basis, it copies any of the same prefix.


class Analysis:
    """One serves all the models that want it. Like the engine, it does no I/O and reads no clock.

    After an edit, `earlier` holds the state of the fleet's `heirs`.
    """

    prefix: ClassVar[str]  # Of the names that it saves under.

    def __init__(self, fleet: Fleet, earlier: Self | None) -> None:
        self.fleet = fleet

    @staticmethod
    def is_wanted(model: Model) -> bool:
        raise NotImplementedError

    def compile(self) -> None:
        """Loads or compiles now what a later call would stall on."""

    def see(self, batch: Batch, events: list[Event]) -> Block:
        """Takes in new rows. It may add to `events`, and to the block that it returns."""
        return batch.block

    def see_late(self, m: int, number: int, outputs: Floats) -> None:
        """Takes in measurements of a row that has gone."""

    def take_events(self) -> list[Event]:
        """Those that its periodic work has given."""
        return []

    @staticmethod
    def jobs_in(model: Model) -> int:
        """How much periodic work it has, in fits of one channel. With 0, `freeze` is not called."""
        return 0

    def freeze(self, m: int) -> Job[Any]:
        """Periodic work on the rows so far."""
        raise NotImplementedError

    def pause(self, m: int) -> int:
        """The rows after which that is worth doing again."""
        raise NotImplementedError

    def conclude(self, m: int) -> None:
        """Does all periodic work now."""
        if self.jobs_in(self.fleet.models[m]):
            self.freeze(m).run()

    @staticmethod
    def parts(model: Model) -> list[Part]:
        """All that it saves for this model, with prefixes as `save` names them."""
        return []

    def save(self, m: int) -> Saved:
        return {}

    def restore(self, m: int, saved: Saved) -> None:
        """A part that is missing starts afresh. Raises ValueError if one does not fit."""

    def report(self, m: int, report: ModelReport) -> None:
        """Adds its findings to the model message."""

    def evidence(self, m: int) -> dict[str, Any]:
        """By output, a copy of the data that its findings rest on, for the page to draw."""
        return {}

    def summarise(self, m: int, standing: Standing) -> None:
        """Adds to what the metrics and the fleet's list show. This must be quick."""
