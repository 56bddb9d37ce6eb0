"""What the engine hands to every sink. NaN and None stand for an unknown figure."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Block:
    """Rows of models with equal numbers of outputs. Figures are by row and output."""

    models: NDArray[np.int64]
    times: NDArray[np.int64]
    measured: NDArray[np.float64]
    predicted: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    next: NDArray[np.float64]
    forecasts: NDArray[np.float64]  # Then by path, low and high, then by lead.
    free_since: NDArray[np.float64]  # In a row with no measurement, the time of the last. Seconds.
    rows: NDArray[np.float64]  # All of the model's signals.
    # With diagnosis: places among the model's states, or -1.
    states: NDArray[np.int64] | None = None

    @classmethod
    def joined(cls, blocks: Sequence[Block]) -> Block:
        """Of one pool."""
        parts = ([getattr(block, field.name) for block in blocks] for field in fields(cls))
        arrays: list[Any] = [None if part[0] is None else np.concatenate(part) for part in parts]
        return cls(*arrays)


class ChannelStanding(msgspec.Struct, gc=False):
    """Each figure is NaN unless it is trusted."""

    gain: float
    slope: float
    dead_time: float
    time_constant: float
    code: str | None = None  # Its doubt.

    @property
    def trusted(self) -> bool:
        """In its dynamics too."""
        return not math.isnan(self.dead_time)


class OutputStanding(msgspec.Struct):
    error: float | None
    skill: float | None
    recovery_error: float  # NaN unless the method has one.
    skipped: dict[str, int]  # Rows not learnt from, by reason. Here and below, zeros are left out.
    channels: dict[str, ChannelStanding]  # By input.
    loop: Any = None  # Its health, if it has a set point.


class SignalTrouble(msgspec.Struct):
    """Why nothing is learnt from a signal."""

    signal: str
    cause: str
    since: float | None  # By this host's clock.
    message: str  # With the remedy.


class Standing(msgspec.Struct):
    """How a model is doing. Cheap to make, unlike its report."""

    model: str
    period: float
    samples: int
    last_seen: float  # When its last reading arrived, or 0.
    refused: dict[str, int]  # Readings kept off the grid, by reason.
    outputs: dict[str, OutputStanding]
    state: str | None = None
    troubles: list[SignalTrouble] = []
    longest_rest: float = 0  # Seconds of silence that are usual, if it reports by exception.

    @property
    def known_state(self) -> str | None:
        """A fault can be seen without one of the signals, but health cannot."""
        return None if self.troubles and self.state == "healthy" else self.state

    def fed_outputs(self) -> Collection[str]:
        """Those that are sound themselves, and whose inputs are."""
        if not self.troubles:
            return self.outputs
        troubled = {trouble.signal for trouble in self.troubles}
        return [
            name
            for name, output in self.outputs.items()
            if troubled.isdisjoint([name, *output.channels])
        ]


class Stretch(msgspec.Struct):
    start: float
    end: float
    share: float


class Rank(msgspec.Struct):
    """One of several estimators on the same rows, or holding the last value."""

    estimator: str
    error: float | None
    skill: float | None
    gains: dict[str, float | None] = {}
    trusted: bool = False


class ByException(msgspec.Struct):
    """An output is sent only once it has moved by about `deadband`, or `heartbeat` has passed."""

    deadband: float
    heartbeat: float | None


class OutputReport(msgspec.Struct, omit_defaults=True):
    error: float | None
    skill: float | None
    inputs: dict[str, Any]
    taught_by: list[Stretch]
    status: dict[str, Any] = {}
    ranking: list[Rank] = []
    tuning: Any = None
    no_tuning: str | None = None  # Why a loop has none.
    valve: str | None = None  # The input that its loop moves.
    loop: Any = None
    by_exception: ByException | None = None


class Condition(msgspec.Struct):
    """The technical state in the last row."""

    state: str | None
    confidence: float | None
    since: float | None
    signals: dict[str, float]  # Those that contribute most to a departure, with their shares.
    examples: dict[str, int]
    reason: str | None  # Why there is no state.


class Advice(msgspec.Struct):
    output: str
    reason: str | None  # Why it is withheld.
    inputs: dict[str, float] | None = None
    expected: float | None = None
    expected_low: float | None = None
    expected_high: float | None = None
    distance: float | None = None
    limited_by: str | None = None


class ModelReport(msgspec.Struct, omit_defaults=True):
    model: str
    time: float | None
    estimator: str
    period: float
    samples: int
    units: dict[str, str]
    outputs: dict[str, OutputReport]
    levels: dict[str, Any] = {}  # Of the inputs and outputs.
    diagnosis: Condition | None = None
    advice: Advice | None = None
    stale_signals: list[str] = []


class Event(msgspec.Struct, omit_defaults=True):
    model: str | None  # None for the daemon's own.
    time: float
    kind: str
    message: str
    details: dict[str, Any] | None = None


def seconds(times: Any) -> Any:
    """From nanoseconds. Going by way of microseconds gives the float that prints shortest."""
    return (times // 1000) / 1e6
