"""The way of a row through any estimator, for many models at once."""

from .interface import Shape
from .periodic import Job, Jobs
from .pool import NO_PLANS, Change, Errors, Pool, TrustedFigures, is_first_start
from .screening import ends_in_fault_code, fault_codes, is_fault_code

__all__ = [
    "NO_PLANS",
    "Change",
    "Errors",
    "Job",
    "Jobs",
    "Pool",
    "Shape",
    "TrustedFigures",
    "ends_in_fault_code",
    "fault_codes",
    "is_fault_code",
    "is_first_start",
]
