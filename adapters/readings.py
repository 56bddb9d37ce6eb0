"""What every source hands to the engine. Times are integer nanoseconds since the epoch."""

from array import array
from dataclasses import dataclass, field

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
