"""Saves and restores any estimator's state as plain arrays, by field name."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from .migration import FORMAT, Saved, as_array, as_text, upgraded


class Legend(NamedTuple):
    """The names of some codes. It is saved beside them, so that their numbers may change."""

    title: str
    names: tuple[str, ...]  # By code.
    codes: tuple[str, ...] = ()  # The arrays that hold such codes,
    counts: tuple[str, ...] = ()  # and those whose last axis is by code.

    def save(self) -> Saved:
        return {f"legend.{self.title}": as_array(" ".join(self.names))}

    def renumbered(self, saved: Saved) -> Saved:
        """With today's numbers. Raises ValueError for a name that is gone."""
        if (legend := saved.get(f"legend.{self.title}")) is None:
            raise ValueError(f"the saved state is of another estimator: see {self.title!r}")
        earlier = tuple(as_text(legend).split())
        if earlier == self.names:
            return saved
        if gone := set(earlier) - set(self.names):
            raise ValueError(f"the saved state has the unknown code {min(gone)!r}")
        numbers = np.array([self.names.index(name) for name in earlier])
        changed = {name: numbers[saved[name]] for name in self.codes}
        for name in self.counts:
            counts = saved[name]
            changed[name] = np.zeros((*counts.shape[:-1], len(self.names)), counts.dtype)
            changed[name][..., numbers] = counts
        return saved | changed


def fields(state: Any, prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """Every array of a nested named tuple, and every field of its records, as a view."""
    for name, value in state._asdict().items():
        if name.startswith(("scratch", "fixed")):
            continue
        if hasattr(value, "_asdict"):
            yield from fields(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray):
            for field in value.dtype.names or ():
                yield f"{prefix}{name}.{field}", np.asarray(value[field])
            if not value.dtype.names:
                yield prefix + name, value


def save(arrays: Mapping[str, np.ndarray], part: slice) -> Saved:
    saved = {name: array[part].copy() for name, array in arrays.items()}
    return saved | {"format": np.array(FORMAT)}


def restore(arrays: Mapping[str, np.ndarray], part: slice, saved: Saved) -> None:
    """Raises ValueError, and changes nothing, if `saved` is of another estimator or shape."""
    for name, array in arrays.items():
        if name not in saved or np.shape(saved[name]) != array[part].shape:
            raise ValueError(f"the saved state is of another estimator or shape: see {name!r}")
    for name, array in arrays.items():
        array[part] = saved[name]


def prefixed(prefix: str, saved: Saved) -> Saved:
    return {prefix + name: array for name, array in saved.items()}


def under(prefix: str, saved: Saved) -> Saved:
    """Undoes `prefixed`, and leaves the rest out."""
    return {name[len(prefix) :]: array for name, array in saved.items() if name.startswith(prefix)}


class Saveable:
    """An object whose state is one named tuple."""

    _state: Any

    def save(self) -> Saved:
        """The whole state as named arrays, which `numpy.savez` can write."""
        return save(dict(fields(self._state)), slice(None))

    def restore(self, saved: Mapping[str, Any]) -> None:
        restore(dict(fields(self._state)), slice(None), upgraded(saved))
