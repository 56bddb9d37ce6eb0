"""A channel's model: what fitting, search and trust may ask of it. Times are in samples.

One path suits most plants. A second one beside it gives a slow tail, a resonance, an echo or an
inverse response of any size, also on an integrator.
"""

import math
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache

import numpy as np

from ...core.compiling import Flags, Floats, Integers, kernel
from ..response import KeyFigures, Rational, TransferFunction, first_order_fit, summed, with_pade
from . import curve as curves
from .curve import Curve
from .derivatives import Inputs, subtract_response
from .layout import CURVE, PATH_WIDTH, VALVE, WIDTH, Prior, Setting
from .paths import (
    CODE,
    DELAY,
    GAIN,
    INTEGRATING,
    LOG_LAG,
    SETTLING_PENALTY,
    Integrating,
    Path,
    add_step_response,
    path_prior,
    unpack_path,
)
from .valve import PLAY, SLEW, Valve

NO_DEAD_TIME = 1e-3  # Of the lag. A shorter one needs no approximation.
# What is added to the deviance, so that a richer model must earn its place. A parameter costs
# the logarithm of a full record's length, as in Schwarz's criterion.
PARAMETER_PENALTY = 9.0
SECOND_PATH_PENALTY = 3 * PARAMETER_PENALTY  # Its gain and its two times. A prior holds its shape.
QUICKEST_PATH = 4.0  # Samples.
OFTEN = 0.05  # Of the samples. A valve is sized to keep up with all but the large moves.
SMALL_PATH = 0.25  # Of the other. Those that noise gave were up to a ninth.
STEEPEST = 4.0  # Rate. The gain then varies 3,000-fold, where a valve's varies 50-fold.
CURVE_PRECISION = 0.25  # Of a rate or a step. A rate of 2 is a valve's whole travel.
OUTERMOST_KNEE = 0.9  # Beyond, too few moves would show the gain on its far side.
SERIES = range(CURVE + curves.SERIES, WIDTH)  # Its parameters.
IDEAL_VALVE, NO_CURVE = Valve(), Curve()
GROWS, LATER, LONGER = range(3)  # The rows of `Structure.directions`.


