"""Fits each kind of regression, and runs it free over stretches that it was not fitted to.

No order and no strength of the prior suits every plant. So many are tried, and their weights are
averaged by how well they ran free. An average, unlike a choice, does not turn on rounding.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from ..core.compiling import Flags, Floats, Integers, kernel
from ..core.vectors import copy
from .regressors import (
    ARX,
    DELAYS,
    HIGHEST,
    LOWEST,
    NARX,
    RATES,
    STAGES,
    WIDTHS,
    advance,
    factor_count,
    plan_products,
    regress,
    tabulate,
    tabulate_factors,
)

FOLDS = 5
FEWEST_IN_A_ROW = 40  # Measurements with a history, for a regression on its own output.
STEEPNESS = 14  # A setting that runs free with a twentieth more squared error counts half.
# How far a regression may go beyond the output's range so far, in such ranges.
LINEAR_MARGIN, NONLINEAR_MARGIN = 0.5, 0.1

# The settings that are tried. Each spans what plants need, in steps that an average bridges.
FIR_MEMORIES = (3, 10, 30, 100, 300)  # Samples, over which the prior lets a response fade.
FIR_FIRMNESSES = (1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1)  # Of the prior, beside the data.
LOAD_POLES = (0, 0.7, 0.95)  # From one measurement to the next.
ARX_MEMORIES = (1, 4, 16)
ARX_FIRMNESSES = (1e-5, 1e-4, 1e-3, 1e-2, 0.1)
NARX_FIRMNESSES = (1e-5, 3e-4, 1e-2)
CURVATURES = (1e-2, 1e-4)  # The prior's variance for a product's weight.
FREE = 1e4  # That for the constant.


class Table(NamedTuple):
    """A record in standardised signals. Its arrays are by sample, up to `places`."""

    output: Floats  # NaN where not measured.
    own: Floats  # The measured output's chain before each sample, with lines across its gaps.
    driven: Floats  # The inputs' chains.
    starts: Flags  # Of unbroken stretches.
    folds: Integers
    places: Integers  # The samples that were measured.

    @classmethod
    def of(cls, output: Floats, inputs: Floats, starts: Flags) -> Self:
        samples = np.arange(len(output))
        places = np.flatnonzero(output == output)
        bridged = np.interp(samples, places, output[places]) if len(places) else 0.0 * samples
        before = np.where(starts, bridged, np.roll(bridged, 1))
        own = np.empty((len(output), STAGES))
        tabulate(before, starts, own)
        chains = np.empty((len(inputs), len(output), STAGES))
        for signal, chain in zip(inputs, chains, strict=True):
            tabulate(signal, starts, chain)
        earlier_measurements = np.searchsorted(places, samples)
        folds = np.minimum(earlier_measurements * FOLDS // max(len(places), 1), FOLDS - 1)
        return cls(output, own, np.hstack(list(chains)), starts, folds, places)

    @property
    def inputs(self) -> int:
        return self.driven.shape[1] // STAGES

    def factors(self) -> Floats:
        """By sample."""
        factors = np.empty((len(self.own), factor_count(self.inputs)))
        tabulate_factors(self.own, self.driven, factors)
        return factors

    def ranges(self) -> Floats:
        """Of the factors, where the output was measured."""
        factors = self.factors()[self.places]
        return np.array([factors.min(axis=0), factors.max(axis=0)])

    def with_a_history(self) -> Integers:
        """The measured samples whose output was also measured just before."""
        return self.places[DELAYS:][self.places[DELAYS:] - self.places[:-DELAYS] == DELAYS]

    @property
    def is_sparse(self) -> bool:
        return len(self.with_a_history()) < FEWEST_IN_A_ROW

    def misfit(self, run: Floats) -> float:
        """`run` is by measurement."""
        return float(np.mean((run - self.output[self.places]) ** 2)) + 1e-12


class Regression(NamedTuple):
    weights: Floats
    held_out: Floats  # By measurement, a free run of the fit that did not see it.


def fit_fir(table: Table) -> Regression:
    """The loads are whitened first, or a slow one would pass for a slow response."""
    columns = np.c_[table.driven[table.places], np.ones(len(table.places))]
    folds = table.folds[table.places]
    memories = [memory for memory in FIR_MEMORIES if 3 * memory < len(table.output)]
    fadings = [np.tile(_fading(memory), table.inputs) for memory in memories or FIR_MEMORIES[:1]]
    tried, deviances = [], []
    for pole in LOAD_POLES:
        white = _whitened(np.c_[columns, table.output[table.places]], pole)
        priors = [
            np.append(fading / (firmness * (1 - pole**2)), FREE)
            for fading, firmness in itertools.product(fadings, FIR_FIRMNESSES)
        ]
        tried += _solutions(white, folds, priors)
        if table.is_sparse:
            deviances += [one - math.log(1 - pole**2) for one in _deviances(white, priors)]
    solutions = np.array(tried)
    by_fold = [columns[folds == fold] @ solutions[:, fold].T for fold in range(FOLDS)]
    runs = np.concatenate(by_fold).T
    if table.is_sparse:  # So few errors would rank the settings by chance.
        shares = np.exp((min(deviances) - np.array(deviances)) / 2)
        shares /= shares.sum()
    else:
        shares = shares_by([table.misfit(run) for run in runs], STEEPNESS)
    weights = shares @ solutions[:, FOLDS]
    return Regression(np.r_[np.zeros(STAGES), weights], shares @ runs)


def fit_recursive(table: Table, kind: int, ranges: Floats) -> Regression | None:
    """ARX or NARX. None if its linear part is unstable."""
    rows = table.with_a_history()
    products = products_of(kind, plan_products(table.inputs))
    changes = table.output[rows] - table.own[rows, 0]  # So the prior is that the output stays.
    terms = table.factors()[rows][:, products].prod(axis=2)
    columns = np.c_[table.own[rows], table.driven[rows], np.ones(len(rows)), terms, changes]
    priors = [prior / (changes.var() + 1e-12) for prior in _priors(kind, table.inputs, products)]
    tried = np.array(list(_solutions(columns, table.folds[rows], priors)))
    tried[:, :, 0] += 1

    # Each fold begins from the measured past, as a free run does when a sensor dies.
    cut = table._replace(starts=table.starts | (np.diff(table.folds, prepend=0) > 0))
    limits = output_limits(kind, ranges)

    def held_out(weights: Floats) -> Floats:
        return run_free(cut, weights, products, ranges, limits).outputs[table.places]

    shares = shares_by([table.misfit(held_out(weights)) for weights in tried], STEEPNESS)
    weights = np.tensordot(shares, tried, 1)
    if kind == ARX and not _is_stable(weights[FOLDS, :STAGES]):
        return None
    return Regression(weights[FOLDS], held_out(weights))


def shares_by(misfits: list[float] | Floats, steepness: float) -> Floats:
    odds = (np.min(misfits) / np.asarray(misfits)) ** steepness
    return np.asarray(odds / odds.sum(), np.float64)


def products_of(kind: int, products: Integers) -> Integers:
    return products if kind == NARX else products[:0]


def output_limits(kind: int, ranges: Floats, linear_margin: float = LINEAR_MARGIN) -> Floats:
    margin = NONLINEAR_MARGIN if kind == NARX else linear_margin
    return ranges[:, 0] + margin * np.ptp(ranges[:, 0]) * np.array([-1, 1])


class Run(NamedTuple):
    outputs: Floats  # By sample.
    own: Floats  # Its chain at the end.


def run_free(
    table: Table, weights: Floats, products: Integers, ranges: Floats, limits: Floats
) -> Run:
    """`weights` are by fold. Each stretch begins from the measured output."""
    run = Run(np.empty(len(table.output)), np.empty(STAGES))
    _run_free(table, weights, products, ranges, limits, np.empty(ranges.shape[1]), run)
    return run


@kernel
def _run_free(
    table: Table,
    weights: Floats,
    products: Integers,
    ranges: Floats,
    limits: Floats,
    factors: Floats,
    run: Run,
) -> None:
    for t in range(len(run.outputs)):
        if table.starts[t]:
            copy(table.own[t], run.own)
        output = regress(
            weights[table.folds[t]], run.own, table.driven[t], products, ranges, factors
        )
        run.outputs[t] = min(max(output, limits[LOWEST]), limits[HIGHEST])
        advance(run.own, run.outputs[t])


def _priors(kind: int, inputs: int, products: Integers) -> Iterator[Floats]:
    firmnesses, curvatures = (
        (NARX_FIRMNESSES, CURVATURES) if kind == NARX else (ARX_FIRMNESSES, [0])
    )
    for memory, firmness, curvature in itertools.product(ARX_MEMORIES, firmnesses, curvatures):
        linear = np.tile(_fading(memory), 1 + inputs)
        yield np.r_[linear, FREE, np.full(len(products), curvature)] / firmness


def _fading(memory: float) -> Floats:
    """By stage, the prior's variance for its weight. They add up to about 1."""
    return np.asarray(WIDTHS / memory * np.exp(-WIDTHS.cumsum() / memory) + 1e-12, np.float64)


