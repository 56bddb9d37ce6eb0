"""Searches for a minimum that choose their own points, and assume little noise."""

import functools
import itertools
import math
from collections.abc import Callable, Generator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.compiling import Floats

GOLDEN = (math.sqrt(5) - 1) / 2

# Yields a point to try with the best guess so far, is sent its value, and returns the answer.
Steps = Generator[tuple[Any, Any], float, Any]


class Search:
    """`ask` for a point, try it, and `tell` its value, until it is `done`. `best` is the answer.

    >>> search = golden_section(1, 5)
    >>> while not search.done:
    ...     x = search.ask()
    ...     search.tell(x**2 + 16 / x)
    >>> round(search.best, 3)
    2.0
    """

    def __init__(self, steps: Steps) -> None:
        self._steps = steps
        self.done = False
        self.evaluations = 0
        self._send(None)

    def ask(self) -> Any:
        """The same point, until it is told a value."""
        return np.copy(self._point) if isinstance(self._point, np.ndarray) else self._point

    def tell(self, value: float) -> None:
        if self.done or math.isnan(value):
            raise ValueError("the search is done" if self.done else "the value must be a number")
        self.evaluations += 1
        self._send(float(value))

    def run(self, function: Callable[[Any], float], evaluations: int = 10_000) -> Any:
        """Asks and tells until it is done, or for that many points at most."""
        for _ in itertools.takewhile(lambda _: not self.done, range(evaluations)):
            self.tell(function(self.ask()))
        return self.best

    def _send(self, value: Any) -> None:
        try:
            self._point, self.best = self._steps.send(value)
        except StopIteration as stop:
            self._point = self.best = stop.value
            self.done = True


def search[**P](steps: Callable[P, Steps]) -> Callable[P, Search]:
    @functools.wraps(steps)
    def start(*args: P.args, **kwargs: P.kwargs) -> Search:
        return Search(steps(*args, **kwargs))

    return start


def _check_interval(low: float, high: float, tolerance: float) -> None:
    if not 1e-14 * max(abs(low), abs(high)) < tolerance < math.inf or not low <= high:
        raise ValueError("it needs low <= high, and a tolerance above the rounding of either")


@search
def dichotomy(low: float, high: float, tolerance: float = 1e-4) -> Steps:
    """For a function with one minimum between `low` and `high`."""
    _check_interval(low, high, tolerance)
    while high - low > tolerance:
        middle, apart = (low + high) / 2, tolerance / 4
        if (yield middle - apart, middle) <= (yield middle + apart, middle):
            high = middle + apart
        else:
            low = middle - apart
    return (low + high) / 2


@search
def golden_section(low: float, high: float, tolerance: float = 1e-4) -> Steps:
    """Likewise, with one new point for each step."""
    _check_interval(low, high, tolerance)
    left = right = None
    while high - low > tolerance:
        p = high - GOLDEN * (high - low)
        q = low + GOLDEN * (high - low)
        middle = (low + high) / 2
        left = (yield p, middle) if left is None else left
        right = (yield q, middle) if right is None else right
        if left <= right:
            high, left, right = q, None, left
        else:
            low = p
            left = right
            right = None
    return (low + high) / 2


@search
def simplex(start: ArrayLike, edge: float = 1.0, tolerance: float = 1e-4) -> Steps:
    """The regular simplex: it reflects a bad vertex, and halves when no reflection helps."""
    origin = np.array(start, np.float64, ndmin=1)
    m = len(origin)
    across = edge * (math.sqrt(m + 1) - 1) / (m * math.sqrt(2))
    vertices = np.vstack([origin, origin + across + edge / math.sqrt(2) * np.eye(m)])
    values = np.zeros(m + 1)
    for i in range(m + 1):
        values[i] = yield vertices[i].copy(), origin
    while edge > tolerance:
        first, *others = np.argsort(values, kind="stable").tolist()
        best = vertices[first].copy()
        for i in reversed(others):
            mirrored = 2 / m * (vertices.sum(axis=0) - vertices[i]) - vertices[i]
            if (value := (yield mirrored, best)) < values[i]:
                vertices[i], values[i] = mirrored, value
                break
        else:
            vertices, edge = (vertices + best) / 2, edge / 2
            for i in others:
                values[i] = yield vertices[i].copy(), best
    return vertices[values.argmin()]


@search
def planned_steps(
    start: ArrayLike,
    order: int = 1,
    interval: float | None = None,
    rate: float = 0.5,
    tolerance: float = 1e-4,
) -> Steps:
    """Gradient steps from a two-level plan or, with `order` 2, Newton steps from a star plan."""
    x = np.array(start, np.float64, ndmin=1)
    if order not in (1, 2) or len(x) > 12:
        raise ValueError("the order must be 1 or 2, and a full plan takes 12 coordinates at most")
    plan = _plan(len(x), order)
    interval = interval or (0.1, 0.5)[order - 1]
    value = yield x, x
    while interval > tolerance:
        values = np.zeros(len(plan))
        for r, row in enumerate(plan):
            values[r] = (yield x + interval * row, x) if row.any() else value
        step = _step(plan, values, interval, rate, order)
        for length in 0.5 ** np.arange(10):
            if (tried := (yield x - length * step, x)) < value - 1e-9:
                x, value = x - length * step, tried
                break
        else:
            interval /= 2
    return x


def _plan(m: int, order: int) -> Floats:
    corners = np.array(list(itertools.product([-1.0, 1.0], repeat=m)))
    if order == 1:
        return corners
    arm = math.sqrt((math.sqrt((2**m + 2 * m + 1) * 2**m) - 2**m) / 2)  # Makes it orthogonal.
    return np.vstack([corners, arm * np.eye(m), -arm * np.eye(m), np.zeros(m)])


def _step(plan: Floats, values: Floats, interval: float, rate: float, order: int) -> Floats:
    gradient = values @ plan / (plan**2).sum(axis=0) / interval
    if order == 2:
        products = plan[:, :, None] * plan[:, None, :]
        products -= products.mean(axis=0)
        curvature = np.tensordot(values, products, 1) / (products**2).sum(axis=0)
        hessian = curvature * (1 + np.eye(len(gradient))) / interval**2
        if np.linalg.eigvalsh(hessian).min() > 1e-8:
            return np.asarray(np.linalg.solve(hessian, gradient), np.float64)
    return rate * gradient