class Structure:
    """One input's effect on one output. It never changes.

    A gain of exactly 0 means that the channel is left out of the model. Where there is a curve,
    the gain and the responses are those for a factor of 1: see `at`.
    """

    lag_index = LOG_LAG  # Of the first path's lag.

    def __init__(self, packed: Floats) -> None:
        self.packed = packed
        self.integrating = packed.item(CODE) == INTEGRATING  # Then `gain` is its ramp's slope.
        self.gain: float = packed[GAIN] + (0.0 if self.integrating else packed[PATH_WIDTH + GAIN])

    @classmethod
    def of(cls, *paths: Path, valve: Valve = IDEAL_VALVE, curve: Curve = NO_CURVE) -> Structure:
        """Only the first path may integrate."""
        return cls(np.zeros(WIDTH)).with_paths(*paths).with_valve(valve).with_curve(curve)

    # Its parts

    @cached_property
    def paths(self) -> list[Path]:
        first = unpack_path(self.packed[:PATH_WIDTH])
        if self.packed[PATH_WIDTH + GAIN]:
            return [first, unpack_path(self.packed[PATH_WIDTH:VALVE])]
        return [first]

    @property
    def paths_by_length(self) -> list[Path]:
        """The one whose response lasts longest comes first."""
        return sorted(self.paths, key=lambda path: (path.integrating, path.lag), reverse=True)

    @cached_property
    def valve(self) -> Valve:
        return Valve(*self.packed[VALVE:CURVE].tolist())

    @cached_property
    def curve(self) -> Curve:
        return NO_CURVE if self.is_plain else Curve.unpacked(self.packed[CURVE:])

    @cached_property
    def is_plain(self) -> bool:
        """It is one linear path."""
        return not np.count_nonzero(self.packed[PATH_WIDTH:])

    # Its times

    @cached_property
    def delay(self) -> float:
        return min([path.delay for path in self.paths])

    @cached_property
    def lag(self) -> float:
        """The sum of the time constants. Of two paths, the mean by their gains."""
        if len(self.paths) == 1 or self.integrating:
            return self.paths[0].lag
        total = sum(abs(path.gain) for path in self.paths)
        return sum(abs(path.gain) / total * path.lag for path in self.paths)

    @property
    def time_scale(self) -> float:
        return self.delay + self.lag

    @cached_property
    def settling_time(self) -> float:
        """Until a step response has settled, or is straight."""
        return max([path.settling_time for path in self.paths])

    @property
    def outruns_sampling(self) -> bool:
        """Whether it settles with time constants of less than a sample."""
        return not self.integrating and all(path.rise < 1 for path in self.paths)

    def is_plausible(self, levels: Floats) -> bool:
        """Whether a record of its input at these levels can show each of its parts.

        A valve that is too slow for ordinary moves stands for a load that the controller answers.
        Of two paths, so does one that never ends. A small one that is over at once stands for
        noise that the controller saw and the record lost.
        """
        if self.valve.slew and np.mean(np.abs(np.diff(levels)) > self.valve.slew) > OFTEN:
            return False
        if len(self.paths) == 1:
            return True
        quick, slow = sorted(self.paths, key=lambda path: path.time_scale)
        is_small = not quick.integrating and abs(quick.size) < SMALL_PATH * abs(slow.size)
        is_noise = is_small and quick.time_scale < QUICKEST_PATH
        return not is_noise and slow.time_scale < len(levels) / 4

    # Simulating

    def step_response(self, spacing: float, points: int) -> Floats:
        """Behind the valve."""
        response = np.zeros(points)
        _add_step_responses(self.packed, float(spacing), response)
        return response

    def simulate(self, inputs: Inputs, i: int, places: Integers) -> Floats:
        """The response to input `i` from rest, at the samples `places`."""
        negative = np.zeros(len(places))
        subtract_response(self.packed, inputs, i, places, negative)
        return -negative

    # Fitting

    def free_parameters(self) -> list[int]:
        """The indices of those that a fit moves. No slope leads to a sticking valve's."""
        free = [
            place * PATH_WIDTH + parameter
            for place, path in enumerate(self.paths)
            for parameter in path.free_parameters()
        ]
        if self.is_plain:
            return free
        if self.valve.play and not self.valve.jump:
            free.append(VALVE + PLAY)
        if self.valve.slew:
            free.append(VALVE + SLEW)
        if self.curve.rate:
            free.append(CURVE + curves.RATE)
        if self.curve.step:
            free += [CURVE + curves.KNEE, CURVE + curves.STEP]
        return [*free, *SERIES] if self.curve.roughness else free

    @property
    def penalty(self) -> float:
        total = sum([path.penalty for path in self.paths])
        if self.is_plain:
            return total
        if len(self.paths) > 1 and self.integrating:  # A ramp beside a lag is mostly a drift.
            total += SETTLING_PENALTY
        further = bool(self.valve.play) + 2 * bool(self.valve.jump)  # Many jumps are tried.
        further += bool(self.valve.slew) + bool(self.curve.rate) + 2 * bool(self.curve.step)
        further += bool(self.curve.roughness)  # Its prior is chosen too.
        total += self.curve.series_penalty
        return total + PARAMETER_PENALTY * further + SECOND_PATH_PENALTY * (len(self.paths) - 1)

    def prior(self, setting: Setting) -> Floats:
        """The fields of `Prior`, for signals of unit spread."""
        table = _prior(setting, self.integrating)
        if self.packed[CURVE + curves.ROUGHNESS]:
            table = table.copy()
            Prior(*table).precision[SERIES] = 1 / self.curve.usual_terms**2
        return table

    def directions(self) -> Floats:
        """How the parameters move when the whole response GROWS, comes LATER or takes LONGER."""
        directions = np.zeros((3, WIDTH))
        for place, path in enumerate(self.paths):
            directions[GROWS, place * PATH_WIDTH + GAIN] = path.gain
            directions[LATER, place * PATH_WIDTH + DELAY] = self.time_scale
            directions[LONGER, place * PATH_WIDTH + LOG_LAG] = 1
        return directions

    # Describing

    def key_figures(self, response: Floats, spacing: float) -> KeyFigures:
        """`response` is its own step response, up to `settling_time`."""
        first, *others = self.paths
        if isinstance(first, Integrating):
            start = first.ramp_start - sum(other.gain for other in others) / first.gain
            return KeyFigures(self.gain, start, 0.0, start)
        dead_time, lag = first_order_fit(response / self.gain)
        return KeyFigures(
            self.gain, spacing * dead_time, spacing * lag, spacing * (dead_time + lag)
        )

    def rational(self, period: float) -> Rational:
        """In seconds, with `period` of them to a sample."""
        return summed([path.rational(period) for path in self.paths])

    def transfer_function(self, period: float) -> TransferFunction:
        exact = self.rational(period)
        if exact.delay > NO_DEAD_TIME * self.lag * period:
            return with_pade(exact)
        return TransferFunction(list(exact.num), list(exact.den), exact)

    # Changed copies

    def at(self, level: float) -> Structure:
        """For small moves, with the signal that its curve depends on at this level."""
        if not self.curve.reach:
            return self
        (factor,) = self.curve.factors(np.array([level]))
        return self.without_curve().scaled(factor)

    def without_curve(self) -> Structure:
        return self.with_curve(NO_CURVE)

    def over(self, lowest: float, highest: float, pivot: float) -> Structure:
        """With its curve on another range, and about another pivot."""
        if lowest == highest:
            return self.at(lowest)
        curve, factor = self.curve.over(lowest, highest)
        return self.with_curve(curve._replace(pivot=pivot)).scaled(factor)

    def stretched(self, factor: float) -> Structure:
        """The same plant, on samples `factor` times shorter."""
        if factor == 1:
            return self
        valve = self.valve._replace(slew=self.valve.slew / factor)
        return self.with_paths(*(path.stretched(factor) for path in self.paths)).with_valve(valve)

    def scaled(self, factor: float) -> Structure:
        packed = self.packed.copy()
        packed[GAIN:VALVE:PATH_WIDTH] *= factor
        return Structure(packed)

    def left_out(self) -> Structure:
        return Structure(np.zeros(WIDTH)).with_paths(self.paths[0].scaled(0))

    def earlier(self, samples: float) -> Structure:
        return self.with_paths(*(p.changed({DELAY: p.delay - samples}) for p in self.paths))

    def moved(self, steps: Floats) -> Structure:
        """`steps` is by parameter."""
        return Structure(self.packed + steps)

    def with_paths(self, *paths: Path) -> Structure:
        packed = self.packed.copy()
        packed[:VALVE] = 0
        for place, path in enumerate(paths):
            packed[place * PATH_WIDTH : (place + 1) * PATH_WIDTH] = path.packed
        return Structure(packed)

    def with_valve(self, valve: Valve) -> Structure:
        return self._with(VALVE, np.array(valve))

    def with_curve(self, curve: Curve) -> Structure:
        return self._with(CURVE, curve.packed)

    def _with(self, first: int, part: Floats) -> Structure:
        packed = self.packed.copy()
        packed[first : first + len(part)] = part
        return Structure(packed)


