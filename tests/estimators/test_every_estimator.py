"""What every registered estimator must do, with its defaults."""

import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from known_plants import error_to_holding, lag, record, rms, steps
from numpy.testing import assert_allclose, assert_array_equal

from duhamel.estimators import ESTIMATORS, Estimator

pytestmark = pytest.mark.parametrize("name", ESTIMATORS)


def predicted(name, u, y, **options):
    return Estimator(name, **options).update(u, y).predicted[:, 0]


def in_parts(estimator, u, y, cuts):
    parts = map(estimator.update, np.split(u, cuts), np.split(y, cuts), strict=True)
    return [np.concatenate(figure) for figure in zip(*parts, strict=True)]


def assert_same(these, those):
    for this, that in zip(these, those, strict=True):
        assert_array_equal(this, that)


def test_beats_holding_the_last_value(name):
    u, y = record()
    assert error_to_holding(predicted(name, u, y), y, 500) < 0.7


def test_predicts_within_20_rows(name):
    assert np.isfinite(Estimator(name).update(*record(60)).low[19:]).all()


def test_intervals_keep_their_share_when_the_noise_grows(name):
    u, y = record(6000, noise=0.02)
    y[3000:] += 0.3 * np.random.default_rng(1).normal(size=3000)
    result = Estimator(name).update(u, y)
    inside = (result.low[:, 0] <= y) & (y <= result.high[:, 0])
    assert 0.92 < inside[500:3000].mean() < 0.98
    assert 0.92 < inside[3100:].mean() < 0.98


def test_next_is_the_following_prediction(name):
    result = Estimator(name).update(*record(200))
    assert_array_equal(result.next[20:-1], result.predicted[21:])


def test_one_by_one_equals_a_batch(name):
    u, y = record(400)
    whole = Estimator(name, horizon=3).update(u, y)
    assert_same(in_parts(Estimator(name, horizon=3), u, y, range(1, 400)), whole)


def test_restored_state_continues_identically(name):
    u, y = record()
    first, second, file = Estimator(name), Estimator(name), io.BytesIO()
    first.update(u[:777], y[:777])
    np.savez(file, **first.save())
    file.seek(0)
    second.restore(np.load(file, allow_pickle=False))
    assert_same(first.update(u[777:], y[777:]), second.update(u[777:], y[777:]))
    assert first.describe() == second.describe()


def test_state_of_another_shape_is_refused(name):
    with pytest.raises(ValueError, match="another estimator or shape"):
        Estimator(name).restore(Estimator(name, inputs=2).save())


def test_does_not_see_the_future(name):
    u, y = record(600)
    later = np.arange(600) >= 400
    plain, changed = Estimator(name).update(u, y), Estimator(name).update(u + later, y - later)
    assert_same([figure[:401] for figure in plain[:3]], [figure[:401] for figure in changed[:3]])


def test_memory_is_bounded_and_arguments_are_untouched(name):
    estimator, (u, y) = Estimator(name), record(20_000)
    before = {key: array.nbytes for key, array in estimator.save().items()}
    estimator.update(u, y)
    assert {key: array.nbytes for key, array in estimator.save().items()} == before
    assert sum(before.values()) < 200 * 1024
    assert_same((u, y), record(20_000))


def test_asking_does_not_change_learning(name):
    u, y = record(800)
    asked = Estimator(name)
    asked.update(u[:400], y[:400])
    asked.forecast(np.ones(30))
    asked.describe()
    assert_array_equal(asked.update(u[400:], y[400:]).predicted[:, 0], predicted(name, u, y)[400:])


@pytest.mark.parametrize("noise", [0.0, 0.01])
def test_a_long_idle_spell_does_not_wear_the_model_away(name, noise):
    def error_after(rows):
        rng = np.random.default_rng(3)
        busy, again = steps(rng, 1500, 4), steps(rng, 100, 4)
        u = np.r_[busy, np.full(rows, busy[-1]), busy[-1] + [1e-6, 1.1e-6], again]
        y = lag(u) + noise * rng.normal(size=len(u))
        return rms((predicted(name, u, y) - y)[-100:])

    assert error_after(30_000) < 1.2 * error_after(50) + 0.005


