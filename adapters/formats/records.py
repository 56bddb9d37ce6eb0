"""Finds the records of a gateway's message, and reads a key from many of them at once."""

from typing import Any

import msgspec

from .values import ABSENT, find

type Scopes = tuple[Any, ...]  # Objects that lie in one another, the innermost first.

_NESTING = (dict, list)


class Siblings(msgspec.Struct, frozen=True):
    """The records of one list or object. Of several paths, the first that is there counts."""

    cells: list[Any]
    around: Scopes
    keys: tuple[str, ...]  # Those that a `*` stood for, on the way here.
    own_keys: list[str] | None = None  # If they are the entries of an object.

    def column(self, paths: list[str]) -> list[Any]:
        """From each record, or else from the objects around it. None where it is missing."""
        if not paths:
            return [None] * len(self.cells)
        if column := self._complete_column(paths):
            return column
        shared = _first(paths, self.around)
        return [
            _first(paths, (cell,), shared) if type(cell) in _NESTING else shared
            for cell in self.cells
        ]

    def own_column(self, paths: list[str]) -> list[Any]:
        """From each record alone. One that is no object stands for itself."""
        if not paths:
            return self.cells
        return self._complete_column(paths) or [
            _first(paths, (cell,)) if type(cell) is dict else cell for cell in self.cells
        ]

    def keys_under(self, numbers: list[int]) -> list[str] | None:
        """Each record's key, by the first of the numbers that has one. The outermost is 1."""
        for number in numbers:
            if number <= len(self.keys):
                return [self.keys[number - 1]] * len(self.cells)
            if self.own_keys and number == len(self.keys) + 1:
                return self.own_keys
        return None

    def _complete_column(self, paths: list[str]) -> list[Any] | None:
        """The usual case, in which the first path is a key that all of them have."""
        if type(self.cells[0]) is not dict:
            return None
        key = paths[0]
        try:
            column = [cell[key] for cell in self.cells]
        except KeyError, TypeError:
            return None
        return None if None in column else column


def siblings(
    node: Any, steps: list[str], around: Scopes = (), keys: tuple[str, ...] = ()
) -> list[Siblings]:
    """Between two steps lies a `*`: each item of a list, or each entry of an object."""
    if steps[0]:
        around = (node, *around)
        node = find(node, steps[0])
    later = steps[1:]
    if not later:
        return [] if node is ABSENT else [Siblings([node], around, keys)]
    if type(node) is list and node:
        if later == [""]:
            return [Siblings(node, around, keys)]
        return [found for child in node for found in siblings(child, later, around, keys)]
    if type(node) is dict and node:
        if later == [""]:
            return [Siblings(list(node.values()), around, keys, list(node))]
        return [
            found
            for key, child in node.items()
            for found in siblings(child, later, around, (*keys, key))
        ]
    return []


def _first(paths: list[str], scopes: Scopes, default: Any = None) -> Any:
    for scope in scopes:
        for path in paths:
            is_key = type(scope) is dict and "." not in path  # Then `find` would only be slower.
            found = scope.get(path) if is_key else find(scope, path)
            if found is not None and found is not ABSENT:
                return found
    return default
