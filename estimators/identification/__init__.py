"""Identifies a plant from its stored record, now and then, and judges what the data support.

record.py keeps the data, and retention.py decides which. structures/ holds the forms of a model,
fitting.py fits one, and search.py finds where to start. changes.py looks for upsets and changes,
feedback.py for a controller and for oscillation, and trust.py gives the verdict. review.py is one
whole review. findings.py takes its result into knowledge.py, and description.py reports that.
"""

from .doubts import MISLEADING
from .record import OUTPUT, WRAP, Excerpt
from .response import Channel, KeyFigures

__all__ = ["MISLEADING", "OUTPUT", "WRAP", "Channel", "Excerpt", "KeyFigures"]
