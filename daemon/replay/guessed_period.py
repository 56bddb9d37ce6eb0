"""For a file that tells no time: its figures in seconds rest on a guess, so none is trusted."""

import math

from ...adapters.results import ModelReport, Standing
from ..engine.engine import Engine

CODE = "period_unknown"
REASON = (
    "The file tells no time, so its rows were taken to be 1 s apart. "
    "Say how far apart they are with --period, or name a column with --time."
)


class EngineOnGuessedPeriod(Engine):
    """A gain has no time in it, and stays trusted. A ramp's slope does not."""

    def report(self, m: int) -> ModelReport:
        report = super().report(m)
        for output in report.outputs.values():
            output.tuning = None
            for rank in output.ranking:
                rank.trusted = False
            for channel in output.inputs.values():
                if channel.trusted or (channel.gain_trusted and channel.integrating):
                    channel.trusted = False
                    channel.gain_trusted = not channel.integrating
                    channel.code = CODE
                    channel.reason = REASON
        return report

    def standing(self, m: int) -> Standing:
        standing = super().standing(m)
        for output in standing.outputs.values():
            for channel in output.channels.values():
                channel.slope = channel.dead_time = channel.time_constant = math.nan
        return standing
