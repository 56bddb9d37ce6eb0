"""The way of a row through any estimator, for many models at once."""

from .interface import Shape
from .periodic import Job, Jobs
from .pool import NO_PLANS, Change, Errors, Pool, TrustedFigures
from .screening import fault_codes

__all__ = [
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
