"""Matches the names that the user gives with those in a file."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from ..errors import UserError, suggestion


class Wanted(NamedTuple):
    names: Sequence[str]  # That the signal may have in the file, the best first.
    source: Hashable  # Only signals with the same source may share a column.
    words: Sequence[str] = ()  # Of a label: what stands for 0, 1 and so on.


def folded(name: str) -> str:
    return "".join(name.casefold().split())


def find(choices: Sequence[str], names: Sequence[str], kind: str = "column") -> int:
    """The place in `names` of the first choice that is there. Case and spaces only break ties."""
    for spelling in (str, folded):
        for choice in choices:
            places = [i for i, name in enumerate(names) if spelling(name) == spelling(choice)]
            if len(places) > 1:
                raise UserError(f"there are two {kind}s named {choice!r}. Rename one.")
            if places:
                return places[0]
    asked = " or ".join(map(repr, dict.fromkeys(choices)))
    if any(mark in name for name in names for mark in "\0\ufffd"):
        raise UserError(
            f"there is no {kind} {asked}, and some names are garbled. "
            "Give --encoding, such as cp1252 or utf-16."
        )
    raise UserError(f"there is no {kind} {asked}. {suggestion(choices[0], filter(None, names))}")


def find_all(wanted: Sequence[Wanted], names: Sequence[str], kind: str = "column") -> list[int]:
    places = [find(signal.names, names, kind) for signal in wanted]
    owners: dict[int, Wanted] = {}
    for place, signal in zip(places, wanted, strict=True):
        owner = owners.setdefault(place, signal)
        if owner.source != signal.source:
            raise UserError(
                f"{owner.names[0]!r} and {signal.names[0]!r} would both be read from the {kind} "
                f"{names[place]!r}. Give each its own {kind}, named like the signal."
            )
    return places


def rejoin(pieces: Sequence[str], names: Iterable[str]) -> list[str]:
    """Mends names such as 'Inverter 1, kW', which a list on the command line cuts in two."""
    with_commas = {folded(name): name for name in names if "," in name}
    joined = []
    start = 0
    while start < len(pieces):
        for end in range(len(pieces), start + 1, -1):  # The longest run of pieces first.
            if name := with_commas.get(folded(",".join(pieces[start:end]))):
                break
        else:
            name = pieces[start]
            end = start + 1
        joined.append(name)
        start = end
    return joined
