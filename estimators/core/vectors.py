"""In-place steps on short vectors. numpy's own would allocate, or call BLAS for eight numbers."""

import math

from .compiling import Floats, inline


@inline
def push(lags: Floats, value: float) -> None:
    for age in range(len(lags)):
        lags[age], value = value, lags[age]


@inline
def push_row(past: Floats, output: float, inputs: Floats) -> None:
    push(past[0], output)
    for i in range(len(inputs)):
        push(past[1 + i], inputs[i])


@inline
def fill(values: Floats, value: float) -> None:
    for i in range(len(values)):
        values[i] = value


@inline
def copy(source: Floats, target: Floats) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@inline
def copy_past(source: Floats, target: Floats) -> None:
    for signal in range(len(source)):
        copy(source[signal], target[signal])


@inline
def dot(a: Floats, b: Floats) -> float:
    """Over the length of `a`."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inline
def squash(value: float) -> float:
    """tanh to 1e-4, by its continued fraction, at a tenth of the cost."""
    v = min(max(value, -4.97), 4.97)
    s = v * v
    return v * (135135 + s * (17325 + s * (378 + s))) / (135135 + s * (62370 + s * (3150 + 28 * s)))


@inline
def is_finite(value: float) -> bool:
    """math.isfinite subtracts the value from itself, which the compiler may cancel in a sum."""
    return abs(value) < math.inf
