"""Thinning against a slow, obvious version, and packing."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from duhamel.daemon.history.packing import pack_lines, rounded, unpack_lines
from duhamel.daemon.history.thinning import thinned
from duhamel.daemon.history.trace import Trace

VALUES = st.floats(-1e12, 1e12) | st.just(np.nan)
LINES = st.lists(st.tuples(st.integers(1, 30), VALUES, VALUES), min_size=1, max_size=80).map(
    lambda rows: np.column_stack([np.cumsum([row[0] for row in rows]), np.array(rows)[:, 1:]])
)


def by_stretch(lines, spacing):
    groups = itertools.groupby(lines, lambda line: line[0] // spacing)
    return {stretch: np.array(list(own)) for stretch, own in groups}


@given(LINES, st.sampled_from([7, 60, 500]), st.booleans())
def test_each_stretch_keeps_its_extremes_and_invents_no_value(lines, spacing, keeps_last):
    before = by_stretch(lines, spacing)
    after = by_stretch(thinned(lines, spacing, keeps_last), spacing)
    assert list(after) == list(before)
    for whole, thin in zip(before.values(), after.values(), strict=True):
        assert len(thin) <= 2 + keeps_last and (np.diff(thin[:, 0]) > 0).all()
        assert_array_equal(np.fmin.reduce(thin), np.fmin.reduce(whole))
        assert_array_equal(np.fmax.reduce(thin), np.fmax.reduce(whole))
        if keeps_last:
            assert_array_equal(thin[-1], whole[-1])
        else:
            assert (np.isfinite(thin).sum(axis=0) <= np.isfinite(whole).sum(axis=0)).all()


@given(LINES)
def test_packing_keeps_each_value_to_a_ten_thousandth_of_its_range(lines):
    unpacked = unpack_lines(pack_lines(lines), 3)
    assert_allclose(unpacked[:, 0], lines[:, 0], atol=1e-9)
    for column, own in zip(lines.T[1:], unpacked.T[1:], strict=True):
        spread = np.fmax.reduce(column) - np.fmin.reduce(column)
        assert_allclose(own, column, rtol=1e-13, atol=max(np.nan_to_num(spread) / 1e4, 1e-99))


def test_laboratory_results_that_fall_still_fall():
    results = np.full(40, np.nan)
    results[[5, 15, 25, 35]] = 90, 80, 70, 60
    assert thinned(np.column_stack([np.arange(40), results]), 20)[:, 1].tolist() == [90, 80, 70, 60]


def test_a_spike_rounds_no_noise_away():
    values = 400 + np.random.default_rng(0).normal(0, 0.05, 1000)
    values[500] = 1e5
    assert rounded(values) == pytest.approx(values, abs=1e-3)


def test_a_stray_stamp_costs_no_detail_and_a_gap_stays_a_gap():
    times = np.r_[0, 1.7e9 + np.arange(50_000), 1.7e9 + np.arange(60_000, 110_000)]
    trace = Trace.of(("time", "y"), np.column_stack([times, np.sin(times)]))
    thin = trace.within(4000).with_gaps(period=1)
    assert 1900 < len(thin.lines) <= 4002
    assert thin.times[np.isnan(thin["y"])].tolist() == [1, 1.7e9 + 50_000]
