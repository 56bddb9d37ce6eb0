"""The way of a row through any estimator, for many models at once."""

from .interface import Shape
from .periodic import Job, Jobs
from .pool import NO_PLANS, Change, Errors, Pool, TrustedFigures
from .screening import FAULT_CODES, HUGE, fault_codes

__all__ = [
    "FAULT_CODES",
    "HUGE",
    "NO_PLANS",
    "Change",
    "Errors",
    "Job",
    "Jobs",
    "Pool",
    "Shape",
    "TrustedFigures",
    "fault_codes",
]