@pytest.mark.parametrize("bad", [np.nan, np.inf, -32768, 3.4e38, 500.0])
@pytest.mark.parametrize("column", [0, 1])
def test_one_bad_value_is_neither_learnt_nor_predicted_from(name, bad, column):
    clean, spoilt = record(), np.array(record())
    spoilt[column, 100] = bad
    errors, usual = (predicted(name, *rows) - clean[1] for rows in (spoilt, clean))
    assert np.abs(errors[100:120]).max() < 2
    assert rms(errors[300:]) < 1.15 * rms(usual[300:])


def test_units_and_offsets_do_not_matter(name):
    rng = np.random.default_rng(4)
    u = np.column_stack([steps(rng, 1500, 4), steps(rng, 1500, 6)])
    y = lag(u[:, 0]) + lag(u[:, 1], -1, 3) + 0.02 * rng.normal(size=1500)
    plain = predicted(name, u, y, inputs=2)
    scaled = predicted(name, [0.5, 1e9] + u * [1e-3, 1e6], 350 + y / 100, inputs=2)
    assert_allclose((scaled[300:] - 350) * 100, plain[300:], atol=0.1 * rms((plain - y)[300:]))


def test_an_input_that_first_moves_late_is_learnt(name):
    u, _ = record(6000)
    u[:4000] = 0
    y = lag(u) + 0.01 * np.random.default_rng(5).normal(size=6000)
    assert error_to_holding(predicted(name, u, y), y, 5000) < 0.7


def test_inputs_that_move_together_predict_well_and_are_not_trusted(name):
    u, y = record()
    estimator = Estimator(name, inputs=2)
    result = estimator.update(np.column_stack([u, 3 * u + 7]), y)
    assert error_to_holding(result.predicted, y, 500) < 0.7
    assert not any(channel.trusted or channel.gain_trusted for channel in estimator.describe()[0])


def test_a_start_in_mid_transient_does_no_harm(name):
    u, y = record(1600)
    y[100:] += 8 * np.exp(-np.arange(1500) / 5)
    assert error_to_holding(predicted(name, u[100:], y[100:]), y[100:], 700) < 0.8


def test_a_runaway_forecast_is_withheld_or_bounded(name):
    y = 1.05 ** np.arange(150)
    estimator = Estimator(name)
    estimator.update(np.random.default_rng(6).normal(size=150), y)
    assert not (np.abs(estimator.forecast(np.zeros(1000))) > 100 * y.max()).any()


def test_feedthrough_uses_the_inputs_of_the_same_row(name):
    u, _ = record(hold=2)
    y = 3 * u + 0.01 * np.random.default_rng(7).normal(size=len(u))
    assert error_to_holding(predicted(name, u, y, feedthrough=True), y, 700) < 0.7
    assert error_to_holding(predicted(name, u, y), y, 700) > 0.7


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 599), st.floats()), max_size=30), st.integers(0, 300))
def test_no_values_break_it(name, faults, cut):
    rows = np.array(record(300))
    for place, value in faults:
        rows.flat[place] = value
    whole = Estimator(name, horizon=2).update(*rows)
    assert not any(np.isinf(figure).any() for figure in whole)
    assert np.isfinite(whole.predicted[60:]).all()
    assert_same(in_parts(Estimator(name, horizon=2), *rows, [cut]), whole)


def test_a_free_run_over_another_record_leaves_it_as_it_was(name):
    estimator, (u, y) = Estimator(name), record(300, seed=1)
    estimator.update(*record(3000))
    before = estimator.save()
    assert rms(estimator.simulate(u, y[:5])[:, 0] - y) < 0.6 * y.std()
    assert_same(estimator.save().values(), before.values())


def test_what_is_trusted_is_right(name):
    for seed, noise in enumerate([0.01, 0.1, 0.5]):
        estimator = Estimator(name)
        estimator.update(*record(3000, seed, noise, hold=10, time_constant=4 + 4 * seed))
        (channel,) = estimator.describe()[0]
        assert channel.trusted != bool(channel.reason)
        assert not channel.gain_trusted or channel.gain == pytest.approx(2, rel=0.1)
        assert seed or channel.trusted or name in ("kernel", "neural")
