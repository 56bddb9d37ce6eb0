"""Each summary beside numpy's own."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

from duhamel.estimators.core import summaries

NUMBERS = st.floats(-1e6, 1e6, allow_subnormal=False)
SIGNALS = arrays(float, st.integers(1, 40), elements=NUMBERS)
TABLES = arrays(float, st.tuples(st.integers(1, 9), st.integers(1, 9)), elements=NUMBERS)


@given(SIGNALS)
def test_the_summaries_of_a_signal(x):
    assert summaries.mean(x) == pytest.approx(x.mean())
    assert summaries.deviation(x) == pytest.approx(x.std(), abs=1e-9)
    assert summaries.extent(x) == np.ptp(x)
    assert summaries.share_of(x > 0) == pytest.approx(np.mean(x > 0))
    assert_array_equal(summaries.places_of(x > 0), np.flatnonzero(x > 0))
    assert_array_equal(summaries.differences(x), np.diff(x))
    assert_array_equal(summaries.clipped(x, 10), x.clip(-10, 10))


@given(TABLES)
def test_the_summaries_of_a_table(table):
    assert_array_equal(summaries.median(table), np.median(table, axis=0))
    assert_array_equal(summaries.moves_into(table), np.diff(table, prepend=table[:, :1]))


def test_an_unknown_value_makes_the_extent_unknown():
    assert np.isnan(summaries.extent(np.array([1.0, np.nan, 3.0])))
