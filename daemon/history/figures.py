"""A model's figures as a line, which holds until the next."""

import math
from collections.abc import Iterator

import numpy as np

from ...adapters.results import ModelReport
from ...estimators.core import Floats
from ...estimators.identification import Channel
from ..config.types import Model
from .columns import TIME, figure_column
from .trace import Trace

MOVE = 0.02  # By which a figure must differ, to be worth a line. Few are known better.
SIZES = ("gain", "slope")  # A channel has one of them at a time.
FIGURES = (*SIZES, "dead_time", "time_constant")  # Each is a column, and so is its interval.
ENDS = ("", "_low", "_high")
# A figure has columns for either verdict, so that thinning can never mix them.
TRUSTED, DOUBTED = VERDICTS = ("trusted", "doubted")


def figures_of(model: Model, report: ModelReport) -> Trace | None:
    """One line. None before the first row."""
    if report.time is None:
        return None
    columns = {TIME: report.time}
    for output, own in report.outputs.items():
        for source, channel in own.inputs.items():
            for figure, verdict, value in _values(channel):
                columns[figure_column(model, output, source, figure, verdict)] = value
    return Trace.of(tuple(columns), np.array([list(columns.values())]))


def has_moved(line: Floats, earlier: Floats | None) -> bool:
    if earlier is None or earlier.shape != line.shape:
        return True
    is_near = np.abs(line - earlier) <= MOVE * np.abs(earlier)
    return not (is_near | (np.isnan(line) & np.isnan(earlier)))[1:].all()


def _values(channel: Channel) -> Iterator[tuple[str, str, float]]:
    for figure in FIGURES:
        is_trusted = channel.gain_trusted if figure in SIZES else channel.trusted
        for end in ENDS:
            value = getattr(channel, figure + end)
            value = math.nan if value is None else value
            yield figure + end, TRUSTED, value if is_trusted else math.nan
            yield figure + end, DOUBTED, math.nan if is_trusted else value
