"""The parts of a model's state that an edit can add or remove, while the model itself stays."""

from collections.abc import Callable, Hashable, Sequence
from datetime import datetime
from typing import NamedTuple

from ...estimators.core import Saved, prefixed, under
from ..config.types import Model

FROM_A_FILE = "health from a file"


class Part(NamedTuple):
    prefix: str  # Of its arrays' names.
    title: str | None  # None if it is not worth setting aside.
    basis: Hashable  # What its state rests on.
    tuning: Hashable = None  # Tells apart those of one basis.


class Offer(NamedTuple):
    """A part's state, from the model before the edit or from the shelf."""

    part: Part
    load: Callable[[], Saved]


def parts_of(model: Model) -> list[Part]:
    parts = [
        Part(f"compare.{place}.", rival.label, rival.structure, rival)
        for place, rival in enumerate(model.compare)
    ]
    if options := model.diagnosis:
        start = options.healthy_from and datetime.fromisoformat(options.healthy_from)
        period = (start, options.healthy_for) if options.healthy_for else FROM_A_FILE
        states = (tuple(map(str.lower, options.states)), options.classifier)
        parts += [
            Part("diagnosis.health.", "health", ("health", period)),
            Part("diagnosis.gathering.", "healthy rows", ("healthy rows", period)),
            Part("diagnosis.states.", "labelled states", ("states", states)),
            Part("diagnosis.progress.", None, ("progress", period, states)),
        ]
    return parts


def offers_of(model: Model, saved: Saved) -> list[Offer]:
    held = ((part, under(part.prefix, saved)) for part in parts_of(model))
    return [Offer(part, arrays.copy) for part, arrays in held if arrays]


def without_parts(model: Model, saved: Saved) -> Saved:
    prefixes = tuple(part.prefix for part in parts_of(model))
    return {name: array for name, array in saved.items() if not name.startswith(prefixes)}


def match(wanted: Sequence[Part], offers: Sequence[Offer]) -> dict[Part, Offer]:
    """Gives each offer to one part at most: the closest likeness first, then the first offer."""
    matches: dict[Part, Offer] = {}
    for likeness in (lambda part: (part.basis, part.tuning), lambda part: part.basis):
        for part in (part for part in wanted if part not in matches):
            free = (offer for offer in offers if offer not in matches.values())
            if found := next((one for one in free if likeness(one.part) == likeness(part)), None):
                matches[part] = found
    return matches


def borrowed_health(wanted: Sequence[Part], offers: Sequence[Offer]) -> dict[Part, Offer]:
    """A diagnosis that states no period takes any health. Its own period may want it back."""
    return {
        part: offer
        for part in wanted
        for offer in reversed(offers)
        if part.basis == ("health", FROM_A_FILE) and offer.part.prefix == part.prefix
    }


def assembled(matches: dict[Part, Offer]) -> Saved:
    saved: Saved = {}
    for part, offer in matches.items():
        saved |= prefixed(part.prefix, offer.load())
    return saved
