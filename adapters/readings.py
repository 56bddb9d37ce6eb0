"""What every source hands to the engine. Times are integer nanoseconds since the epoch."""

from array import array
from dataclasses import dataclass, field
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

    def only(self, wanted: np.ndarray) -> Step:
        """With the readings of the signals that are flagged in `wanted`."""
        old = self.readings
        kept = wanted[np.frombuffer(old.signals, np.int64)]
        signals, stamps, values = (
            array(column.typecode, np.asarray(column)[kept].tobytes())
            for column in (old.signals, old.stamps, old.values)
        )
        ends = array("q", np.r_[0, kept.cumsum()][np.frombuffer(old.ends, np.int64)].tolist())
        return Step(self.clock, Readings(signals, stamps, values, ends, old.arrivals))
