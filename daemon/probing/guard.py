"""One probe's bias, and every reason to return it to zero. It does no I/O."""

import math
from collections.abc import Callable

import numpy as np

from ...adapters.stamps import SECOND
from ...estimators.compiled import Floats
from ...estimators.response import Channel
from ...estimators.signals import Perturbation
from ..config import Model
from ..layout import place_of

FIRST_SCALE = 15.0  # Rows, until the plant's own time scale shows.
LOOK_EVERY = 25  # Rows.
MISSING_ROWS = 3
GRACE = 2 * SECOND


class Guard:
    """Times are nanoseconds. `channels` gives the model's, by output and input, in rows."""

    def __init__(
        self, model: Model, source: str, channels: Callable[[], list[list[Channel]]]
    ) -> None:
        self._options, self._input = model.inputs[source].probe, list(model.inputs).index(source)
        assert self._options
        self._amplitude, self._longest = self._options.amplitude, self._options.longest
        self._model, self._channels, self._names = model, channels, [*model.inputs, *model.outputs]
        self._band = np.array([self._options.band[name] for name in model.outputs], float)
        self._shape, self._enabled = self._options.shape, place_of(model, "enabled")
        self._patience = 2 * model.period + GRACE
        self._missing = np.zeros(len(self._names), np.int64)
        self._newest, self._trouble = 0, None
        self._signal: Perturbation | None = None
        self._scale, self._rows, self._until = FIRST_SCALE, 0, 0
        self.bias = 0.0
        self.reason: str | None = "no one has started it"  # Why it is off.

    def start(self, now: int) -> None:
        if self.reason is not None:
            refusal = self._staleness(now) or self._trouble or self._look()
            self.reason = refusal and f"it was not started: {refusal}"
            self._signal, self._rows = Perturbation(self._shape, self._input), 0
            self._until = now + self._longest

    def stop(self, reason: str | None) -> None:
        if reason and self.reason is None:
            self.bias, self.reason = 0.0, reason

    def see(self, time: int, row: Floats, now: int) -> None:
        self._newest, self._trouble = time, self._trouble_in(row)
        self.stop(self._trouble)
        self.tick(now)
        self._rows += 1
        if self.reason is None and self._rows % LOOK_EVERY == 0:
            self.stop(self._look())
        if self.reason is None and self._signal:
            self.bias = self._amplitude * min(max(self._signal.advance(self._scale), -1), 1)

    def tick(self, now: int) -> None:
        self.stop(self._staleness(now))
        self.stop("it has run for its longest duration" if now >= self._until else None)

    def _staleness(self, now: int) -> str | None:
        """A backlog's rows are old when they come, so they count as none."""
        if abs(now - self._newest) > self._patience:
            return "the newest row is stale, or its stamp is off this host's clock"
        return None

    def _trouble_in(self, row: Floats) -> str | None:
        values, inputs = row[: len(self._names)], len(self._model.inputs)
        self._missing = np.where(np.isfinite(values), 0, self._missing + 1)
        if self._enabled >= 0 and not abs(row[self._enabled]) > 0:
            return "the unit is disabled"
        outside = (values[inputs:] < self._band[:, 0]) | (values[inputs:] > self._band[:, 1])
        if outside.any():
            return f"{self._names[inputs + outside.argmax()]} is outside its band"
        if self._missing.max() >= MISSING_ROWS:
            return f"{self._names[self._missing.argmax()]} is stale"
        return None

    def _look(self) -> str | None:
        """Times the signal from what is known. An output that ignores the input has no say."""
        own = [channels[self._input] for channels in self._channels()]
        known = [
            c for c in own if c.dead_time is not None and c.code != "no_response" and _is_rough(c)
        ]
        if known:
            self._scale = max((c.dead_time or 0) + (c.time_constant or FIRST_SCALE) for c in known)
        heeded = [channel for channel in own if channel.code != "no_response"]
        return "the model is trusted" if heeded and all(c.trusted for c in heeded) else None


def _is_rough(channel: Channel) -> bool:
    """Known well enough to time a test by."""
    low, high = (
        (channel.slope_low, channel.slope_high)
        if channel.integrating
        else (channel.gain_low, channel.gain_high)
    )
    return low is not None and high is not None and math.copysign(1, low) == math.copysign(1, high)
