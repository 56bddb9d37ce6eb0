"""For kernels and for saving, a channel is packed into WIDTH numbers: its paths, its valve and
its curve. A part whose numbers are all zero is absent."""

from typing import NamedTuple

from ...core.compiling import Floats

PATHS = 2
PATH_WIDTH, VALVE_WIDTH, CURVE_WIDTH = 6, 4, 22
VALVE = PATHS * PATH_WIDTH  # Where that part begins.
CURVE = VALVE + VALVE_WIDTH
WIDTH = CURVE + CURVE_WIDTH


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