def _whitened(columns: Floats, pole: float) -> Floats:
    return np.vstack([columns[0] * (1 - pole**2) ** 0.5, columns[1:] - pole * columns[:-1]])


def _solutions(columns: Floats, folds: Integers, priors: list[Floats]) -> Iterator[Floats]:
    """For each prior: the weights without each fold, then with all. The target is the last column.

    A prior holds the weights' variances, and keeps its strength beside the data as they grow.
    """
    parts = [columns[folds == fold] for fold in range(FOLDS + 1)]
    products = np.array([part.T @ part for part in parts]) / len(columns)
    rest = products.sum(axis=0) - products
    for prior in priors:
        yield np.linalg.solve(rest[:, :-1, :-1] + np.diag(1 / prior), rest[:, :-1, -1:])[..., 0]


def _deviances(columns: Floats, priors: list[Floats]) -> Iterator[float]:
    """Of the marginal likelihood, for the same priors as in `_solutions`."""
    count = len(columns)
    products = columns.T @ columns / count
    for prior in priors:
        factor = np.linalg.cholesky(products + np.diag(np.append(1 / prior, 1e-12)))
        logs = 2 * np.log(factor.diagonal())
        yield float((count - 1) * logs[-1] + logs[:-1].sum() + np.log(prior).sum())


def _is_stable(own_weights: Floats) -> bool:
    transition = np.diag(1 - RATES) + np.diag(RATES[1:], -1)
    transition[0] = own_weights
    return bool(np.abs(np.linalg.eigvals(transition)).max() < 1)
