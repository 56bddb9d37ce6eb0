"""All the loops of a running fleet, the worst first, laid out like those of an audit."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from ...adapters.results import Standing
from ...estimators.loops import LoopHealth, SharedCycle
from ..config.types import Model
from .summaries import summarise

MOST_LISTED = 100  # Of the ill loops, and likewise of the others.
STALE = LoopHealth(reason="Its data are stale.")


class RankedLoop(msgspec.Struct, gc=False):
    name: str  # As a group's members go by.
    model: str
    output: str
    pv_unit: str | None
    op_unit: str | None
    health: LoopHealth


class LoopRanking(msgspec.Struct):
    counts: dict[str, int]  # Of the three lists, before they were cut.
    ill: list[RankedLoop]
    unjudged: list[RankedLoop]
    healthy: list[RankedLoop]
    groups: list[SharedCycle]


def rank_loops(
    standings: Iterable[Standing], models: Mapping[str, Model], now: float
) -> LoopRanking:
    loops = [loop for one in standings for loop in _loops_of(one, models[one.model], now)]
    ill = [loop for loop in loops if loop.health.findings]
    unjudged = [loop for loop in loops if loop.health.severity is None]
    healthy = [loop for loop in loops if not (loop.health.findings or loop.health.severity is None)]
    groups = {tuple(group.members): group for loop in ill if (group := loop.health.group)}
    counts = {"ill": len(ill), "unjudged": len(unjudged), "healthy": len(healthy)}
    return joined_rankings([LoopRanking(counts, ill, unjudged, healthy, list(groups.values()))])


def joined_rankings(parts: Sequence[LoopRanking]) -> LoopRanking:
    """Of one shard or several."""

    def first(loops: Iterable[RankedLoop]) -> list[RankedLoop]:
        return sorted(loops, key=lambda one: (-(one.health.severity or 0), one.name))[:MOST_LISTED]

    counts = Counter({"ill": 0, "unjudged": 0, "healthy": 0})
    for part in parts:
        counts.update(part.counts)
    return LoopRanking(
        counts=dict(counts),
        ill=first(loop for part in parts for loop in part.ill),
        unjudged=first(loop for part in parts for loop in part.unjudged),
        healthy=first(loop for part in parts for loop in part.healthy),
        groups=[group for part in parts for group in part.groups][:MOST_LISTED],
    )


def _loops_of(standing: Standing, model: Model, now: float) -> Iterable[RankedLoop]:
    healths = {name: output.loop for name, output in standing.outputs.items() if output.loop}
    is_stale = bool(healths) and summarise(standing, now).verdict == "stale"
    for output, health in healths.items():
        own = model.outputs[output]
        yield RankedLoop(
            name=standing.model if len(healths) == 1 else f"{standing.model}/{output}",
            model=standing.model,
            output=output,
            pv_unit=own.unit,
            op_unit=model.inputs[own.valve or next(iter(model.inputs))].unit,
            health=STALE if is_stale else health,
        )
