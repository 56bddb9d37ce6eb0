"""Loop health: what ails a control loop, from its OP, PV and set point alone.

assessment.py is one whole assessment, and the place to start reading.

The data      windows.py keeps them, and record.py readies them.
The stretches sensor.py and operation.py find those in which the controller was not in charge.
The rest      shows the controller.py, cycles.py and their origin.py, recovery.py and harris.py.
The valve     valve_fit.py and slips.py test it, and valve_verdict.py weighs what they find.
The verdict   findings.py words it, and health.py holds it.
Over time     following.py keeps findings from flapping.
Across loops  groups.py finds those that share a cycle, and its source.
"""

from .assessment import Assessment, Rhythm, assess, assess_record, record_of
from .following import Follower, Turnover
from .groups import Group, as_member, find_groups
from .health import Context, Controller, Finding, LoopHealth, SharedCycle
from .record import LoopRecord
from .windows import Windows

__all__ = [
    "Assessment",
    "Context",
    "Controller",
    "Finding",
    "Follower",
    "Group",
    "LoopHealth",
    "LoopRecord",
    "Rhythm",
    "SharedCycle",
    "Turnover",
    "Windows",
    "as_member",
    "assess",
    "assess_record",
    "find_groups",
    "record_of",
]
