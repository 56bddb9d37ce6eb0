"""The bank's regressors, in tiers from plain to rich, as a table that one loop evaluates.

A view holds, for the output and then each input, its last LAGS values and a chain of smoothed
ones. The chain gives a long memory for few weights.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..core.compiling import Floats, Integers, inline
from ..core.vectors import push

LAGS = 6
SMOOTHING = (1 / 3, 1 / 9, 1 / 27)
DEPTH = LAGS + len(SMOOTHING)
MOST_FEATURES = 128  # With many inputs, the richer tiers are left out.
SOFTENED = -1


class Features(NamedTuple):
    differences: Integers  # Two places in the view. The view ends with a 0 and a 1.
    products: Integers  # Three earlier features, or one and SOFTENED.
    expected: Floats  # Each one's expected share in the output's change.
    tiers: Integers  # How many features each tier reaches.


def plan_features(inputs: int) -> Features:
    signals, zero = range(1 + inputs), (1 + inputs) * DEPTH
    linear: dict[tuple[int, int], tuple[int, int, float]] = {(-1, -1): (zero + 1, zero, 100)}
    products: list[tuple[int, int, int, float]] = []
    tiers: list[int] = []

    def share(signal: int) -> float:
        return 1 / inputs if signal else 1

    def add_changes(among: range, ages: range) -> None:
        for s, age in ((s, age) for s in among for age in ages):
            later = s * DEPTH + (0 if age == LAGS - 1 else age)
            size = share(s) * (0.7**age if age < LAGS - 1 else 0.3)
            linear[s, age] = later, s * DEPTH + age + 1, size

    def add(*terms: tuple[tuple[int, int] | None, ...]) -> None:
        """Each term is a product of linear features. None softens its first factor."""
        for term in terms:
            places = [SOFTENED if factor is None else list(linear).index(factor) for factor in term]
            a, b, c = (*places, 0)[:3]
            products.append((a, b, c, 0.1 / inputs))

    def end_tier() -> None:
        count = len(linear) + len(products)
        tiers.append(tiers[-1] if tiers and count > MOST_FEATURES else count)

    linear[0, -1] = 0, zero, 30
    add_changes(range(1), range(2))
    end_tier()  # No inputs, for when they do what they never did.
    for s in signals[1:]:
        linear[s, -1] = s * DEPTH, zero, 10 * share(s)
    end_tier()
    for ages in (range(2), range(2, LAGS - 1), range(LAGS - 1, DEPTH - 1)):
        add_changes(signals, ages)
        end_tier()

    y, dy, trend = (0, -1), (0, 0), LAGS - 1
    add((y, y), (y, dy))
    for age in range(3):
        add(((0, age), None))
    for s in signals[1:]:
        u, du = (s, -1), (s, 0)
        add((u, u), (u, y), (u, dy), (u, du), (y, du))
    end_tier()
    add((y, (0, 1)), (y, (0, trend)), (dy, dy), (y, y, y), (y, y, dy))
    for s in signals[1:]:
        u, du = (s, -1), (s, 0)
        for age in (1, trend):
            add((u, (0, age)), (y, (s, age)), (u, (s, age)))
        add((y, y, u), (y, y, du), (u, u, u), (u, u, y), (du, dy), (du, du))
        add((du, None), ((s, trend), None))
    end_tier()

    kept = list(linear.values())[: tiers[-1]], products[: max(tiers[-1] - len(linear), 0)]
    return Features(
        np.array([row[:2] for row in kept[0]], np.int64),
        np.array([row[:3] for row in kept[1]], np.int64).reshape(-1, 3),
        np.array([row[-1] for part in kept for row in part], float),
        np.array(tiers, np.int64),
    )


@inline
def advance(history: Floats, value: float) -> None:
    """Moves one signal's part of a view on by a row."""
    push(history[:LAGS], value)
    for k in range(len(SMOOTHING)):
        value = history[LAGS + k] = history[LAGS + k] + SMOOTHING[k] * (value - history[LAGS + k])


@inline
def evaluate(features: Features, view: Floats, variances: Floats, x: Floats) -> None:
    """Fills `x`, which may stop at any tier."""
    linear = len(features.differences)
    for j in range(min(len(x), linear)):
        x[j] = view[features.differences[j, 0]] - view[features.differences[j, 1]]
    for j in range(linear, len(x)):
        a, b = features.products[j - linear, 0], features.products[j - linear, 1]
        if b == SOFTENED:  # Large moves count for less, as with friction or a quantised sensor.
            x[j] = x[a] / (1 + abs(x[a]) / (math.sqrt(variances[a]) + 1e-100))
        else:
            x[j] = x[a] * x[b] * x[features.products[j - linear, 2]]


@inline
def variance_of(features: Features, variances: Any, j: int) -> float:
    """A product's is taken about its factors' means, so that no offset matters."""
    if j < len(features.differences):
        return variances[j]
    factors = features.products[j - len(features.differences)]
    return variances[factors[0]] * variances[max(factors[1], 0)] * variances[factors[2]]
