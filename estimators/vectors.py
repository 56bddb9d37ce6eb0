"""In-place steps on short vectors. numpy's own would allocate, or call BLAS for eight numbers."""

from .compiled import Floats, inline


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
