"""Regularised least-squares filters. Each serves several members: one for each tier of features.

The priors are pseudo-observations, which are added or taken back as the signals' scales and the
noise become known. So no unit, and no quiet start, biases them.
"""

from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats, Record, Records, inline, records, subroutine
from ..core.least_squares import triangle, update_columns
from ..core.vectors import dot, fill
from .features import Features, plan_features, variance_of

NOISE_MEMORY = 500
FEWEST_UPDATES = 20
PLAIN_TIER = 2  # Levels, and the last two changes of each signal.


class Filter(NamedTuple):
    tiers: range  # Of features. Each is a member.
    forgetting: float
    prior: float  # Its strength.
    adapting: float = 0.0  # How far each weight's prior follows what the weight has proved to be.
    evening: float = 0.0  # How far a noisy spell counts for less.
    observed: bool = False  # It regresses on the observer's estimate of the output.
    rests: bool = False  # While the plant is idle.


FILTERS = (
    Filter(range(7), forgetting=0.9999, prior=2.0, adapting=0.9, evening=0.5, rests=True),
    Filter(range(2, 6), forgetting=0.995, prior=3.0),
    Filter(range(4), forgetting=0.93, prior=3.0),
    Filter(range(2, 6), forgetting=0.9995, prior=10.0, observed=True, rests=True),  # Must be last.
)


class Plan(NamedTuple):
    features: Features
    filters: Records
    members: Records
    plain_features: int  # Members with more may rest. Each filter has one with no more.


class Bank(NamedTuple):
    weights: Floats  # All members', end to end. The next four hold all filters' likewise.
    upper: Floats
    diagonal: Floats
    ceiling: Floats
    noise: Records  # By unit and filter.
    means: Floats
    variances: Floats
    priced_at: Floats  # Each feature's variance when its priors were last set.
    status: Records
    scratch_gain: Floats
    scratch_unit_vector: Floats


def plan_bank(inputs: int) -> Plan:
    features = plan_features(inputs)
    sizes = [sorted({int(features.tiers[tier]) for tier in spec.tiers}) for spec in FILTERS]
    members = records(sum(map(len, sizes)), filter=0, size=0, start=0)
    members.filter = [f for f, own in enumerate(sizes) for _ in own]
    members["size"] = np.concatenate(sizes)
    members.start = members["size"].cumsum() - members["size"]
    settings = FILTERS[0]._asdict()
    del settings["tiers"]
    filters = records(len(FILTERS), first=0, stop=0, size=0, start=0, corner=0, **settings)
    for name in settings:
        filters[name] = [getattr(spec, name) for spec in FILTERS]
    filters.stop = np.cumsum([len(own) for own in sizes])
    filters.first = [0, *filters.stop[:-1]]
    filters["size"] = widths = np.array([own[-1] for own in sizes])
    filters.start = widths.cumsum() - widths
    filters.corner = triangle(widths).cumsum() - triangle(widths)
    return Plan(features, filters, members, int(features.tiers[PLAIN_TIER]))


def allocate_bank(plan: Plan, units: int) -> Bank:
    widths = plan.filters["size"]
    count = len(plan.features.expected)
    variances = np.zeros((units, len(plan.features.differences)))
    variances[:, 0] = 1
    return Bank(
        weights=np.zeros((units, plan.members["size"].sum())),
        upper=np.zeros((units, triangle(widths).sum())),
        diagonal=np.zeros((units, widths.sum())),
        ceiling=np.zeros((units, widths.sum())),
        noise=records((units, len(widths)), usual=0.0, recent=0.0),
        means=np.zeros_like(variances),
        variances=variances,
        priced_at=np.zeros((units, count)),
        status=records(units, updates=0, change=0.0),
        scratch_gain=np.zeros(count),
        scratch_unit_vector=np.zeros(count),
    )


@inline
def is_untrained(bank: Bank, unit: int) -> bool:
    return bank.status[unit].updates < FEWEST_UPDATES


@inline
def expected_change(weights: Floats, member: Record, x: Floats) -> float:
    """The change of the output that a member expects."""
    return dot(weights[member.start : member.start + member.size], x)


@inline
def leverage(bank: Bank, unit: int, own: Record, x: Floats, start: int, stop: int) -> float:
    """How unfamiliar features `start` to `stop` are: their share of x' P x."""
    upper, diagonal = bank.upper[unit][own.corner :], bank.diagonal[unit][own.start :]
    total = 0.0
    for j in range(start, stop):
        total += diagonal[j] * (x[j] + dot(x[:j], upper[triangle(j) :])) ** 2
    return total


