"""The way of a row through any estimator, for many models at once."""

from .interface import Shape
from .periodic import Job, Jobs
from .pool import NO_PLANS, Change, Pool
from .screening import FAULT_CODES, HUGE

__all__ = ["FAULT_CODES", "HUGE", "NO_PLANS", "Change", "Job", "Jobs", "Pool", "Shape"]
