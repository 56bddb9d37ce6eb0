"""Learns technical states from labelled examples, and names the one that fits.

`images` learns each state's mean in a trigonometric basis by Robbins-Monro, after Senchenkov, and
takes the nearest. `bayes` takes the largest sum of kernels over the examples that it keeps.
"""

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core import state
from ..core.arguments import as_rows
from ..core.compiling import Floats, Integers, Records, inline, kernel, records, subroutine
from ..core.smoothing import PARABOLIC, closeness
from ..core.vectors import copy, dot, is_finite

UNKNOWN = -1
EXAMPLES = 256  # Kept of each state, evenly spread over all that it has seen.
FEWEST = 10
MARGIN = 0.25  # Of a feature's range, added on each side when the basis must be widened.
BEYOND = 0.5  # Of a state's range in a feature. Further out, a row is not of that state.
BANDWIDTHS = np.geomspace(0.1, 5, 25)


class _State(NamedTuple):
    images: Floats
    examples: Floats
    ranges: Floats  # By state and last over all: the lowest and highest of each feature.
    tallies: Records
    mistakes: Floats  # By bandwidth.
    bayes: bool
    scratch_basis: Floats
    scratch_weights: Floats
    scratch_scales: Floats


@subroutine
def _to_basis(own: _State, features: Floats) -> None:
    """Over half a period, where neither function loses the sign."""
    lowest, highest = own.ranges[-1, 0], own.ranges[-1, 1]
    for j in range(len(features)):
        s = min(max((features[j] - lowest[j]) / max(highest[j] - lowest[j], 1e-300), 0.0), 1.0)
        own.scratch_basis[j] = math.cos(math.pi * s) if j % 2 else math.sin(math.pi * (s - 0.5))


@inline
def _distance(own: _State, i: int) -> float:
    total = 0.0
    for j in range(own.images.shape[1]):
        total += (own.scratch_basis[j] - own.images[i, j]) ** 2
    return total


@subroutine
def _imprint(own: _State, i: int, features: Floats, k: int) -> None:
    """The gain 1 / k makes the image the mean of its k examples."""
    _to_basis(own, features)
    own.tallies[i].scatter += (_distance(own, i) * (k - 1) / k - own.tallies[i].scatter) / k
    for j in range(len(features)):
        own.images[i, j] -= (own.images[i, j] - own.scratch_basis[j]) / k


@subroutine
def _weigh_by_images(own: _State, features: Floats) -> None:
    weights = own.scratch_weights
    scatter = 1e-12
    states = 0
    least = math.inf
    _to_basis(own, features)
    for i in range(len(weights)):
        known = own.tallies[i].seen >= FEWEST
        weights[i] = _distance(own, i) if known else math.inf
        scatter = scatter + known * own.tallies[i].scatter
        states = states + known
        least = min(least, weights[i])
    for i in range(len(weights)):
        weights[i] = (
            math.exp((least - weights[i]) * states * len(features) / (2 * scatter))
            if states
            else 0.0
        )


@subroutine
def _find_scales(own: _State) -> None:
    count = 0
    for i in range(len(own.tallies)):
        count += own.tallies[i].kept
    for j in range(len(own.scratch_scales)):
        total = squares = 0.0
        for i in range(len(own.tallies)):
            for k in range(own.tallies[i].kept):
                away = own.examples[i, k, j] - own.ranges[-1, 0, j]
                total, squares = total + away, squares + away**2
        spread = math.sqrt(max(squares / count - (total / count) ** 2, 0.0))
        own.scratch_scales[j] = count ** (1 / (len(own.scratch_scales) + 4)) / (spread + 1e-100)


@subroutine
def _weigh_by_kernels(own: _State, features: Floats, bandwidth: float) -> None:
    for i in range(len(own.tallies)):
        tally = own.tallies[i]
        total = 0.0
        for k in range(tally.kept if tally.seen >= FEWEST else 0):
            weight = 1.0
            for j in range(len(features)):
                distance = (features[j] - own.examples[i, k, j]) * own.scratch_scales[j] / bandwidth
                weight *= closeness(PARABOLIC, distance)
                if weight == 0:
                    break
            total += weight
        own.scratch_weights[i] = total * tally.seen / max(tally.kept, 1)


@subroutine
def _best(own: _State) -> tuple[int, float]:
    best, total = 0, 0.0
    for i in range(len(own.scratch_weights)):
        total += own.scratch_weights[i]
        best = i if own.scratch_weights[i] > own.scratch_weights[best] else best
    return (best, own.scratch_weights[best] / total) if total > 0 else (UNKNOWN, math.nan)


