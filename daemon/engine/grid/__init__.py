"""The time grid: readings in any order go in, complete and evenly spaced rows come out.

stamps.py judges a reading's stamp, placing.py finds its row, queues.py keeps it until release.py
lets the row go. averaging.py times the inputs of rows that are means. uptime.py dates the stamps
that are no dates, by_exception.py finds the outputs whose silence is rest, and freshness.py the
signals that are of no use.
"""

from .freshness import CAUSES, Lapse
from .grid import Grid
from .state import Rows

__all__ = ["CAUSES", "Grid", "Lapse", "Rows"]
