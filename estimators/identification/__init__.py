"""Identifies a plant from its stored record, now and then, and judges what the data support.

record.py keeps the data, retention.py decides which, and preparation.py makes them ready for a fit.
structures/ holds the forms of a channel, and noise.py that of the loads. fitting.py fits them,
search.py finds where to start, and selection.py chooses among the extensions.py of a model.
changes.py looks for upsets and changes, feedback.py for a controller and for oscillation, and
trust.py gives the verdict, with endings.py, controller_effects.py and reasons.py.
review.py is one whole review. findings.py takes its result into knowledge.py, and
description.py reports that.
"""

from .compression import FEWEST_POINTS, corners_of, deadband_of, is_held
from .doubts import MISLEADING
from .record import OUTPUT, WRAP, Excerpt
from .response import Channel, KeyFigures

__all__ = [
    "FEWEST_POINTS",
    "MISLEADING",
    "OUTPUT",
    "WRAP",
    "Channel",
    "Excerpt",
    "KeyFigures",
    "corners_of",
    "deadband_of",
    "is_held",
]
