"""Matches the names that the user gives with those in a file."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from ..errors import UserError, suggestion

LISTED_SERIES = 6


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


def in_full(signal: Wanted, tags: Collection[str], aliases: Mapping[str, set[str]]) -> Wanted:
    """Under the full name of its series, if it was asked for by a shorter one."""
    if not aliases:
        return signal
    for name in signal.names:
        if folded(name) in map(folded, tags):
            break
        series = sorted(tag for tag in tags if folded(name) in map(folded, aliases.get(tag, ())))
        # A device's name means its value, and not the fields that describe it.
        series = [tag for tag in series if tag.endswith("/value")] or series
        if len(series) > 1:
            listed = ", ".join(map(repr, series[:LISTED_SERIES]))
            raise UserError(f"{len(series)} series go by {name!r}. Name one in full: {listed}.")
        if series:
            return signal._replace(names=series)
    return signal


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
