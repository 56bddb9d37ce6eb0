"""Identifies a plant from its stored record, now and then, and judges what the data support.

record.py keeps the data. process.py is the model, fitting.py fits it, and search.py finds where to
start. changes.py looks for upsets and changes, loops.py for feedback and oscillation, and
trust.py gives the verdict. job.py is one whole review.
"""

from .doubts import MISLEADING
from .record import OUTPUT, WRAP, Excerpt
from .response import Channel

__all__ = ["MISLEADING", "OUTPUT", "WRAP", "Channel", "Excerpt"]
