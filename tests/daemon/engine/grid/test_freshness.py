"""Each signal is judged by its own pace, and what ails it is named."""

import math

import pytest
from grid_bench import HOUR, Bench, U, Y, model
from msgspec.structs import replace

from duhamel.daemon.config.types import Output
from duhamel.daemon.engine.troubles import signal_troubles


def troubles(bench):
    return signal_troubles(bench.models, bench.grid.lapses()).get(0, [])


def causes(bench):
    return {trouble.signal: trouble.cause for trouble in troubles(bench)}


def stream(signal, times, value=None, skew=0):
    return [(t, t + skew, {signal: t // 5 if value is None else value}) for t in times]


@pytest.mark.parametrize(("ailing", "name"), [(U, "u"), (Y, "y")])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (None, "silent"),
        ({"value": math.nan}, "no_value"),
        ({"value": -9999}, "fault_code"),
        ({"skew": -7}, "behind"),
        ({"skew": -HOUR}, "behind"),
        ({"skew": HOUR}, "ahead"),
    ],
)
@pytest.mark.parametrize("estimator", ["rls", "auto"])
def test_an_ailing_signal_is_named_until_it_recovers(ailing, name, change, cause, estimator):
    other = U + Y - ailing
    bench = Bench(model(estimator=estimator))
    bench.play(stream(U, range(40)) + stream(Y, range(40)))
    assert causes(bench) == {}
    bench.play(
        stream(other, range(40, 70)) + (stream(ailing, range(40, 70), **change) if change else [])
    )
    assert causes(bench) == {name: cause}
    assert causes(bench.play(stream(U, range(70, 75)) + stream(Y, range(70, 75)))) == {}


def test_a_device_that_was_always_behind_is_told_by_how_much():
    (trouble,) = troubles(Bench().play(stream(U, range(40)) + stream(Y, range(40), skew=-7)))
    assert "stamps of y are 7 s behind" in trouble.message
    assert "`wait: 9s`" in trouble.message


def test_a_value_outside_the_range_and_a_repeated_reading_are_named():
    ranged = replace(model(), outputs={"y": Output("y", range=(0, 100))})
    outside = Bench(ranged).play(stream(U, range(20)) + stream(Y, range(20), 120))
    repeated = Bench().play(stream(U, range(20)) + [(t, 0, {Y: 1}) for t in range(20)])
    assert (causes(outside), causes(repeated)) == ({"y": "out_of_range"}, {"y": "same_stamp"})


def test_a_rare_output_has_its_own_pace_and_may_come_late():
    bench = Bench(model(estimator="auto"))
    bench.play(stream(U, range(900)) + stream(Y, range(100, 600, 100), skew=-45))
    assert causes(bench) == {}
    assert causes(bench.play(stream(U, range(900, 1100)))) == {"y": "silent"}


@pytest.mark.parametrize("hold", [True, None])
def test_an_input_that_reports_by_exception_may_rest_or_repeat_itself(hold):
    bench = Bench(model(hold=hold)).play(stream(U, [0, 4, 8]) + stream(Y, range(100)))
    assert causes(bench) == {}
    assert (
        causes(bench.play([(t, 8, {U: 1}) for t in range(100, 130)] + stream(Y, range(100, 130))))
        == {}
    )


def test_an_outage_does_not_become_the_usual_pace():
    times = [*range(40), *range(HOUR, HOUR + 40)]
    bench = Bench().play(stream(U, [*times, *range(HOUR + 40, HOUR + 70)]) + stream(Y, times))
    assert causes(bench) == {"y": "silent"}


def test_a_resend_is_no_trouble():
    bench = Bench().live(range(100)).play((130, t, {U: t, Y: -t}) for t in range(50, 100))
    assert causes(bench) == {}
