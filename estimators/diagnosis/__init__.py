"""Tells a plant's technical state.

`Monitor` knows only health, and notices any departure from it. `States` learns named states from
labelled examples.

A row passes through responses.py, symptoms.py, norms.py and shifts.py. calibration.py learns what
they need from the healthy rows.
"""

from .monitor import Monitor
from .states import UNKNOWN, States
from .symptoms import smooth_rows

__all__ = ["UNKNOWN", "Monitor", "States", "smooth_rows"]
