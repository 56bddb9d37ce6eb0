"""Learns health from rows, and how far healthy rows that it has not seen stray from it."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ..compiled import Flags, Floats, Integers
from ..screening import FAULT_CODES, HUGE
from .symptoms import DYNAMICS, HISTORY, SYMPTOMS, Health, blank_memory, histories, symptoms_of

FOLDS = 10
SETTLING = 40  # Rows, for the symptoms to build up.
JUMPY = 10.0  # The kurtosis of an input that people move now and then. Its moves are no symptom.
GROSS, MOST_GROSS = 10.0, 0.3  # A stretch that scores above this was a fault, up to this share.
LEAD_INS = {1: 2, 2: 2, 3: 20, 4: 80, HISTORY: 200}  # Rows, by how much of the history is used.
LINGER = 10  # Rows for which a departure outlasts its last sign.


class Norms(NamedTuple):
    """Of the symptoms' cube roots, which are nearly normal."""

    mean: Floats
    spread: Floats

    def scores(self, symptoms: Floats) -> Floats:
        """By row and view, the worst symptom in standard deviations."""
        return ((np.cbrt(symptoms) - self.mean) / self.spread).max(axis=2)


def calibrate(rows: Floats, restarts: Flags, inputs: int) -> tuple[Health, Norms, Floats]:
    """The last result is the scores of the rows, each from a fit without its part of the record."""
    rows = _filled(rows)
    centre, scale = rows.mean(axis=0), rows.std(axis=0)
    scale = np.maximum(scale, 1e-9 * np.abs(centre) + 1e-100)
    z, past = (rows - centre) / scale, np.empty((len(rows), HISTORY * rows.shape[1] + 1))
    histories(z, restarts, blank_memory(z.shape[1]).history, past)
    ages = np.arange(len(z)) - np.maximum.accumulate(np.where(restarts, np.arange(len(z)), 0))
    usable = ages >= 2
    past, folds = np.nan_to_num(past), np.arange(len(z)) * FOLDS // len(z)

    for last in (False, True):
        dynamics, errors, lead_in = _cross_validated(past, z, usable, folds, ages)
        usable &= ages >= lead_in
        jumpy = np.mean(errors[usable] ** 4, axis=0) > JUMPY * errors[usable].var(axis=0) ** 2
        watched = ~jumpy | (np.arange(z.shape[1]) >= inputs)
        healths = [
            _health(
                centre, scale, dynamics[fold], errors[kept] * watched, z[kept], watched, lead_in
            )
            for fold in range(FOLDS + 1)
            for kept in [usable & (folds != fold)]
        ]
        symptoms = np.concatenate(
            [_left_out(healths[f], rows, restarts, folds == f) for f in range(FOLDS)]
        )
        scored = usable & (np.arange(len(z)) >= lead_in + SETTLING)
        roots = np.cbrt(symptoms[scored, DYNAMICS])
        low, middle = np.quantile(roots, [0.16, 0.5], axis=0)
        gross = (np.cbrt(symptoms[:, DYNAMICS]) > middle + GROSS * (middle - low))[:, 2:4].any(
            axis=1
        )
        if last or not 0 < gross.mean() < MOST_GROSS:
            break
        usable &= np.convolve(gross, np.ones(LINGER + 3 * SETTLING))[LINGER:][: len(z)] == 0
    roots = np.cbrt(symptoms[scored])
    norms = Norms(roots.mean(axis=0), roots.std(axis=0) + 1e-3)
    return healths[FOLDS], norms, norms.scores(symptoms[scored]).max(axis=1)


def threshold(scores: Floats, false_alarms: float) -> float:
    """What that share of healthy rows exceeds, with those that linger after them.

    A short record cannot show a small share, so the normal distribution sets a floor.
    """
    lingering = np.lib.stride_tricks.sliding_window_view(scores, 1 + LINGER).max(axis=1)
    seen = float(np.quantile(lingering, 1 - false_alarms, method="higher"))
    return max(seen, NormalDist().inv_cdf(1 - false_alarms / (2 * LINGER * SYMPTOMS)))


def _filled(rows: Floats) -> Floats:
    """A missing value holds the one before, and before the first, that one holds."""
    known = np.abs(rows) < HUGE
    codes = np.isin(rows, FAULT_CODES)
    known &= ~codes | (codes.mean(axis=0) > 0.2)
    if not known.any(axis=0).all():
        raise ValueError("one of its signals has no value in the healthy rows")
    places = np.maximum.accumulate(np.where(known, np.arange(len(rows))[:, None], 0))
    return np.take_along_axis(rows, np.maximum(places, known.argmax(axis=0)), axis=0)


def _cross_validated(
    past: Floats, z: Floats, usable: Flags, folds: Integers, ages: Integers
) -> tuple[Floats, Floats, int]:
    """The dynamics without each fold and then with all, the errors on the folds left out, and the
    rows that those dynamics need after a gap."""
    choices = {
        depth: rows for depth, rows in LEAD_INS.items() if np.mean(ages >= rows) > 0.7 or rows == 2
    }
    usable = usable & (ages >= max(choices.values()) // 4)
    signals, table = z.shape[1], np.column_stack([past, z]) * usable[:, None]
    parts = np.array([table[folds == fold].T @ table[folds == fold] for fold in range(FOLDS + 1)])
    sums, best = parts.sum(axis=0) - parts, None
    for depth, lead_in in choices.items():
        used = np.r_[: depth * signals, past.shape[1] - 1]
        dynamics = np.zeros((FOLDS + 1, signals, past.shape[1]))
        normal = sums[:, used[:, None], used] + 1e-7 * len(z) * np.eye(len(used))
        dynamics[:, :, used] = np.linalg.solve(normal, sums[:, used, -signals:]).transpose(0, 2, 1)
        errors = z - np.concatenate(
            [past[folds == fold] @ dynamics[fold].T for fold in range(FOLDS)]
        )
        misfit = np.log(errors[usable].var(axis=0) + 1e-12).sum()
        if best is None or misfit < best[0] - 0.01 * signals:
            best = misfit, dynamics, errors, lead_in
    assert best
    return best[1:]


def _health(
    centre: Floats,
    scale: Floats,
    dynamics: Floats,
    errors: Floats,
    z: Floats,
    watched: Flags,
    lead_in: int,
) -> Health:
    whitenings, blames = [], []
    for view, mask in ((errors, watched), (z, 1)):
        covariance = view.T @ view / len(view)
        # Signals that are copies of each other would make a symptom of their rounding.
        covariance += np.diag(1e-3 * covariance.diagonal() + 1e-8)
        whitenings.append(whitening := np.linalg.inv(np.linalg.cholesky(covariance)) * mask)
        blames.append((whitening / (np.linalg.norm(whitening, axis=0) + 1e-300)).T)
    return Health(
        centre,
        scale,
        dynamics,
        np.array(whitenings),
        np.ascontiguousarray(blames),
        np.array([lead_in]),
    )


def _left_out(health: Health, rows: Floats, restarts: Flags, fold: Flags) -> Floats:
    places = np.flatnonzero(fold)
    run = slice(max(places[0] - 10 * SETTLING, 0), places[-1] + 1)
    symptoms, _ = symptoms_of(health, blank_memory(rows.shape[1]), rows[run], restarts[run])
    return symptoms[-len(places) :]
