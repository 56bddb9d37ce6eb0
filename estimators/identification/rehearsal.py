"""Calls each kernel of a review once, so that no live review stalls to compile."""

import numpy as np

from .analysis import Analysis
from .false_readings import sound_from
from .fitting import Fit
from .innovations import Data
from .instruments import by_the_setpoint
from .noise import PLAIN_NOISE
from .record import Excerpt
from .review import Request, blank_model, review
from .structures import Curve, Structure, first_order


def compile_review() -> None:
    """Loads or compiles them, with no estimator."""
    u = np.random.default_rng(0).normal(size=120).cumsum()
    y = np.roll(u, 2)
    samples = np.array([y, u * np.nan, u], np.float32)
    record = Excerpt(samples, np.arange(len(u), dtype=np.uint32), stride=1)
    blank = blank_model(1)
    limits = np.array([[-np.inf, np.inf]])
    review(Request(record, limits, blank.channels, blank.noise, feedthrough=False, thorough=True))

    # Only a false start, a wrong model, a loop or a curve leads to these.
    sound_from(record)
    wrong = Fit.of([Structure.of(first_order(0.1, 30, 10))], PLAIN_NOISE)
    analysis = Analysis(Data.unbroken(y, np.arange(len(u)), u[None]), wrong)
    analysis.matches(0)
    by_the_setpoint(analysis, u)
    Curve(reach=1.0).factors(u)
