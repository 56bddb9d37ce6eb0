"""The time grid: readings in any order go in, complete and evenly spaced rows come out.

intake.py judges a reading's stamp, placing.py finds its row, queues.py keeps it until release.py
lets the row go.
"""

from .grid import Grid
from .state import Rows

__all__ = ["Grid", "Rows"]
