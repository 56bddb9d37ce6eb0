"""Tells the technical state of each row: healthy, unknown, or a state that was taught by labels.

diagnoser.py combines what health.py, changed_channels.py and labels.py find in one model's rows,
and episodes.py tells of it.
"""

from .analysis import Diagnosis, learn_health
from .episodes import fault_ended
from .states import HEALTHY, state_names

__all__ = ["HEALTHY", "Diagnosis", "fault_ended", "learn_health", "state_names"]
