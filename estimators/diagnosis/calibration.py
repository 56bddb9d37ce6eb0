"""Learns health from rows, and how far healthy rows that it has not seen stray from it."""

import contextlib
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ..core.compiling import Flags, Floats, Integers
from ..online.screening import HUGE, fault_codes
from .symptoms import (
    DYNAMICS,
    HISTORY,
    LARGEST,
    SYMPTOMS,
    Health,
    blank_memory,
    histories,
    symptoms_of,
)

FOLDS, RIDGE = 10, 1e-7
SETTLING = 40  # Rows, for the symptoms to build up.
JUMPY = 10.0  # The kurtosis of an input that people move now and then. Its moves are no symptom.
GROSS, MOST_GROSS = 10.0, 0.3  # A stretch that scores above this was a fault, up to this share.
LEAD_INS = {1: 2, 2: 2, 3: 20, 4: 80, HISTORY: 200}  # Rows, by how much of the history is used.
HABIT = 10  # Silences of a signal in the healthy rows, from which they count as its habit.
SPARSE = 0.3  # The share of rows without a value, from which an output is fitted on its own.
FEWEST = 50  # Complete rows.
LINGER = 10  # Rows for which a departure outlasts its last sign.


class Norms(NamedTuple):
    """Of the symptoms' cube roots, which are nearly normal."""

    mean: Floats
    spread: Floats

    def scores(self, symptoms: Floats) -> Floats:
        """By row and view, the worst symptom in standard deviations."""
        return ((np.cbrt(symptoms) - self.mean) / self.spread).max(axis=2)


class _Fit(NamedTuple):
    health: Health
    norms: Norms
    scores: Floats
    faulty: Flags  # By row.


def calibrate(rows: Floats, restarts: Flags, inputs: int) -> tuple[Health, Norms, Floats]:
    """The last result is the scores of the rows, each from a fit without its part of the record."""
    possible = np.abs(rows) < HUGE
    codes = fault_codes(rows) & possible
    usual = codes.mean(axis=0) > 0.2  # A signal that is so often at a code really has that value.
    rows = np.where(possible & (usual | ~codes), rows, np.nan)
    fit = _fit(rows, restarts, inputs)
    # A fault distorts the scales too, so all is learnt anew. A large one may have hidden another.
    with contextlib.suppress(ValueError):  # Too little would be left.
        for _ in range(2):
            if not fit.faulty.any():
                break
            kept = np.flatnonzero(~fit.faulty)
            rows = rows[kept]
            restarts = restarts[kept] | (np.diff(kept, prepend=-1) > 1)
            distorted = fit.health.scale
            fit = _fit(rows, restarts, inputs)
            if (distorted < 3 * fit.health.scale).all():
                break  # More rounds would whittle away a healthy plant's rare excursions.
    return fit.health, fit.norms, fit.scores


def _fit(rows: Floats, restarts: Flags, inputs: int) -> _Fit:
    filled, patience, lost = _filled(rows, restarts)
    centre, scale = filled.mean(axis=0), filled.std(axis=0)
    scale = np.maximum(scale, 1e-9 * np.abs(centre) + 1e-100)
    z = (filled - centre) / scale
    past = np.empty((len(rows), HISTORY * rows.shape[1] + 1))
    breaks = restarts | lost | np.r_[False, lost[:-1]]
    places = np.arange(len(z))
    histories(z, breaks, blank_memory(z.shape[1]).history, past)
    ages = places - np.maximum.accumulate(np.where(breaks, places, 0))
    past = np.nan_to_num(past)
    folds = places * FOLDS // len(z)
    _check_enough(ages >= 2, folds)

    dynamics, errors, lead_in = _cross_validated(past, z, ages >= 2, folds, ages)
    usable = ages >= lead_in
    scored = usable & (places >= lead_in + SETTLING)
    _check_enough(scored, folds)
    jumpy = np.mean(errors[usable] ** 4, axis=0) > JUMPY * errors[usable].var(axis=0) ** 2
    watched = ~jumpy | (np.arange(z.shape[1]) >= inputs)
    held = np.isnan(rows)
    for j in inputs + np.flatnonzero(held[usable, inputs:].mean(axis=0) > SPARSE):
        # Fitted on all rows, it would only repeat itself, and each measurement would be a surprise.
        used = dynamics[FOLDS].any(axis=0)
        measured = usable & ~held[:, j]
        watched[j] = measured.sum() > 4 * used.sum()
        for fold in range(FOLDS + 1):
            kept = measured & (folds != fold)
            table = past[kept][:, used]
            values = z[kept, j]
            normal = table.T @ table + RIDGE * len(z) * np.eye(used.sum())
            dynamics[fold, j, used] = np.linalg.solve(normal, values @ table)
            errors[folds == fold, j] = z[folds == fold, j] - past[folds == fold] @ dynamics[fold, j]
    errors[held] = 0
    healths = [
        Health(
            centre,
            scale,
            dynamics[fold],
            *_whitenings(errors[kept] * watched, z[kept], watched),
            np.array([lead_in]),
            patience,
        )
        for fold in range(FOLDS + 1)
        for kept in [usable & (folds != fold)]
    ]
    symptoms = np.concatenate(
        [_left_out(healths[f], rows, restarts, folds == f) for f in range(FOLDS)]
    )
    roots = np.cbrt(symptoms)
    norms = Norms(roots[scored].mean(axis=0), roots[scored].std(axis=0) + 1e-3)
    powers = roots[:, DYNAMICS, 2:4]
    low, middle = np.quantile(powers[scored], [0.16, 0.5], axis=0)
    gross = (powers > middle + GROSS * (middle - low)).any(axis=1)
    # A value this wild has set its signal's scale, and so hides from the symptoms.
    bottom, top = np.quantile(z, [0.01, 0.99], axis=0)
    gross |= ((np.abs(z - bottom) > 10 * GROSS * (top - bottom)) & (top > bottom)).any(axis=1)
    scores = norms.scores(symptoms[scored]).max(axis=1)
    return _Fit(healths[FOLDS], norms, scores, _faulty(z, gross))


