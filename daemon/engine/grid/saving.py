"""One model's part of the grid as plain arrays. Signals go by name, so that some may be added."""

from collections.abc import Mapping, Sequence

import numpy as np

from ....estimators.core import Legend
from .queues import insert, remove_first, with_room
from .state import NONE, REASONS, State

_LEGEND = Legend("refusals", REASONS, counts=("refused",))

# These follow from the configuration, or from where the nodes happen to lie.
_LAYOUT = {"period", "wait", "start", "stop", "touched", "model", "place", "kind", "welcome_late"}
_LAYOUT |= {"first", "last", "waiting", "before", "after", "lowest", "highest", "longest_hold"}
_LAYOUT |= {"is_input", "is_output", "feedthrough"}


def save(state: State, m: int, names: Sequence[str]) -> dict[str, np.ndarray]:
    model = np.asarray(state.models)[m : m + 1]
    nodes = np.asarray(state.nodes)
    signals = np.asarray(state.signals)[model["start"][0] : model["stop"][0]]
    waiting = []
    after = nodes["after"]
    for node in signals["first"].tolist():
        while node != NONE:
            waiting.append(node)
            node = after[node]
    saved = {"names": np.array(names), "refused": state.refused[m].copy()} | _LEGEND.save()
    saved["owners"] = np.repeat(np.arange(len(signals)), signals["waiting"])
    for part, table in (("model", model), ("signal", signals), ("node", nodes[waiting])):
        saved |= {f"{part}.{field}": table[field].copy() for field in _fields(table)}
    return saved


def restore(state: State, m: int, names: Sequence[str], saved: Mapping[str, np.ndarray]) -> State:
    saved = _LEGEND.renumbered(dict(saved))
    state = with_room(state, len(saved["owners"]))
    models, signals, nodes = map(np.asarray, (state.models, state.signals, state.nodes))
    for field in _fields(models):
        models[field][m] = saved[f"model.{field}"][0]
    state.refused[m] = saved["refused"]
    state.shared.deadline = min(state.shared.deadline[0], models["deadline"][m])
    earlier = saved["names"].tolist()
    for s, name in enumerate(names, models["start"][m]):
        while signals["waiting"][s]:
            remove_first(state, state.signals[s])
        if name not in earlier:
            continue
        old = earlier.index(name)
        for field in _fields(signals):
            signals[field][s] = saved[f"signal.{field}"][old]
        for k in np.flatnonzero(saved["owners"] == old):
            node = insert(state, state.signals[s], saved["node.stamp"][k])
            for field in _fields(nodes):
                nodes[field][node] = saved[f"node.{field}"][k]
    return state


def take_over(state: State, earlier: State, heirs: Mapping[int, int]) -> State:
    """As saving and restoring each of the models in `heirs`, but all at once."""
    old_models = list(heirs)
    new_models = list(heirs.values())
    for field in _fields(state.models):
        state.models[field][new_models] = earlier.models[field][old_models]
    state.refused[new_models] = earlier.refused[old_models]
    state.shared[:] = earlier.shared
    state = state._replace(nodes=earlier.nodes.copy())

    heir_of = np.full(len(earlier.models), NONE)
    heir_of[old_models] = new_models
    owners = heir_of[earlier.signals.model]
    staying = owners != NONE
    places = state.models.start[owners[staying]] + earlier.signals.place[staying]
    state.signals[places] = earlier.signals[staying]
    state.signals.model[places] = owners[staying]
    for leaving in earlier.signals[~staying & (earlier.signals.waiting > 0)]:
        while leaving.waiting:
            remove_first(state, leaving)
    return state


def _fields(table: np.ndarray) -> list[str]:
    return [field for field in table.dtype.names or () if field not in _LAYOUT]
