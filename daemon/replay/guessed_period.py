"""For a file whose times are a guess: no figure in seconds is trusted."""

import math
from collections.abc import Mapping

from ...adapters.results import ModelReport, Standing
from ..config.types import Model
from ..engine.engine import Engine

CODE = "period_unknown"


class EngineOnGuessedPeriod(Engine):
    """A gain has no time in it, and stays trusted. A ramp's slope does not."""

    def __init__(self, models: Mapping[str, Model], least_pause: int, reason: str) -> None:
        super().__init__(models, least_pause=least_pause, is_whole_record=True)
        self._reason = reason

    def report(self, m: int) -> ModelReport:
        report = super().report(m)
        for output in report.outputs.values():
            if output.tuning:
                output.tuning = None
                output.no_tuning = self._reason
            output.loop = output.loop and output.loop.without_times()
            for rank in output.ranking:
                rank.trusted = False
            for channel in output.inputs.values():
                if channel.trusted or (channel.gain_trusted and channel.integrating):
                    channel.trusted = False
                    channel.gain_trusted = not channel.integrating
                    channel.code = CODE
                    channel.reason = self._reason
                elif channel.code == "too_slow":  # Settings would follow from its period.
                    channel.code = CODE
                    channel.reason = self._reason
        return report

    def standing(self, m: int) -> Standing:
        standing = super().standing(m)
        for output in standing.outputs.values():
            for channel in output.channels.values():
                channel.code = channel.code or CODE
                channel.slope = channel.dead_time = channel.time_constant = math.nan
        return standing
