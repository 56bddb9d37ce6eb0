"""One probe's bias, and every reason to return it to zero. It does no I/O."""

import math
from collections.abc import Callable

import numpy as np

from ...adapters.stamps import SECOND
from ...estimators.core import Flags, Floats
from ...estimators.identification import Channel
from ...estimators.signals import Perturbation
from ..config.columns import place_of
from ..config.types import Model

FIRST_SCALE = 15.0  # Rows, until the plant's own time scale shows.
LOOK_EVERY = 25  # Rows.
MISSING_ROWS = 3
FROZEN, LIVELY = 30, 0.8  # Rows of one value, from an output that moved in this share of its rows.
GRACE = 2 * SECOND


class Guard:
    """Times are nanoseconds. `channels` gives the model's, by output and input, in rows.

    `fault_codes` gives the model's verdict on a row's inputs and outputs.
    """

    def __init__(
        self,
        model: Model,
        source: str,
        channels: Callable[[], list[list[Channel]]],
        fault_codes: Callable[[Floats], Flags],
    ) -> None:
        options = model.inputs[source].probe
        assert options
        self._options = options
        self._model = model
        self._channels = channels
        self._fault_codes = fault_codes
        self._input = list(model.inputs).index(source)
        self._names = [*model.inputs, *model.outputs]
        self._band = np.array([options.band[name] for name in model.outputs], float)
        self._enabled = place_of(model, "enabled")
        # By column of a controller's mode: the value that means manual, and whether it had that.
        self._modes = {
            place_of(model, f"{name}.mode"): output.mode.manual
            for name, output in model.outputs.items()
            if output.mode
        }
        self._manual = dict.fromkeys(self._modes, False)
        self._patience = 2 * model.period + GRACE
        self._missing = np.full(len(self._names), MISSING_ROWS)
        self._outputs = np.full(len(model.outputs), np.nan)  # The last that were measured.
        self._still = np.zeros(len(model.outputs))  # The rows since each moved,
        self._liveliness = np.zeros(len(model.outputs))  # and the share of rows in which it did.
        self._newest = 0
        self._reach = 0  # Of its readings, past that row's time.
        self._trouble: str | None = None  # In the newest row.
        self._signal: Perturbation | None = None
        self._scale = FIRST_SCALE
        self._rows = 0
        self._until = 0
        self.bias = 0.0
        self.reason: str | None = "no one has started it"  # Why it is off.

    def start(self, now: int, hazard: str | None = None) -> None:
        """`hazard` is a reason from elsewhere why it must not."""
        if self.reason is not None:
            refusal = hazard or self._staleness(now) or self._trouble or self._look()
            self.reason = refusal and f"it was not started: {refusal}"
            self._signal = Perturbation(self._options.shape, self._input)
            self._rows = 0
            self._until = now + self._options.longest

    def stop(self, reason: str | None) -> None:
        if reason and self.reason is None:
            self.bias = 0.0
            self.reason = reason

    def see(self, time: int, row: Floats, reach: int = 0) -> None:
        """Call `tick` after a batch's last row, which alone shows whether the data are fresh."""
        skipped = (time - self._newest) // self._model.period - 1
        if skipped > 0 and self._missing.max() + skipped >= MISSING_ROWS:
            self.stop(f"the signals were stale for {skipped} row(s)")
        self._newest = time
        self._reach = reach
        self._trouble = self._trouble_in(row)
        self.stop(self._trouble)
        self.stop(self._takeover(row))
        self._rows += 1
        if self.reason is None and self._rows % LOOK_EVERY == 0:
            self.stop(self._look())
        if self.reason is None and self._signal:
            self.bias = self._options.amplitude * min(max(self._signal.advance(self._scale), -1), 1)

    def tick(self, now: int) -> None:
        self.stop(self._staleness(now))
        # The rows count too, since the clock may be set back.
        lasted = self._rows * self._model.period
        if now >= self._until or lasted > self._options.longest + self._patience:
            self.stop("it has run for its longest duration")

    def _staleness(self, now: int) -> str | None:
        """A backlog's rows are old when they come, so they count as none."""
        if abs(now - self._newest - self._reach) > self._patience:
            return "the newest row is stale, or its stamp is off this host's clock"
        return None

    def _trouble_in(self, row: Floats) -> str | None:
        values = row[: len(self._names)]
        inputs = len(self._model.inputs)
        known = ~(np.isnan(values) | self._fault_codes(values))
        low, high = self._band.T
        # Within its band, what looks like a fault code is a measurement.
        known[inputs:] |= (low <= values[inputs:]) & (values[inputs:] <= high)
        self._missing = np.where(known, 0, self._missing + 1)
        self._follow(np.where(np.isnan(values[inputs:]), self._outputs, values[inputs:]))
        if self._enabled >= 0 and not abs(row[self._enabled]) > 0:
            return "the unit is disabled"
        if (outside := (self._outputs < low) | (self._outputs > high)).any():
            return f"{self._names[inputs + outside.argmax()]} is outside its band"
        if self._missing.max() >= MISSING_ROWS:
            return f"{self._names[self._missing.argmax()]} is stale"
        # A gateway that repeats its last value would hide an output that leaves its band.
        if (frozen := (self._still >= FROZEN) & (self._liveliness > LIVELY)).any():
            return f"{self._names[inputs + frozen.argmax()]} has frozen"
        return None

    def _follow(self, outputs: Floats) -> None:
        """A coarse sensor often repeats itself, so a still row counts only once it moves again."""
        moved = outputs != self._outputs
        fading = (1 - 1 / FROZEN) ** np.minimum(self._still, FROZEN)
        updated = fading * self._liveliness + (1 - self._liveliness) / FROZEN
        self._liveliness = np.where(moved & ~np.isnan(outputs), updated, self._liveliness)
        self._still = np.where(moved, 0, self._still + 1)
        self._outputs = outputs

    def _takeover(self, row: Floats) -> str | None:
        """A test may be run in manual. But an operator who changes the mode wants the loop."""
        before = self._manual
        self._manual = {place: bool(row[place] == manual) for place, manual in self._modes.items()}
        return "the controller's mode has changed" if self._manual != before else None

    def _look(self) -> str | None:
        """Times the signal from what is known. An output that ignores the input has no say."""
        own = [channels[self._input] for channels in self._channels()]
        known = [
            c for c in own if c.dead_time is not None and c.code != "no_response" and _is_rough(c)
        ]
        if known:
            self._scale = max((c.dead_time or 0) + (c.time_constant or FIRST_SCALE) for c in known)
        responding = [channel for channel in own if channel.code != "no_response"]
        return "the model is trusted" if responding and all(c.trusted for c in responding) else None


def _is_rough(channel: Channel) -> bool:
    """Known well enough to time a test by."""
    low, high = (
        (channel.slope_low, channel.slope_high)
        if channel.integrating
        else (channel.gain_low, channel.gain_high)
    )
    return low is not None and high is not None and math.copysign(1, low) == math.copysign(1, high)
