"""Gradient correction, which `gradient` and `robbins_monro` share:

    theta += c L [x (z - x' theta) + (S - M) theta - m]

S, M and m describe noise that is known, and remove the bias that it causes. When `scaled`, L also
holds the regressors' inverse variances, and x is taken about its mean. That equals working on
standardised signals, while the weights stay in the plant's units.
"""

from typing import NamedTuple

import numpy as np

from ...core.compiling import Floats, Integers, inline, subroutine
from ...core.moments import Moments, allocate_moments, count_sample, include, precision
from ...core.vectors import dot, fill
from ...online.interface import Regressors, Status
from ...options import Correcting
from .convergence import CHECK_EVERY, Checks, allocate_checks, check, verdict

WIDENING = 10.0  # A regressor's range has widened when one sample outweighs all before by this.
YOUTH = 100  # Samples, in which a widening puts all weights in doubt.


class Correction(NamedTuple):
    weights: Floats
    moments: Moments
    samples: Integers
    checks: Checks
    fixed_emphasis: Floats  # The diagonal of L.
    fixed_coupling: Floats  # S - M, or empty.
    fixed_correlation: Floats  # m.
    scaled: bool
    spacing: int
    scratch_direction: Floats
    scratch_compensation: Floats


def allocate_correction(method: Correcting, units: int, regressors: Regressors) -> Correction:
    transform, base, signals, _ = regressors
    method.check_lengths(int(signals.max()) + 1, len(signals))
    size, zero = regressors.size, np.zeros(len(signals))
    emphasis = np.r_[1.0, np.array(method.weights)[signals] if method.weights else zero + 1]
    noise = np.array(method.noise)[signals] if method.noise else zero
    coupling = np.diag(noise**2) - np.array(method.noise_coupling or 0.0)
    correlation = np.array(method.noise_correlation or zero) - coupling @ base
    known = size if coupling.any() or correlation.any() else 0
    return Correction(
        np.zeros((units, size)),
        allocate_moments(units, size),
        np.zeros(units, np.int64),
        allocate_checks(units, size),
        emphasis,
        (transform @ coupling @ transform.T)[:known],
        transform @ correlation,
        method.scaled,
        method.spacing,
        np.zeros(size),
        np.zeros(size),
    )


@inline
def is_due(state: Correction, unit: int) -> bool:
    """Spaced updates are nearly independent of each other."""
    state.samples[unit] += 1
    return state.spacing == 1 or (state.samples[unit] - 1) % state.spacing == 0


@inline
def aim(state: Correction, unit: int, x: Floats, target: float) -> tuple[float, float, bool]:
    """Sets the direction L x. Returns the error, x' L x, and whether a range has widened."""
    weights = state.weights[unit]
    direction = state.scratch_direction
    moments = state.moments
    mean, squares = moments.mean[unit], moments.squares[unit]
    share = count_sample(moments, unit)
    samples = moments.samples[unit]
    error = target
    energy = x[0]
    shift = x[0]
    widened = False
    if not state.scaled:
        for j in range(len(x)):
            direction[j] = state.fixed_emphasis[j] * x[j]
        return target - dot(x, weights), dot(x, direction) + 1e-12, False
    for j in range(1, len(x)):
        value, centre, spread = x[j], mean[j], squares[j]
        if (value - centre) ** 2 > WIDENING * spread:
            # A weight learnt on a sliver of the range is mostly noise, and would take ages to undo.
            weights[0] += weights[j] * centre
            weights[j], widened = 0.0, True
        centre, spread = include(centre, spread, value, share)
        pull = (value - centre) * state.fixed_emphasis[j] * precision(spread, samples)
        error -= weights[j] * value
        energy += (value - centre) * pull
        shift -= centre * pull
        mean[j], squares[j], direction[j] = centre, spread, pull
    direction[0] = shift
    if widened and samples < YOUTH:
        # Else they would stay, where no later sample looks, as a hidden unstable pole.
        fill(weights, 0.0)
        error = target
    return error - weights[0], energy, widened


@inline
def correct(state: Correction, unit: int, x: Floats, error: float, rate: float) -> None:
    weights = state.weights[unit]
    if len(state.fixed_coupling):
        _compensate(state, unit, rate)
    if int(state.moments.samples[unit]) % CHECK_EVERY == 0:
        check(state.checks, unit, x, error, state.scratch_compensation, weights)
    for j in range(len(weights)):
        weights[j] += rate * error * state.scratch_direction[j]


@subroutine
def _compensate(state: Correction, unit: int, rate: float) -> None:
    weights = state.weights[unit]
    moments = state.moments
    terms = state.scratch_compensation
    for j in range(1, len(weights)):
        terms[j] = dot(weights, state.fixed_coupling[j]) - state.fixed_correlation[j]
    for j in range(1, len(weights)):
        scale = precision(moments.squares[unit, j], moments.samples[unit]) if state.scaled else 1.0
        if state.scaled and scale * state.fixed_coupling[j, j] >= 1:
            continue  # More noise is stated than the signal has, so it would run away.
        move = rate * state.fixed_emphasis[j] * scale * terms[j]
        weights[j] = min(max(weights[j] + move, -1e60), 1e60)
        weights[0] -= moments.mean[unit, j] * move


def correction_status(state: Correction, unit: int) -> Status:
    moments, size = state.moments, state.weights.shape[1]
    scales = state.fixed_emphasis.copy()
    centring = np.eye(size)
    if state.scaled:
        scales[1:] *= [precision(own, moments.samples[unit]) for own in moments.squares[unit, 1:]]
        centring[1:, 0] = -moments.mean[unit, 1:]
    coupling = state.fixed_coupling if len(state.fixed_coupling) else np.zeros((size, size))
    found = verdict(state.checks, unit, np.sqrt(scales)[:, None] * centring, coupling)
    return {"weights": state.weights[unit].copy()} | found
