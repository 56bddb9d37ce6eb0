"""Fits each signal to the history of them all, once without each part of the record."""

from typing import NamedTuple

import numpy as np

from ..core.compiling import Flags, Floats, Integers
from .loads import Loads
from .symptoms import HISTORY, blank_memory, histories

FOLDS = 10
RIDGE = 1e-7  # Only keeps the equations solvable.
LEAD_INS = {1: 2, 2: 2, 3: 20, 4: 80, HISTORY: 200}  # Rows, by how much of the history is used.


class Dynamics(NamedTuple):
    weights: Floats  # Without each fold, and then with all.
    errors: Floats  # By row, from the weights without its fold.
    watched: Flags  # By signal: its errors mean something.
    lead_in: int  # Rows after a gap, until the history can be used.


def fit_dynamics(
    loads: Loads, held: Flags, ages: Integers, folds: Integers, moved: Flags, sparse: Flags
) -> Dynamics:
    """`ages` are the rows since a gap."""
    z = loads.z
    signals = z.shape[1]
    past = np.empty((len(z), HISTORY * signals + 1))
    histories(z, ages == 0, blank_memory(signals).history, past)
    table = np.column_stack([np.nan_to_num(past), z])
    # As if each row were also off by the unseen wander, in its whole history. So a prediction
    # leans on a slow level only as far as that holds for levels which the record does not show.
    offsets = np.vstack([*[np.eye(signals)] * HISTORY, np.zeros(signals), np.eye(signals)])
    prior = offsets @ loads.wander.alone @ offsets.T + RIDGE * np.eye(len(offsets))

    lead_ins = {
        depth: rows for depth, rows in LEAD_INS.items() if np.mean(ages >= rows) > 0.7 or rows == 2
    }
    usable = loads.settled & (ages >= max(2, max(lead_ins.values()) // 4))
    sums = _sums(table, usable, folds, prior)
    best = None
    for depth, lead_in in lead_ins.items():
        # The loads are free of a moved input already. It would only add errors at its moves.
        used = np.r_[np.flatnonzero(np.tile(~moved, depth)), past.shape[1] - 1]
        weights = _solved(sums, used, signals)
        errors = _errors(table, weights, folds)
        leaning = weights[FOLDS] @ offsets[:-signals] - np.eye(signals)
        unseen = np.diagonal(leaning @ loads.wander.alone @ leaning.T)
        misfit = np.log(errors[usable].var(axis=0) + unseen + 1e-12)[~moved].sum()
        if best is None or misfit < best[0] - 0.01 * signals:
            best = misfit, used, Dynamics(weights, errors, ~moved, lead_in)
    assert best
    _, used, dynamics = best

    for j in np.flatnonzero(sparse):
        # Fitted on all rows, it would only repeat itself, and each measurement would be a surprise.
        measured = loads.settled & (ages >= dynamics.lead_in) & ~held[:, j]
        dynamics.watched[j] = measured.sum() > 4 * len(used)
        weights = _solved(_sums(table, measured, folds, prior), used, signals)
        dynamics.weights[:, j] = weights[:, j]
        last = np.maximum.accumulate(np.where(held[:, j], 0, np.arange(len(z))))
        dynamics.errors[:, j] = _errors(table, weights, folds)[last, j]
    dynamics.errors[held & ~sparse] = 0
    return dynamics


def _sums(table: Floats, usable: Flags, folds: Integers, prior: Floats) -> Floats:
    """The products of the columns: without each fold, and then with all."""
    pieces = (table[usable & (folds == fold)] for fold in range(FOLDS + 1))
    parts = np.array([piece.T @ piece for piece in pieces])
    return parts.sum(axis=0) - parts + (usable.sum() + 1) * prior


def _solved(sums: Floats, used: Integers, signals: int) -> Floats:
    weights = np.zeros((FOLDS + 1, signals, sums.shape[1] - signals))
    solution = np.linalg.solve(sums[:, used[:, None], used], sums[:, used, -signals:])
    weights[:, :, used] = solution.transpose(0, 2, 1)
    return weights


def _errors(table: Floats, weights: Floats, folds: Integers) -> Floats:
    past, z = np.hsplit(table, [weights.shape[2]])
    return z - np.concatenate([past[folds == fold] @ weights[fold].T for fold in range(FOLDS)])
