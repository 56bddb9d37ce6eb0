"""From a model to action: searches, the inputs that meet a goal, and controller settings."""

from .searches import Search, dichotomy, golden_section, planned_steps, simplex
from .stochastic import kiefer_wolfowitz, robbins_monro

__all__ = [
    "Search",
    "dichotomy",
    "golden_section",
    "kiefer_wolfowitz",
    "planned_steps",
    "robbins_monro",
    "simplex",
]
