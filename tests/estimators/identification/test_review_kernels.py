"""The small kernels of a review, each beside a slow, obvious version."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import curve_fit

from duhamel.estimators.identification import changes
from duhamel.estimators.identification.figures import _fill_timing_slopes
from duhamel.estimators.identification.noise import Noise
from duhamel.estimators.identification.oscillation import BAND, DRIFT, Bands
from duhamel.estimators.identification.response import KeyFigures


@pytest.mark.parametrize("count", [24, 101, 640])
def test_a_band_holds_its_share_of_the_power(count):
    signals = np.random.default_rng(count).normal(size=(2, count)).cumsum(axis=1)
    bands = Bands(signals, 5)
    for signal, shares, of_all in zip(signals, bands.shares, bands.shares_of_all, strict=True):
        power = np.abs(np.fft.rfft(signal - np.linspace(signal[0], signal[-1], count))[1:]) ** 2
        k = 1 + np.arange(len(power))
        within = [power[(k > c / BAND) & (k <= c * BAND + 0.5)].sum() for c in bands.cycles]
        quick = [power[k >= c // DRIFT].sum() for c in bands.cycles]
        assert_allclose(shares, np.divide(within, quick))
        assert_allclose(of_all, within / power.sum())


def test_the_times_move_with_a_response_as_a_new_fit_moves_them():
    def lag(t, dead_time, time_constant):
        return -np.expm1(-np.maximum(t - dead_time, 0) / time_constant)

    t = 2.0 * np.arange(80)
    response, rows = -3 * lag(t, 9, 20), np.zeros((3, 81))
    _fill_timing_slopes(KeyFigures(-3.0, 9.0, 20.0, 29.0), response, 2.0, rows)
    change = 1e-4 * np.random.default_rng(0).normal(size=81)
    shape = (response + change[:-1]) / (-3 + change[-1])
    moved = curve_fit(lag, t, shape, [9, 20], xtol=1e-13, ftol=1e-13)[0] - [9, 20]
    assert_allclose(rows @ change, [*moved, moved.sum()], rtol=0.01)


@pytest.mark.parametrize("lag", [1e-3, 12])
def test_the_best_step_is_that_of_a_regression_at_every_place(lag):
    noise, ages = Noise(f1=-0.8, c1=-0.3), np.arange(150)

    def whitened(values):
        noise.whiten(values)
        return values

    errors = 0.1 * np.random.default_rng(1).normal(size=len(ages))
    errors += whitened(-np.expm1(-np.maximum(ages - 99, 0) / lag))
    steps = [
        (start, whitened(-np.expm1(-np.maximum(ages - start + 1, 0) / own)))
        for start in ages
        for own in (1e-3, 12)
    ]
    strength, start = max(((step @ errors) ** 2 / (step @ step), start) for start, step in steps)
    room = np.empty((2, len(ages)))
    found = changes._best_step(errors[::-1].copy(), np.array(noise, float), np.exp(-1 / 12), room)
    assert found == (pytest.approx(strength), ages[-1] - start)
