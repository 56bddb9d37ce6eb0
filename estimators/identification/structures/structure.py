"""What fitting, search and trust may ask of a channel's model. Times are in samples.

For kernels and for saving, a model is packed into WIDTH numbers. The first two are its gain and
its dead time, and the last is its structure's code. Those between are the structure's own, and
have no unit: they are logarithms or ratios.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ...core.compiling import Floats, Integers
from ..response import KeyFigures, Rational, TransferFunction, with_pade
from .sections import Taps, subtract_section

WIDTH = 6  # Of the widest structure. Saved arrays have it too.
GAIN, DELAY, CODE = 0, 1, WIDTH - 1
OWN = slice(DELAY + 1, CODE)
NO_DEAD_TIME = 1e-3  # Of the lag. A shorter one needs no approximation.


class Prior(NamedTuple):
    """A normal distribution within bounds. Each array is by parameter."""

    mean: Floats
    precision: Floats
    lowest: Floats
    highest: Floats


class Setting(NamedTuple):
    """What a structure may know of the record that it is fitted to."""

    samples: int
    spacing: float  # Samples from one measurement to the next.
    shortest_delay: float


class Proposal(NamedTuple):
    """A start for a fit, which the search tries beside the best so far."""

    start: Structure
    margin: float = 0.0  # The deviance by which it must win.


class Watched(NamedTuple):
    """A parameter in which a change of the plant would show."""

    parameter: int
    scale: float  # What a change of it is measured against.
    is_gain: bool = False


class Ending(NamedTuple):
    """A model that begins like another, but ramps where that settles, or the other way round."""

    rival: Structure
    lag: float  # Of the one that settles. The two part ways after about this long.
    held: int | None = None  # A parameter to hold, or a fit would turn the rival into the other.


class Structure(ABC):
    """One input's effect on one output: a form of model, with values for its parameters.

    It never changes. A gain of exactly 0 means that the channel is left out of the model.
    """

    code: ClassVar[int]  # Saved state holds it, so it stays the same for good.
    section_count: ClassVar[int] = 1
    integrating: ClassVar[bool] = False  # Then `gain` is the slope of its ramp.
    gain_index: ClassVar[int] = GAIN

    def __init__(self, packed: Floats) -> None:
        self.packed = packed

    @property
    def gain(self) -> float:
        return self.packed[GAIN]

    @property
    def delay(self) -> float:
        return self.packed[DELAY]

    @property
    @abstractmethod
    def lag(self) -> float:
        """The sum of its time constants."""

    @property
    def time_scale(self) -> float:
        return self.delay + self.lag

    @property
    @abstractmethod
    def settling_time(self) -> float:
        """Until a step response has settled, or is straight."""

    @property
    @abstractmethod
    def outruns_sampling(self) -> bool:
        """Whether it settles with time constants of less than a sample."""

    # Simulating

    @abstractmethod
    def sections(self) -> list[Taps]:
        """Exact for an input that is held between samples. They follow `int(delay)` samples."""

    @abstractmethod
    def step_response(self, spacing: float, points: int) -> Floats: ...

    def simulate(self, u: Floats, places: Integers) -> Floats:
        """The response to `u` from rest, at the samples `places`."""
        negative = np.zeros(len(places))
        for taps in self.sections():
            subtract_section(taps, int(self.delay), u, places, negative)
        return -negative

    # Fitting

    @abstractmethod
    def free_parameters(self) -> list[int]:
        """The indices of those that a fit moves."""

    @property
    @abstractmethod
    def penalty(self) -> float:
        """What is added to a fit's deviance, so that a richer model must earn its place."""

    @abstractmethod
    def prior(self, setting: Setting) -> Prior:
        """For signals of unit spread."""

    @abstractmethod
    def steadying(self) -> Floats:
        """By parameter, precision that keeps an unseen one from swamping the others' errors."""

    @abstractmethod
    def watched_parameters(self) -> list[Watched]: ...

    @abstractmethod
    def other_ending(self) -> Ending: ...

    def widest_spread(self, spreads: Floats) -> float:
        """The largest of these standard errors, among the parameters that have no unit."""
        return spreads[OWN].max()

    # Describing

    @abstractmethod
    def key_figures(self, response: Floats, spacing: float) -> KeyFigures:
        """`response` is its own step response, up to `settling_time`."""

    @abstractmethod
    def rational(self, period: float) -> Rational:
        """In seconds, with `period` of them to a sample."""

    def transfer_function(self, period: float) -> TransferFunction:
        exact = self.rational(period)
        if exact.delay > NO_DEAD_TIME * self.lag * period:
            return with_pade(exact)
        return TransferFunction(list(exact.num), list(exact.den), exact)

    # Changed copies

    @abstractmethod
    def stretched(self, factor: float) -> Self:
        """The same plant, on samples `factor` times shorter. Each is the mean of its own span."""

    def scaled(self, factor: float) -> Self:
        return self._with({GAIN: self.gain * factor})

    def left_out(self) -> Self:
        return self._with({GAIN: 0.0})

    def earlier(self, samples: float) -> Self:
        return self._with({DELAY: self.delay - samples})

    def moved(self, steps: Floats) -> Self:
        """`steps` is by parameter."""
        return type(self)(self.packed + steps)

    def _with(self, values: dict[int, float]) -> Self:
        packed = self.packed.copy()
        for index, value in values.items():
            packed[index] = value
        return type(self)(packed)
