"""What holds for any stream."""

import random
from itertools import pairwise

from grid_bench import DAY, EPOCH, HOUR, Bench, U, Y, model, nanoseconds, pairs, readings_of
from hypothesis import given, settings
from hypothesis import strategies as st

quick = settings(derandomize=True, deadline=None, database=None, max_examples=150)
steps = st.sampled_from([0, 0, 0.1, 0.5, 1, 1, 1, 2, -1, -3, 9, 70, -70, HOUR, -HOUR, DAY])


@quick
@given(
    st.lists(st.tuples(steps, st.sets(st.integers(0, 4), min_size=1), st.booleans()), max_size=60)
)
def test_any_split_into_batches_gives_the_same_rows(script):
    batches, stamp = [[]], 0
    for value, (step, signals, cut) in enumerate(script):
        stamp += step
        batches[-1].append((value, stamp, dict.fromkeys(signals, value)))
        batches += [[]] if cut else []

    def run(batches):
        bench = Bench(model(enabled=True), model(2, hold=True))
        for batch in batches:
            bench.collect(bench.grid.feed(readings_of(batch), 0))
        return bench.flush().all_rows, bench.restarts, bench.refused(0), bench.refused(1)

    assert run(batches) == run([[message for batch in batches for message in batch]])


@quick
@given(st.integers(0, 2**32), st.floats(-0.29, 0.29), st.floats(0, 0.2), st.integers(5, 40))
def test_a_rough_stream_gives_the_rows_of_the_clean_one(seed, offset, jitter, outage):
    rng, messages, stored = random.Random(seed), [], range(outage, outage + 30)
    first = rng.choice([U, Y])
    for t in range(80):
        for s in (U, Y):
            stamp = t + offset + rng.uniform(-jitter, jitter)
            at = t + rng.uniform(0, 1.9) * (t > 0)  # Nothing tells that a row precedes the first.
            if t >= stored.stop:
                at += 5
            elif t in stored:
                at = stored.stop + 2 + 2 * (s != first) + t / 1000
            for delay in [0, rng.uniform(0, 9)][: rng.choice([1, 1, 2])]:
                messages.append((at + delay, stamp, {s: (t, -t)[s]}))
    bench = Bench().play(messages).flush()
    assert (bench.rows, bench.restarts) == (pairs(range(80)), [0])
    assert sum(bench.refused().values()) == len(messages) - 160


def members(mean):
    """Which distinct powers of two have this mean."""
    total = next(
        round(mean * n)
        for n in range(1, 41)
        if abs(mean * n - round(mean * n)) < 0.01 and round(mean * n).bit_count() == n
    )
    return [i for i in range(40) if total >> i & 1]


wild = st.integers(-(2**63) + 1, 2**63 - 1) | st.sampled_from([2**63 - 1, 2**62, -(2**62)])


@settings(quick, max_examples=300)
@given(st.lists(st.tuples(st.sampled_from([U, Y]), steps | wild, st.integers(0, 6)), max_size=40))
def test_any_stamps_are_used_once_or_counted_as_refused(script):
    bench, stamp, clock = Bench(model(hold=False)), EPOCH, 0
    for i, (signal, step, pause) in enumerate(script):
        near, clock = abs(step) <= DAY, clock + pause
        stamp += round(step * 1e9) if near else 0
        readings = readings_of([(clock, 0, {signal: 2**i})])
        readings.stamps[0] = stamp if near else step
        bench.wait(clock).collect(bench.grid.feed(readings, nanoseconds(clock)))
    rows = bench.flush().rows
    used = [i for row in rows for mean in row[1:] if mean is not None for i in members(mean)]
    assert len(set(used)) == len(used) == len(script) - sum(bench.refused().values())
    assert all(b[0] == a[0] + 1 or b[0] in bench.restarts for a, b in pairwise(rows))
    assert len(rows) <= 61 * len(script)
