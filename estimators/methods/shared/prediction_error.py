"""The recursive prediction-error method, for A y = B u + offset + disturbance, which is

    C e for `armax`,    A e for `output_error`,    A C e / D for `box_jenkins`.

The equation is filtered whole, so that it stays exact while the filter is still being learnt.
Filtering each signal would leave transients that the method takes for errors. Each update is least
squares on the prediction's slopes, shortened until the filters are stable.
"""

from typing import NamedTuple

import numpy as np

from ...core import skips
from ...core.compiling import Floats, Record, Records, implements, inline, records, subroutine
from ...core.vectors import copy, copy_past, dot, fill, is_finite, push, push_row
from ...online.interface import Shape, Status, absorb, expect, simulate, status
from ...options import Polynomial
from . import recursive_fit
from .bias_update import allocate_biases, update_bias
from .stability import is_stable
from .warm_up import WARM_UP, weigh_change

# The equation's error, over A unless for armax. What is left of that after D / C. Each over C.
V, E, V_BY_C, E_BY_C = range(4)
VAGUENESS, OFFSET_VAGUENESS = 1.0, 100.0
SLOWEST_PLANT, SLOWEST_NOISE = 0.9995, 0.99  # The largest poles of A, as a filter, and of C.
# From nothing, the true slopes lead to false minima. So the first samples use measured outputs in
# them, as Steiglitz and McBride did, and what those samples taught fades fast.
YOUTH = 100
EARLY_FORGETTING = 0.97
# While C equals D they cancel and wander, often to the edge of stability. So D starts as a load's.
FIRST_LOAD_POLE = 0.8


class Orders(NamedTuple):
    a: int
    b: int
    c: int
    d: int
    by_a: int  # The order of the first filter: that of A, or 0.
    plant: int  # How many weights come before those of C and D.
    delay: int


class State(NamedTuple):
    fit: recursive_fit.State  # Its weights: the offset, A, each B, C and D.
    # By unit, filter and age: the regressors, the lags of v, and the output.
    equations: Floats
    errors: Floats
    status: Records
    biases: Records
    warm_up: Records
    orders: Orders
    scratch_errors: Floats
    scratch_row: Floats
    scratch_slopes: Floats
    scratch_trial: Floats


def allocate(method: Polynomial, units: int, shape: Shape, noise_through_a: bool) -> State:
    """With `noise_through_a` the noise enters the equation. Otherwise it is added to the output."""
    a = method.own_lags
    c, d = method.noise_orders
    size = method.weights_for(shape.inputs)
    by_a = 0 if noise_through_a else a
    n = Orders(a, method.lags, c, d, by_a, size - c - d, method.delay)
    fit = recursive_fit.allocate_fit(units, size, method.forgetting, VAGUENESS)
    depth, width = 1 + max(a, c, d), n.plant + n.by_a + 1
    fit.diagonal[:, 0] = fit.ceiling[:, 0] = OFFSET_VAGUENESS
    fit.weights[:, size - d :][:, :1] = -FIRST_LOAD_POLE
    return State(
        fit,
        np.zeros((units, 2, depth, width)),
        np.zeros((units, 4, depth)),
        records(units, updates=0, moved=0),
        allocate_biases(units),
        records(units, **WARM_UP),
        n,
        np.zeros((4, depth)),
        np.zeros(width),
        np.zeros(size),
        np.zeros(size),
    )


@subroutine
def _parts(state: State, unit: int, errors: Floats, past: Floats) -> tuple[float, float]:
    """The output if v were zero, and the v that is expected. Leaves the equation in the row."""
    n = state.orders
    weights = state.fit.weights[unit]
    row = state.scratch_row
    row[0] = 1.0
    for k in range(n.a):
        row[1 + k] = -past[0, k]
    for i in range(len(past) - 1):
        copy(past[1 + i, n.delay : n.delay + n.b], row[1 + n.a + i * n.b :])
    copy(errors[V, : n.by_a], row[n.plant :])
    output = dot(row[: n.plant], weights) + dot(errors[V, : n.by_a], weights[1:])
    noise = weights[n.plant :]
    return output, dot(errors[E, : n.c], noise) - dot(errors[V, : n.d], noise[n.c :])


@inline
def _carried(state: State, unit: int) -> float:
    """Without a model of the disturbance, a load would stay in every prediction."""
    bias, n = state.biases[unit], state.orders
    return bias.persistence * bias.error if n.by_a == n.a and not n.d else 0.0


@inline
def _heeded(state: State, unit: int, past: Floats, output: float) -> float:
    return output - (1 - state.warm_up[unit].credit) * (output - past[0, 0])


@subroutine
def _filter(lags: Floats, row: Floats, denominator: Floats) -> None:
    """Puts `row` over the polynomial, as the newest of `lags`."""
    for k in range(len(denominator)):
        for j in range(len(row)):
            row[j] -= denominator[k] * lags[k, j]
    for k in range(len(lags) - 1, 0, -1):
        copy(lags[k - 1], lags[k])
    for j in range(len(row)):
        lags[0, j] = row[j] = row[j] if 1e-100 < abs(row[j]) < 1e100 else 0.0


