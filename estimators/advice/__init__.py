"""From a model to action: settings for its loops, what-if, goals, and searches.

retuning.py advises a loop of a plant.py, by the rule in tuning.py and the checks in margins.py.
"""

from .behaviour import Behaviour, Trial
from .feedforward import Feedforward, feedforwards
from .forms import FORMS, SECONDS, Form, Settings, settings_of
from .goal import Aim, Unsupported, recommend
from .pairing import RelativeGains, relative_gains
from .plant import Level, Loop, NoAdvice, Plant
from .retuning import Choice, Retuning, Tuning, normal_pi, retune, try_out
from .scenarios import Move, Scenario, what_if
from .searches import Search, dichotomy, golden_section, planned_steps, simplex
from .simulation import compile_simulation
from .stochastic import kiefer_wolfowitz, robbins_monro
from .surface import FEWEST, fit_surface

__all__ = [
    "FEWEST",
    "FORMS",
    "SECONDS",
    "Aim",
    "Behaviour",
    "Choice",
    "Feedforward",
    "Form",
    "Level",
    "Loop",
    "Move",
    "NoAdvice",
    "Plant",
    "RelativeGains",
    "Retuning",
    "Scenario",
    "Search",
    "Settings",
    "Trial",
    "Tuning",
    "Unsupported",
    "compile_simulation",
    "dichotomy",
    "feedforwards",
    "fit_surface",
    "golden_section",
    "kiefer_wolfowitz",
    "normal_pi",
    "planned_steps",
    "recommend",
    "relative_gains",
    "retune",
    "robbins_monro",
    "settings_of",
    "simplex",
    "try_out",
    "what_if",
]
