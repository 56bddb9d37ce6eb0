"""Identifies a plant from its stored record, now and then, and judges what the data support.

review.py is one whole review, and the place to start reading.

The data     record.py keeps them, retention.py decides which, and preparation.py readies them.
The model    structures/ holds the forms of a channel, and noise.py that of the loads.
The fit      fitting.py fits, search.py finds where to start, and analysis.py examines the result.
The choice   extensions.py, curves.py and loads.py propose other models. selection.py chooses.
Changes      changes.py tells them from upsets, and splitting.py confirms them.
The verdict  trust.py gives it, from figures.py, feedback.py, instruments.py and endings.py.
Afterwards   findings.py takes the result into knowledge.py, and announcements.py tells of a change.
The report   description.py gives it, for the operating_point.py at which the plant is now.
"""

from .compression import FEWEST_POINTS, corners_of, deadband_of, is_held
from .doubts import MISLEADING
from .record import OUTPUT, WRAP, Excerpt
from .rehearsal import compile_review
from .response import Channel, KeyFigures, Rational

__all__ = [
    "FEWEST_POINTS",
    "MISLEADING",
    "OUTPUT",
    "WRAP",
    "Channel",
    "Excerpt",
    "KeyFigures",
    "Rational",
    "compile_review",
    "corners_of",
    "deadband_of",
    "is_held",
]
