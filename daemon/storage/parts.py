"""Matches the parts of a model's state before an edit with those that it needs afterwards."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...estimators.core import Saved, prefixed, under
from ..config.types import Model
from ..engine.analyses import parts_of
from ..engine.analyses.analysis import Part


class Offer(NamedTuple):
    """A part's state, from the model before the edit or from the shelf."""

    part: Part
    load: Callable[[], Saved]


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


def borrowed(wanted: Sequence[Part], offers: Sequence[Offer]) -> dict[Part, Offer]:
    """For the parts that take any of their kind. The offer is not used up by that."""
    return {
        part: offer
        for part in wanted
        for offer in reversed(offers)
        if part.borrows and offer.part.prefix == part.prefix
    }


def assembled(matches: dict[Part, Offer]) -> Saved:
    saved: Saved = {}
    for part, offer in matches.items():
        saved |= prefixed(part.prefix, offer.load())
    return saved
