"""The recursive least-squares update, on Bierman's factors P = U D U'.

The factors keep P positive in floating point, which the textbook update does not. They are also
nested: their first j columns are those of the regression on the first j regressors alone.
"""

from typing import Any

from .compiling import Floats, inline

# Forgetting takes at most this many times the information that a sample brings.
REPLACEMENT = 2.0


@inline
def triangle(size: Any) -> Any:
    """How many numbers lie above the diagonal."""
    return size * (size - 1) // 2


@inline
def update_columns(
    upper: Floats,
    diagonal: Floats,
    ceiling: Floats,
    x: Floats,
    forgetting: float,
    gain: Floats,
    start: int,
    stop: int,
    scale: float,
) -> float:
    """Takes `x` into columns `start` to `stop`; `upper` holds U's columns end to end.

    Begin at column 0 with the sample's variance as `scale`. Afterwards the weights of the first
    `stop` regressors move by `gain * error / scale`, with the scale returned.

    Each column forgets only as far as the sample informs it, and never beyond its prior, so a
    direction that the data leave alone cannot wind up.
    """
    most = 1 / forgetting - 1
    inverse = 1 / scale
    for j in range(start, stop):
        column, novelty = upper[triangle(j) :], x[j]
        for i in range(j):
            novelty += column[i] * x[i]
        weighted = diagonal[j] * novelty
        pull = -novelty * inverse
        information = novelty * weighted * inverse
        for i in range(j):
            entry = column[i]
            column[i] = entry + pull * gain[i]
            gain[i] += entry * weighted
        gain[j] = weighted
        before = scale
        scale += novelty * weighted
        inverse = 1 / scale
        forgotten = min(most, REPLACEMENT * abs(information))
        diagonal[j] = min(diagonal[j] * before * inverse * (1 + forgotten), ceiling[j])
    return scale


@inline
def set_prior(diagonal: Floats, ceiling: Floats, j: int, size: float, vagueness: float) -> None:
    """A regressor gets its prior when it first moves, by `size`, so that units do not matter."""
    if ceiling[j] == 0 and size * size > 1e-200:
        diagonal[j] = ceiling[j] = vagueness / size**2


@inline
def added_misfit(upper: Floats, diagonal: Floats, change: Floats) -> float:
    """What moving the weights by `change`, which it overwrites, adds to the squared errors."""
    total = 0.0
    for j in range(len(change) - 1, -1, -1):
        column = upper[triangle(j) :]
        for i in range(j):
            change[i] -= column[i] * change[j]
        total += change[j] ** 2 / diagonal[j] if diagonal[j] > 0 else 0.0
    return total
