"""Online checks of whether gradient correction has converged, and of whether it can."""

import math
from typing import NamedTuple

import numpy as np

from ...core.compiling import Floats, Records, records, subroutine
from ...core.vectors import copy
from ...online.interface import Status

CHECK_EVERY = 37  # Updates. A prime, so that it keeps step with no periodic input.
MEMORY, WINDOW = 100, 25  # Checks.
LEAST_EXCITATION = 1e-3
LARGEST_PULL = 4.0  # Standard errors.
LARGEST_MOVEMENT = 0.5  # Of the residual.
EXACT = 1e-6  # A residual below this share of the predictions is rounding.


class Checks(NamedTuple):
    totals: Records
    products: Floats  # The mean of x x'.
    pulls: Floats  # The mean of the update's bracket, and of its square.
    marks: Floats  # The weights at the last two ends of a window.


def allocate_checks(units: int, size: int) -> Checks:
    totals = records(units, checks=0, squared=0.0)
    return Checks(totals, np.zeros((units, size, size)), *np.zeros((2, units, 2, size)))


@subroutine
def check(
    state: Checks, unit: int, x: Floats, error: float, compensation: Floats, weights: Floats
) -> None:
    totals = state.totals[unit]
    products = state.products[unit]
    pulls = state.pulls[unit]
    totals.checks += 1
    share = 1 / min(totals.checks, MEMORY)
    totals.squared += (error**2 - totals.squared) / min(1 + totals.checks // 8, MEMORY)
    for i in range(len(x)):
        pull = x[i] * error + compensation[i]
        pulls[0, i] += share * (pull - pulls[0, i])
        pulls[1, i] += share * (pull * pull - pulls[1, i])
        for j in range(len(x)):
            products[i, j] += share * (x[i] * x[j] - products[i, j])
    if totals.checks % WINDOW == 0:
        copy(state.marks[unit, 1], state.marks[unit, 0])
        copy(weights, state.marks[unit, 1])


def verdict(state: Checks, unit: int, root: Floats, coupling: Floats) -> Status:
    """`root`' `root` is the weight matrix."""
    checks, squared = np.asarray(state.totals)[unit].item()
    products, (mean, square), (earlier, later) = (
        part[unit] for part in (state.products, state.pulls, state.marks)
    )
    if checks < 2 * WINDOW:
        return {"converged": False, "warnings": ["Too few updates to tell."]}
    used = slice(int(products[0, 0] == 0), None)
    dynamics = np.nan_to_num(root @ (products - coupling) @ root.T)[used, used]
    excitation = float(np.real(np.linalg.eigvals(dynamics)).min())
    residual, change = math.sqrt(squared), later - earlier
    movement = math.sqrt(abs(change @ products @ change))
    pull = float(np.max(np.abs(mean) / np.sqrt(square / min(checks, 2 * MEMORY) + 1e-300)))
    exact = residual < EXACT * math.sqrt(abs(later @ products @ later))
    concerns = {
        "The stated noise exceeds what the signals show, so the estimate can diverge.": (
            excitation < -LEAST_EXCITATION
        ),
        "The data leave a combination of the weights unexcited. Move the inputs, or use fewer "
        "lags.": abs(excitation) <= LEAST_EXCITATION,
        "The weights still move by more than half the residual. Wait, or lower the gain.": (
            not exact and movement > LARGEST_MOVEMENT * residual
        ),
        "The corrections keep pulling one way, so the estimate has stopped short. Raise the "
        "gain.": not exact and pull > LARGEST_PULL,
    }
    warnings = [text for text, holds in concerns.items() if holds]
    figures = {"excitation": excitation, "residual": residual, "movement": movement, "pull": pull}
    return {"converged": not warnings, **figures, "warnings": warnings}
