"""Drives a grid as the service does. Times are seconds after EPOCH."""

import math

from duhamel.adapters.readings import UNDATED, Readings
from duhamel.daemon.config.columns import row_width
from duhamel.daemon.config.types import Input, Model, Output, Signal
from duhamel.daemon.engine.grid import Grid
from duhamel.estimators.options import method_named

SECOND, HOUR, DAY = 10**9, 3600, 86_400
EPOCH = 20_000 * DAY * SECOND
U, Y, ENABLED = range(3)


def model(period=1, hold=None, enabled=False, estimator="rls"):
    inputs, outputs = {"u": Input("u", hold=hold)}, {"y": Output("y")}
    return Model(
        round(period * SECOND),
        inputs,
        outputs,
        method_named(estimator),
        enabled=Signal("on") if enabled else None,
    )


def nanoseconds(time):
    return EPOCH + round(time * SECOND)


def readings_of(messages):
    """A message is (arrival, stamp, {signal: value}). A stamp of None is a retained value."""
    readings = Readings()
    for arrival, stamp, values in messages:
        readings.signals.extend(values)
        readings.values.extend(values.values())
        readings.stamps.extend([UNDATED if stamp is None else nanoseconds(stamp)] * len(values))
        readings.end_message(nanoseconds(arrival))
    return readings


def pairs(times):
    """The rows in which u and y are both right."""
    return [(t, t, -t) for t in times]


class Bench:
    """`rows` holds the first model's (time, *values), with None for unknown."""

    def __init__(self, *models):
        self.models = models or (model(),)
        self.grid = Grid(self.models)
        self.all_rows = [[] for _ in self.models]
        self.rows, self.restarts, self.late = self.all_rows[0], [], []

    def collect(self, batches):
        for batch in batches:
            for m, number, restart, _, late, values in zip(
                *(a.tolist() for a in batch), strict=True
            ):
                time = (number * self.models[m].period - EPOCH) // SECOND
                known = [None if math.isnan(v) else v for v in values[: row_width(self.models[m])]]
                (self.late if late else self.all_rows[m]).append((time, *known))
                if restart and m == 0:
                    self.restarts.append(time)
        return self

    def wait(self, until):
        if self.grid.deadline <= nanoseconds(until):
            self.collect(self.grid.expire(nanoseconds(until)))
        return self

    def send(self, stamp, values, at=None):
        at = stamp if at is None else at
        self.wait(at)
        return self.collect(self.grid.feed(readings_of([(at, stamp, values)]), nanoseconds(at)))

    def play(self, messages):
        for at, stamp, values in sorted(messages, key=lambda message: message[0]):
            self.send(stamp, values, at)
        return self

    def live(self, times, skew=0):
        """One message a row, in which u is the stamp and y its negative."""
        return self.play((t, t + skew, {U: t + skew, Y: -t - skew}) for t in times)

    def flush(self):
        return self.collect(self.grid.flush())

    def refused(self, m=0):
        return {reason: counts[0] for reason, counts in self.grid.refused([m]).items() if counts[0]}