@lru_cache(maxsize=8)  # A review fits many models to the same record.
def _prior(setting: Setting, integrating: bool) -> Floats:
    table = _prior_beyond_paths().copy()
    table[:, :PATH_WIDTH] = path_prior(setting, integrating)
    table[:, PATH_WIDTH:VALVE] = path_prior(setting, False)
    return table


@cache
def _prior_beyond_paths() -> Floats:
    table = np.zeros((len(Prior._fields), WIDTH))
    prior = Prior(*table)
    prior.lowest[:], prior.highest[:] = -math.inf, math.inf
    prior.lowest[VALVE:CURVE] = 0
    prior.lowest[CURVE + curves.RATE] = -STEEPEST
    prior.highest[CURVE + curves.RATE] = STEEPEST
    prior.lowest[CURVE + curves.KNEE] = -OUTERMOST_KNEE
    prior.highest[CURVE + curves.KNEE] = OUTERMOST_KNEE
    prior.precision[CURVE + curves.RATE : CURVE + curves.STEP + 1] = CURVE_PRECISION
    return table


def steady(precision: Floats) -> None:
    """Adds what keeps an unseen lag from swamping the others' errors. It is by parameter."""
    precision.reshape(-1, WIDTH)[:, LOG_LAG:VALVE:PATH_WIDTH] += 0.5


def unpack_all(packed: Floats) -> list[Structure]:
    """They hold `packed` itself, and no copy."""
    flat = packed.ravel()
    return [Structure(flat[first : first + WIDTH]) for first in range(0, len(flat), WIDTH)]


def pack(channels: Iterable[Structure]) -> Floats:
    return np.array([channel.packed for channel in channels])


def has_curve(packed: Floats) -> Flags:
    """For any number of models, along the last axis."""
    return packed[..., CURVE + curves.REACH] != 0


def integrates(packed: Floats) -> Flags:
    """For any number of models, along the last axis."""
    return packed[..., CODE] == INTEGRATING


@kernel
def _add_step_responses(packed: Floats, spacing: float, response: Floats) -> None:
    for first in range(0, VALVE, PATH_WIDTH):
        if packed[first + GAIN] != 0:
            add_step_response(packed[first : first + PATH_WIDTH], spacing, response)
