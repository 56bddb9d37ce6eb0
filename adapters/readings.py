"""What every source hands to the engine. Times are integer nanoseconds since the epoch."""

from array import array
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

UNDATED = -(2**63)  # The stamp of a retained value: true now, but of unknown age.


@dataclass
class Readings:
    """Readings in the order of arrival, grouped into the messages that carried them.

    A value of NaN says that the source reported the signal as bad.
    """

    signals: array = field(default_factory=lambda: array("q"))
    stamps: array = field(default_factory=lambda: array("q"))
    values: array = field(default_factory=lambda: array("d"))
    ends: array = field(default_factory=lambda: array("q"))  # Of each message, in `signals`.
    arrivals: array = field(default_factory=lambda: array("q"))

    def end_message(self, arrival: int) -> None:
        self.ends.append(len(self.signals))
        self.arrivals.append(arrival)


class Step(NamedTuple):
    """All that the engine is told at one moment of its clock."""

    clock: int
    readings: Readings

    def renumbered(self, numbers: np.ndarray) -> Step:
        """With each signal under its entry in `numbers`, and without those whose entry is -1."""
        old = self.readings
        signals = numbers[np.frombuffer(old.signals, np.int64)]
        kept = signals >= 0
        if kept.all():
            return Step(self.clock, replace(old, signals=array("q", signals.tobytes())))
        ends = np.r_[0, kept.cumsum()][np.frombuffer(old.ends, np.int64)]
        readings = Readings(
            signals=array("q", signals[kept].tobytes()),
            stamps=array("q", np.asarray(old.stamps)[kept].tobytes()),
            values=array("d", np.asarray(old.values)[kept].tobytes()),
            ends=array("q", ends.tobytes()),
            arrivals=old.arrivals,
        )
        return Step(self.clock, readings)