@subroutine
def track_scales(plan: Plan, bank: Bank, unit: int, x: Floats, change: float) -> None:
    """Of the features in `x`."""
    status = bank.status[unit]
    means = bank.means[unit]
    variances = bank.variances[unit]
    status.updates += 1
    share = 1 / min(status.updates, 20_000)
    status.change += share * (change**2 - status.change)
    for j in range(1, min(len(means), len(x))):
        away = x[j] - means[j]
        means[j] += share * away
        variances[j] += share * ((1 - share) * away**2 - variances[j])
    priced_at = bank.priced_at[unit]
    turn = status.updates % (len(priced_at) * (1 if status.updates < 300 else 4))
    for j in range(len(x)):
        variance = variance_of(plan.features, variances, j)
        if variance > 1e-100 and (j == turn or variance > 2 * priced_at[j]):
            priced_at[j] = variance
            for f in range(len(plan.filters)):
                if j < plan.filters[f].size:
                    _set_prior(plan, bank, unit, f, j, variance / plan.features.expected[j])


@subroutine
def _set_prior(plan: Plan, bank: Bank, unit: int, f: int, j: int, firmness: float) -> None:
    own = plan.filters[f]
    noise = bank.noise[unit, f].usual
    change = bank.status[unit].change
    upper, diagonal = bank.upper[unit][own.corner :], bank.diagonal[unit][own.start :]
    ceiling = bank.ceiling[unit][own.start :]
    wanted = 1 / (own.prior * firmness * (max(noise / change, 1e-8) if 0 < noise < change else 1))
    if ceiling[j] == 0:
        diagonal[j] = ceiling[j] = wanted
        return
    doubt = diagonal[j]
    for k in range(j + 1, own.size):
        doubt += diagonal[k] * upper[triangle(k) + j] ** 2
    if own.adapting and j > 1 and noise > 0 and bank.status[unit].updates > 20:
        # A weight that has proved to be small gets a firmer prior, and a large one a looser.
        weight = bank.weights[unit, plan.members[own.stop - 1].start + j]
        wanted += own.adapting * (weight**2 / noise + doubt - wanted)
    if 0.7 * ceiling[j] < wanted < 1.5 * ceiling[j]:
        return
    precision = max(1 / wanted - 1 / ceiling[j], -0.5 / doubt)
    ceiling[j] = 1 / (1 / ceiling[j] + precision)
    x = bank.scratch_unit_vector
    x[j] = 1.0
    _update(plan, bank, unit, own, x, 0.0, 1 / precision, 1.0, j)
    x[j] = 0.0


@inline
def update_filter(
    plan: Plan, bank: Bank, unit: int, f: int, x: Floats, target: float, miss: float
) -> None:
    """`miss` is the squared error of the filter's best member. `x` may leave rich members out."""
    own, noise = plan.filters[f], bank.noise[unit, f]
    variance = 1.0
    share = max(2 / (bank.status[unit].updates + 1), 1 / NOISE_MEMORY)
    noise.usual += share * (min(miss, 4 * target**2 + noise.usual) - noise.usual)
    if noise.usual > 0:
        variance += own.evening * (min(noise.recent / noise.usual, 100) - 1)
    noise.recent += 0.15 * (miss - noise.recent)
    _update(plan, bank, unit, own, x, target, variance, own.forgetting, 0)


@subroutine
def _update(
    plan: Plan,
    bank: Bank,
    unit: int,
    own: Record,
    x: Floats,
    target: float,
    scale: float,
    forgetting: float,
    start: int,
) -> None:
    upper, diagonal = bank.upper[unit][own.corner :], bank.diagonal[unit][own.start :]
    ceiling, gain = bank.ceiling[unit][own.start :], bank.scratch_gain
    fill(gain[:start], 0.0)
    for m in range(own.first, own.stop):
        member = plan.members[m]
        if start < member.size <= len(x):
            stop, weights = member.size, bank.weights[unit][member.start :]
            scale = update_columns(
                upper, diagonal, ceiling, x, forgetting, gain, start, stop, scale
            )
            start = stop
            step = (target - dot(weights[:stop], x)) / scale
            for j in range(stop):
                weights[j] += gain[j] * step
