"""Every structure. A new one joins STRUCTURES, PROPOSALS and `section_taps`."""

from collections.abc import Iterable

import numpy as np

from ...core.compiling import Flags, Floats, inline
from . import second_order
from .second_order import sampled as sampled_second_order
from .sections import Taps
from .structure import CODE, WIDTH, Structure

STRUCTURES: tuple[type[Structure], ...] = (  # In the order of their codes.
    second_order.Settling,
    second_order.Integrating,
)
# The search tries these in turn. Each is given the best model so far, the setting, and whether the
# noise model has found a drift.
PROPOSALS = (
    second_order.propose_other_zero,
    second_order.propose_slow_tail,
    second_order.propose_other_ending,
)
SECTION_COUNTS = tuple(structure.section_count for structure in STRUCTURES)
MOST_SECTIONS = max(SECTION_COUNTS)  # Saved arrays have this many for each input.


def unpack(packed: Floats) -> Structure:
    """It holds `packed` itself, and no copy."""
    return STRUCTURES[int(packed[CODE])](packed)


def unpack_all(packed: Floats) -> list[Structure]:
    return [unpack(row) for row in packed.reshape(-1, WIDTH)]


def pack(channels: Iterable[Structure]) -> Floats:
    return np.array([channel.packed for channel in channels])


def integrates(packed: Floats) -> Flags:
    """For any number of models, along the last axis."""
    codes = [structure.code for structure in STRUCTURES if structure.integrating]
    return np.isin(packed[..., CODE], codes)


@inline
def section_count(packed: Floats) -> int:
    return SECTION_COUNTS[int(packed[CODE])]


@inline
def section_taps(packed: Floats, section: int, whole_delay: int) -> Taps:
    """`Structure.sections`, for kernels. So far, every code is one of second_order.py."""
    return sampled_second_order(packed, whole_delay)
