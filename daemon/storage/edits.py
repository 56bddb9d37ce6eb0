"""Carries what was learnt over to an edited configuration."""

import functools
import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Executor

import msgspec

from ...estimators.core import Saved
from ..config.types import Model
from ..engine.analyses import parts_of
from ..engine.analyses.analysis import Part
from ..engine.engine import Engine
from . import parts
from .packing import pack, pack_arrays
from .shelf import EDITED, Aside, Label, Shelf, set_aside

Source = str | Label  # Of a model's state: a model of the old engine, or a row on the shelf.


class Succession:
    """An engine that follows another. The old one is left as it is, in case this is not saved.

    The models in `unchanged` go on with the state that they have. The others start blank.
    """

    def __init__(
        self,
        old: Engine | None,
        models: Mapping[str, Model],
        unchanged: Collection[str] = (),
        worker: Executor | None = None,
    ) -> None:
        self.engine = Engine(models, worker, old, unchanged)
        self.unchanged = unchanged
        self.aside: list[Aside] = []
        self.revived: list[Label] = []

    def hand_over(
        self, name: str, earlier: Model, saved: Saved, shelved: Mapping[parts.Offer, Label]
    ) -> None:
        """Gives a model the state that it had as `earlier`, and sets aside what it has no use for.

        A part that the edit adds may come from `shelved`.
        """
        m = self.engine.places[name]
        wanted = parts_of(self.engine.models[m])
        own = parts.offers_of(earlier, saved)
        had = {(part.basis, part.tuning) for part in parts_of(earlier)}
        returning = [offer for offer in shelved if (offer.part.basis, offer.part.tuning) not in had]
        matches = parts.match(wanted, [*own, *returning])
        given = parts.borrowed(wanted, [*own, *returning]) | matches
        self.engine.restore(m, parts.without_parts(earlier, saved) | parts.assembled(given))
        self.revived += [shelved[offer] for offer in returning if offer in matches.values()]
        samples = int(self.engine.grid.rows[m])
        for offer in own:
            if samples and offer.part.title and offer not in matches.values():
                reason = f"{offer.part.title} removed"
                state = pack_arrays(offer.load())
                self.aside.append(
                    Aside(
                        name, pack(earlier), time.time(), reason, samples, state, offer.part.prefix
                    )
                )


def meaning(model: Model) -> tuple[object, ...]:
    """What learnt state rests on. All else may be edited freely."""
    signals = (
        frozenset((key, signal.topic, signal.field) for key, signal in side.items())
        for side in (model.inputs, model.outputs)
    )
    return model.period, model.feedthrough, model.estimator.structure, *signals


def in_order_of(earlier: Model, model: Model) -> Model:
    """State is by position, and the order of the names in a file means nothing."""
    inputs = {name: model.inputs[name] for name in earlier.inputs}
    outputs = {name: model.outputs[name] for name in earlier.outputs}
    return msgspec.structs.replace(model, inputs=inputs, outputs=outputs)


def succeed(
    old: Engine | None, models: Mapping[str, Model], shelf: Shelf, worker: Executor | None
) -> Succession:
    """A model takes the state of one with its meaning: its own, a renamed one's, or its own from
    before an edit that has been undone. The work is in proportion to the models that changed."""
    before = old.by_name if old else {}
    unchanged = {name: model for name, model in before.items() if models.get(name) == model}
    changed = {name: model for name, model in models.items() if name not in unchanged}
    leaving = {name: model for name, model in before.items() if name not in unchanged}
    labels = shelf.labels() if changed else []

    sources = _pair(changed, [(name, name, model) for name, model in leaving.items()])
    if orphans := {name: model for name, model in changed.items() if name not in sources}:
        edited = (label for label in labels if label.reason == EDITED)
        sources |= _pair(orphans, [(label, label.name, label.model()) for label in edited])
    ordered = {name: in_order_of(earlier, models[name]) for name, (_, earlier) in sources.items()}
    new = Succession(old, {**models, **unchanged, **ordered}, unchanged, worker)

    shelved_parts = _parts_by_layout(labels)
    for name, (source, earlier) in sources.items():
        # A part that was set aside under a name that is gone may be a renamed model's.
        shelved = {
            parts.Offer(part, functools.partial(shelf.state, label)): label
            for label, part in shelved_parts.get(_layout(earlier), ())
            if (label.name == name or label.name not in models) and label not in new.revived
        }
        if isinstance(source, Label):
            try:
                new.hand_over(name, earlier, shelf.state(source), shelved)
            except (ValueError, KeyError) as error:
                raise source.unreadable(error) from None
            new.revived.append(source)
        elif old:
            new.hand_over(name, earlier, old.save(old.places[source]), shelved)
    used = {source for source, _ in sources.values()}
    for name in leaving:
        if old and name not in used:
            new.aside += set_aside(old, old.places[name], EDITED)
    return new


def _layout(model: Model) -> tuple[object, ...]:
    return meaning(model), *model.inputs, *model.outputs


def _parts_by_layout(labels: Sequence[Label]) -> dict[object, list[tuple[Label, Part]]]:
    """The newest first."""
    found = defaultdict(list)
    for label in reversed(labels):
        if label.part:
            model = label.model()
            own = (part for part in parts_of(model) if part.prefix == label.part)
            found[_layout(model)] += [(label, part) for part in own]
    return found


def _pair(
    models: Mapping[str, Model], offers: Sequence[tuple[Source, str, Model]]
) -> dict[str, tuple[Source, Model]]:
    """Gives each offer of a source, name and definition to at most one model with its meaning.

    Several models may share a meaning, so the closest likeness goes first, and then the last offer.
    """
    pairs: dict[str, tuple[Source, Model]] = {}
    for likeness in (lambda name, _: name, lambda _, model: pack(model), lambda *_: None):
        taken = {source for source, _ in pairs.values()}
        free = defaultdict(list)
        for source, name, model in offers:
            if source not in taken:
                free[meaning(model), likeness(name, model)].append((source, model))
        for name, model in models.items():
            if name not in pairs and (alike := free[meaning(model), likeness(name, model)]):
                pairs[name] = alike.pop()
    return pairs
