"""Runs `auto` on a record, and checks what it says."""

import numpy as np
import pytest

from duhamel.estimators.online.interface import Shape
from duhamel.estimators.options import Auto
from duhamel.estimators.pools import make_pool


class Run:
    """One output through a pool, with the optional signals by keyword."""

    def __init__(self, u, y, feedthrough=False, limits=None, worker=None, **more):
        inputs = np.reshape(u, (len(y), -1))
        self.pool = pool = make_pool(Auto(), Shape(inputs.shape[1], 1, feedthrough), 1)
        pool.worker = worker
        for place, name in enumerate(more, inputs.shape[1] + 1):
            pool.wiring(0).columns[name] = place
        if limits:
            pool.wiring(0).limits[:] = limits
        rows = np.column_stack([inputs, y, *more.values()]).astype(float)
        self.result = pool.update(np.zeros(len(y), np.int64), rows, np.zeros(len(y), bool))
        self.predicted = self.result.predicted[:, 0]
        pool.conclude(0)
        self.channels = pool.describe(0, 1.0)[0]
        self.channel = self.channels[0]


def noisy(rng, y, size=0.02):
    return y + size * rng.normal(size=len(y))


def assert_trusted(channel, gain, dead_time, time_constant, within=0.1):
    assert (channel.trusted, channel.gain_trusted, channel.code) == (True, True, None)
    assert channel.gain == pytest.approx(gain, rel=within)
    assert channel.dead_time == pytest.approx(dead_time, abs=within * (dead_time + time_constant))
    assert channel.time_constant == pytest.approx(time_constant, rel=1.5 * within)


def assert_doubted(channel, code):
    assert (channel.trusted, channel.code) == (False, code)
    assert len(channel.reason) > 30
