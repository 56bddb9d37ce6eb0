"""Which signals the tags of a message feed, kept for as long as a topic repeats its tags."""

import math
from array import array
from collections.abc import Mapping

from .values import Columns
from .writers import names_of

type SignalsByTag = Mapping[tuple[str, str | None], list[int]]  # By topic and tag.


class Route:
    """It serves all columns that have the same topic, names and writer."""

    def __init__(self, columns: Columns, signals: SignalsByTag) -> None:
        self.names = columns.names
        self.writer = columns.writer
        self.configured: list[tuple[str, str]] = []  # The topics and tags that signals have.
        self.signals = array("q")
        places = []
        known_as = map(names_of, columns) if columns.writer else zip(columns.names)
        for place, names in enumerate(known_as):
            for name in names:
                if fed := signals.get(key := (columns.topic, name)):
                    self.configured.append(key)
                    self.signals.fromlist(fed)
                    places += [place] * len(fed)
        self._places = None if places == list(range(len(columns))) else places

    def pick(self, values: list[float]) -> array:
        """The value of each signal. One that is infinite is a bad reading."""
        if self._places is not None:
            values = [values[place] for place in self._places]
        if not math.isfinite(sum(values)):
            values = [value if math.isfinite(value) else math.nan for value in values]
        return array("d", values)
