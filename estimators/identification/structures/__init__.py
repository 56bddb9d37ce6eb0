"""The forms that a channel's model may take. Only these files know which parameter is where.

    input -> valve.py -> curve.py -> one or two of paths.py, side by side -> output

structure.py joins them. sections.py has the difference equation that runs a path, and
derivatives.py runs and differentiates a whole channel for a fit.
"""

from .curve import OWN_INPUT, Curve
from .derivatives import Inputs
from .layout import PATHS, WIDTH, Prior, Setting
from .paths import Integrating, Path, Settling, first_order
from .structure import Structure, has_curve, integrates, pack, unpack_all
from .valve import Valve

__all__ = [
    "OWN_INPUT",
    "PATHS",
    "WIDTH",
    "Curve",
    "Inputs",
    "Integrating",
    "Path",
    "Prior",
    "Setting",
    "Settling",
    "Structure",
    "Valve",
    "first_order",
    "has_curve",
    "integrates",
    "pack",
    "unpack_all",
]