@subroutine
def _filter_equation(state: State, unit: int, output: float) -> None:
    n = state.orders
    weights = state.fit.weights[unit]
    row = state.scratch_row
    by_a, whitened = state.equations[unit, 0], state.equations[unit, 1]
    row[-1] = output
    _filter(by_a, row, weights[1 : 1 + n.by_a])
    for k in range(n.d):
        for j in range(len(row)):
            row[j] += weights[n.plant + n.c + k] * by_a[1 + k, j]
    _filter(whitened, row, weights[n.plant : n.plant + n.c])


@subroutine
def _update(state: State, unit: int) -> None:
    n = state.orders
    fit = state.fit
    status = state.status[unit]
    errors = state.errors[unit]
    weights = fit.weights[unit]
    row = state.scratch_row
    slopes = state.scratch_slopes
    trial = state.scratch_trial
    moved = 0
    for j in range(1 + n.a, n.plant, n.b):
        moved += fit.ceiling[unit, j] > 0
    status.updates = status.updates + 1 if moved == status.moved else 0
    status.moved = moved
    youth = (YOUTH / (YOUTH + status.updates)) ** 3
    copy(row[: n.plant], slopes)
    for k in range(n.by_a):
        slopes[1 + k] += (1 - youth) * row[n.plant + k]
    copy(errors[E_BY_C, : n.c], slopes[n.plant :])
    for k in range(n.d):
        slopes[n.plant + n.c + k] = -errors[V_BY_C, k]
    forgetting = min(fit.forgetting, 1 - (1 - EARLY_FORGETTING) * youth)
    error = (row[-1] - dot(row[: n.plant], weights)) / recursive_fit.aim(
        fit, unit, slopes, forgetting, 1.0
    )
    for _ in range(8):
        for j in range(len(weights)):
            trial[j] = weights[j] + fit.scratch_gain[j] * error
        if _is_sound(n, trial, slopes):
            copy(trial, weights)
            return
        error /= 2


@inline
def _is_sound(n: Orders, weights: Floats, work: Floats) -> bool:
    return (
        is_stable(weights[1 : 1 + n.by_a], SLOWEST_PLANT, work)
        and is_stable(weights[n.plant : n.plant + n.c], SLOWEST_NOISE, work)
        and is_stable(weights[n.plant + n.c :], 1.0, work)
        and is_finite(dot(weights, weights))
    )


@subroutine
def _find_errors(state: State, unit: int) -> None:
    """All of them anew, as the present weights leave them."""
    n = state.orders
    weights = state.fit.weights[unit]
    errors = state.errors[unit]
    for kind in (V, E):
        for k in range(errors.shape[1]):
            equation = state.equations[unit, kind, k]
            errors[kind, k] = equation[-1] - dot(equation[: n.plant], weights)
        by_c = errors[V_BY_C + kind]
        value = errors[kind, 0] - dot(by_c[: n.c], weights[n.plant :])
        push(by_c, value if abs(value) > 1e-100 else 0.0)


@implements(expect)
def _expect(state: State, unit: int, past: Floats) -> float:
    output, disturbance = _parts(state, unit, state.errors[unit], past)
    return _heeded(state, unit, past, output + disturbance + _carried(state, unit))


@implements(absorb)
def _absorb(state: State, unit: int, past: Floats, row: Record) -> None:
    errors = state.errors[unit]
    if row.restarted:
        for kind in range(len(errors)):
            fill(errors[kind], 0.0)
        for k in range(errors.shape[1]):
            fill(state.equations[unit, V, k], 0.0)
            fill(state.equations[unit, E, k], 0.0)
    output, disturbance = _parts(state, unit, errors, past)
    predicted = output + disturbance + _carried(state, unit) - past[0, 0]
    update_bias(state.biases[unit], row.output - output, row.measured)
    _filter_equation(state, unit, row.output)
    if row.skip == skips.LEARNT and row.sound_rows < max(state.orders.a, 1):
        row.skip = skips.HISTORY
    if row.skip == skips.LEARNT:
        if state.warm_up[unit].updates < YOUTH:
            weigh_change(state.warm_up[unit], predicted, row.output - past[0, 0], YOUTH)
        _update(state, unit)
    _find_errors(state, unit)


@implements(simulate)
def _simulate(state: State, unit: int, past: Floats, plan: Floats, path: Floats) -> None:
    errors = state.scratch_errors
    carried = _carried(state, unit)
    copy_past(state.errors[unit], errors)
    for h in range(len(path)):
        output, disturbance = _parts(state, unit, errors, past)
        path[h] = _heeded(state, unit, past, output + disturbance + carried)
        push(errors[V], disturbance + carried)
        push(errors[E], 0.0)
        push_row(past, path[h], plan[min(h, len(plan) - 1)])
        carried *= state.biases[unit].persistence if abs(carried) > 1e-100 else 0.0


@status.register
def _status(state: State, unit: int) -> Status:
    n, weights = state.orders, state.fit.weights[unit]
    _, a, b, c, d = np.split(weights, [1, 1 + n.a, n.plant, n.plant + n.c])
    noise = {key: [1.0, *part.tolist()] for key, part in (("c", c), ("d", d)) if len(part)}
    return {"a": [1.0, *a.tolist()], "b": b.reshape(-1, n.b).tolist(), **noise}
