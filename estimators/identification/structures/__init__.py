"""The forms that a channel's model may take. Only these files know which parameter is where.

structure.py says what every structure can do, and catalogue.py lists them. sections.py has the
difference equation that runs any of them, and derivatives.py differentiates it for a fit.
"""

from .catalogue import MOST_SECTIONS, PROPOSALS, integrates, pack, unpack, unpack_all
from .second_order import first_order
from .structure import WIDTH, Prior, Setting, Structure

__all__ = [
    "MOST_SECTIONS",
    "PROPOSALS",
    "WIDTH",
    "Prior",
    "Setting",
    "Structure",
    "first_order",
    "integrates",
    "pack",
    "unpack",
    "unpack_all",
]