def _check_enough(usable: Flags, folds: Integers) -> None:
    if usable.sum() - np.bincount(folds, usable).max() < FEWEST:
        raise ValueError("too few of the healthy rows follow each other with all their signals")


def _faulty(z: Floats, gross: Flags) -> Flags:
    """A fault that holds still upsets the dynamics only as it comes and goes. So the calm
    stretches between the upsets must also agree in their levels."""
    if not 0 < gross.mean() < MOST_GROSS:
        return np.zeros(len(z), np.bool_)
    faulty = np.convolve(gross, np.ones(LINGER + 3 * SETTLING))[LINGER:][: len(z)] > 0
    stretches = np.cumsum(np.diff(faulty, prepend=False))
    bound = z.shape[1] + LARGEST**2 + LARGEST * np.sqrt(z.shape[1])
    for stretch in np.unique(stretches[~faulty]):
        own = stretches == stretch
        if own.mean() < MOST_GROSS and len(rest := z[~own & ~faulty]) >= FEWEST + own.sum():
            away = z[own] - rest.mean(axis=0)
            white = away @ _whitening(rest - rest.mean(axis=0)).T
            faulty[own] = np.median((white**2).sum(axis=1)) > bound
    return faulty


def threshold(scores: Floats, false_alarms: float) -> float:
    """What that share of healthy rows exceeds, with those that linger after them.

    A short record cannot show a small share, so the normal distribution sets a floor.
    """
    lingering = np.lib.stride_tricks.sliding_window_view(scores, 1 + LINGER).max(axis=1)
    seen = float(np.quantile(lingering, 1 - false_alarms, method="higher"))
    return max(seen, NormalDist().inv_cdf(1 - false_alarms / (2 * LINGER * SYMPTOMS)))


def _filled(rows: Floats, restarts: Flags) -> tuple[Floats, Integers, Flags]:
    """The rows with missing values held, each signal's patience, and the rows that lost one."""
    known = ~np.isnan(rows)
    places = np.arange(len(rows))[:, None]
    if not known.any(axis=0).all():
        raise ValueError("one of its signals has no value in the healthy rows")
    heard = np.maximum.accumulate(np.where(known, places, -1))
    silences = places - heard
    patience = np.zeros(rows.shape[1], np.int64)
    for j in range(rows.shape[1]):
        if len(ended := silences[:-1, j][known[1:, j] & ~known[:-1, j]]) >= HABIT:
            patience[j] = 1.5 * np.quantile(ended, 0.9, method="lower")
    unheard = heard < np.maximum.accumulate(np.where(restarts[:, None], places, 0))
    filled = np.take_along_axis(rows, np.maximum(heard, known.argmax(axis=0)), axis=0)
    return filled, patience, (unheard | (silences > patience)).sum(axis=1) > 0


def _cross_validated(
    past: Floats, z: Floats, usable: Flags, folds: Integers, ages: Integers
) -> tuple[Floats, Floats, int]:
    """The dynamics without each fold and then with all, the errors on the folds left out, and the
    rows that those dynamics need after a gap."""
    choices = {
        depth: rows for depth, rows in LEAD_INS.items() if np.mean(ages >= rows) > 0.7 or rows == 2
    }
    usable = usable & (ages >= max(choices.values()) // 4)
    signals = z.shape[1]
    table = np.column_stack([past, z]) * usable[:, None]
    parts = np.array([table[folds == fold].T @ table[folds == fold] for fold in range(FOLDS + 1)])
    sums = parts.sum(axis=0) - parts
    best = None
    for depth, lead_in in choices.items():
        used = np.r_[: depth * signals, past.shape[1] - 1]
        dynamics = np.zeros((FOLDS + 1, signals, past.shape[1]))
        normal = sums[:, used[:, None], used] + RIDGE * len(z) * np.eye(len(used))
        dynamics[:, :, used] = np.linalg.solve(normal, sums[:, used, -signals:]).transpose(0, 2, 1)
        errors = z - np.concatenate(
            [past[folds == fold] @ dynamics[fold].T for fold in range(FOLDS)]
        )
        misfit = np.log(errors[usable].var(axis=0) + 1e-12).sum()
        if best is None or misfit < best[0] - 0.01 * signals:
            best = misfit, dynamics, errors, lead_in
    assert best
    return best[1:]


def _whitening(view: Floats) -> Floats:
    covariance = view.T @ view / len(view)
    # Signals that are copies of each other would make a symptom of their rounding.
    covariance += np.diag(1e-3 * covariance.diagonal() + 1e-8)
    return np.asarray(np.linalg.inv(np.linalg.cholesky(covariance)), np.float64)


def _whitenings(errors: Floats, z: Floats, watched: Flags) -> tuple[Floats, Floats]:
    """By view: the whitening, and the blame."""
    both = np.array([_whitening(errors) * watched, _whitening(z)])
    blames = both / (np.linalg.norm(both, axis=1, keepdims=True) + 1e-300)
    return both, np.ascontiguousarray(blames.transpose(0, 2, 1))


def _left_out(health: Health, rows: Floats, restarts: Flags, fold: Flags) -> Floats:
    places = np.flatnonzero(fold)
    run = slice(max(places[0] - 10 * SETTLING, 0), places[-1] + 1)
    symptoms, _ = symptoms_of(health, blank_memory(rows.shape[1]), rows[run], restarts[run])
    return symptoms[-len(places) :]