@subroutine
def _decide(own: _State, features: Floats) -> tuple[int, float]:
    if own.bayes:
        choice = 0
        for c in range(len(BANDWIDTHS)):
            choice = c if own.mistakes[c] <= own.mistakes[choice] else choice
        _weigh_by_kernels(own, features, BANDWIDTHS[choice])
    else:
        _weigh_by_images(own, features)
    best, confidence = _best(own)
    for j in range(len(features) if best != UNKNOWN else 0):
        lowest, highest = own.ranges[best, 0, j], own.ranges[best, 1, j]
        margin = BEYOND * (highest - lowest)
        if not lowest - margin <= features[j] <= highest + margin:
            return UNKNOWN, math.nan
    return best, confidence


@subroutine
def _learn(own: _State, i: int, features: Floats) -> None:
    tally = own.tallies[i]
    whole = own.ranges[-1]
    widened = False
    keep = tally.seen % tally.stride == 0
    for c in range(len(BANDWIDTHS) if own.bayes and keep and tally.seen >= FEWEST else 0):
        _weigh_by_kernels(own, features, BANDWIDTHS[c])
        own.mistakes[c] += _best(own)[0] != i
    tally.seen += 1
    if keep:
        if tally.kept == EXAMPLES:
            tally.kept, tally.stride = EXAMPLES // 2, 2 * tally.stride
            for k in range(tally.kept):
                copy(own.examples[i, 2 * k], own.examples[i, k])
        copy(features, own.examples[i, tally.kept])
        tally.kept += 1
    for j in range(len(features)):
        value = features[j]
        own.ranges[i, 0, j] = min(own.ranges[i, 0, j], value)
        own.ranges[i, 1, j] = max(own.ranges[i, 1, j], value)
        if not whole[0, j] <= value <= whole[1, j]:
            lowest = min(whole[0, j], value)
            highest = max(whole[1, j], value)
            margin = MARGIN * (highest - lowest)
            widened = True
            whole[0, j] = lowest - margin * (value == lowest)
            whole[1, j] = highest + margin * (value == highest)
    if own.bayes:
        _find_scales(own)
    elif widened:  # The basis has changed, so the images are learnt anew from what was kept.
        for other in range(len(own.tallies)):
            for k in range(own.tallies[other].kept):
                _imprint(own, other, own.examples[other, k], k + 1)
    else:
        _imprint(own, i, features, tally.seen)


@kernel
def _run(
    own: _State, rows: Floats, labels: Integers, guarded: int, named: Integers, confidences: Floats
) -> None:
    if own.bayes:
        _find_scales(own)
    for r in range(len(rows)):
        if is_finite(dot(rows[r], rows[r])):
            named[r], confidences[r] = _decide(own, rows[r])
            label = labels[r]
            settled = label == guarded and own.tallies[label].seen >= EXAMPLES
            if label != UNKNOWN and not (
                settled and (named[r] != label or own.tallies[label].seen >= 8 * EXAMPLES)
            ):
                _learn(own, label, rows[r])


class States(state.Saveable):
    """States are numbered from 0, and -1 is `UNKNOWN`: no label, or no state that fits.

    >>> rng = np.random.default_rng(0)
    >>> labels = rng.integers(2, size=200)
    >>> states = States(states=2, features=2)
    >>> _ = states.update(rng.normal(size=(200, 2)) + 6 * labels[:, None], labels)
    >>> states.update([[0, 1], [5, 6], [40, 0]])[0]
    array([ 0,  1, -1])

    A label that is left on must not teach a later fault as the state `healthy`. So once that is
    known it learns only from rows that fit it, and in the end from none.
    """

    def __init__(
        self,
        *,
        states: int,
        features: int,
        classifier: Literal["images", "bayes"] = "images",
        healthy: int = UNKNOWN,
    ) -> None:
        if states < 1 or features < 1 or classifier not in ("images", "bayes"):
            raise ValueError("it needs a state, a feature, and the classifier images or bayes")
        self._healthy = healthy
        self._state = _State(
            np.zeros((states, features)),
            np.zeros((states, EXAMPLES, features)),
            np.tile([[math.inf], [-math.inf]], (states + 1, 1, features)),
            records(states, seen=0, kept=0, stride=1, scatter=0.0),
            np.zeros(len(BANDWIDTHS)),
            classifier == "bayes",
            np.zeros(features),
            np.zeros(states),
            np.zeros(features),
        )

    @property
    def examples(self) -> Integers:
        """How many each state has learnt from."""
        return np.array(self._state.tallies.seen)

    def update(self, features: ArrayLike, labels: ArrayLike = UNKNOWN) -> tuple[Integers, Floats]:
        """Names each row's state, with its confidence, and then learns from the row's label."""
        rows = as_rows(features, self._state.images.shape[1], "features")
        labels = np.array(np.broadcast_to(labels, len(rows)), np.int64)
        if ((labels < UNKNOWN) | (labels >= len(self._state.images))).any():
            raise ValueError(f"labels must be from -1 to {len(self._state.images) - 1}")
        named = np.full(len(rows), UNKNOWN)
        confidences = np.full(len(rows), np.nan)
        _run(self._state, rows, labels, self._healthy, named, confidences)
        return named, confidences
