"""What every structure must do, beside slow and obvious versions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import signal

from duhamel.estimators.identification.analysis import Analysis
from duhamel.estimators.identification.fitting import Fit, fit
from duhamel.estimators.identification.innovations import Data
from duhamel.estimators.identification.noise import WHITE_NOISE, Noise
from duhamel.estimators.identification.structures import (
    OWN_INPUT,
    Curve,
    Structure,
    Valve,
    first_order,
)
from duhamel.estimators.identification.structures.paths import resonance
from duhamel.estimators.identification.structures.running import shaped_input
from duhamel.estimators.identification.structures.sections import respond, running_sections

PLAIN = first_order(2.0, 3.4, 12.0)
RAMP = PLAIN.as_integrating()
SWING = resonance(1.0, 3.4, period=30, damping=0.2)
BEND = Curve(OWN_INPUT, centre=0.2, reach=2, rate=0.5)
WAVY = BEND._replace(roughness=1, fading=0.9, series=(0.2, 0.1, -0.1, 0.05, *[0.0] * 8))
LINEAR = {
    "plain": Structure.of(PLAIN),
    "inverse": Structure.of(PLAIN.with_other_zero()),
    "slow tail": Structure.of(PLAIN, first_order(1.0, 3.4, 60)),
    "resonant": Structure.of(PLAIN, SWING),
    "ramp": Structure.of(RAMP),
    "inverse ramp": Structure.of(RAMP.with_other_zero()),
    "sloshing ramp": Structure.of(RAMP, SWING),
}
EXAMPLES = LINEAR | {
    "echo": Structure.of(PLAIN, first_order(1.0, 31.7, 5)),
    "backlash": Structure.of(PLAIN, valve=Valve(play=0.3)),
    "stiction": Structure.of(PLAIN, valve=Valve(play=0.1, jump=0.4, slides=1)),
    "slow valve": Structure.of(PLAIN, valve=Valve(slew=0.2)),
    "curved": Structure.of(PLAIN, curve=BEND),
    "wavy": Structure.of(PLAIN, curve=WAVY),
    "split range": Structure.of(PLAIN, curve=Curve(OWN_INPUT, reach=2, knee=0.1, step=1)),
    "throughput": Structure.of(PLAIN, curve=WAVY._replace(by=1, pivot=0.5)),
}
SAMPLES = np.arange(600)
LEVELS = np.random.default_rng(0).normal(size=(2, 30)).repeat(20, axis=1) * (SAMPLES >= 20)
U = LEVELS[0]


def data_of(output, levels=LEVELS):
    return Data.unbroken(output, SAMPLES, levels).alone(0, output)


def simulated(channel, levels=LEVELS):
    return channel.simulate(data_of(U, levels).inputs, 0, SAMPLES)


def measured(channel):
    return data_of(simulated(channel) + 0.01 * np.random.default_rng(1).normal(size=len(U)))


def positions(asked, valve):
    found, direction = [asked[0]], 0
    for value in asked[1:]:
        gap = value - found[-1]
        is_sliding = valve.slides and np.sign(gap) == direction
        moves = abs(gap) > valve.play + (0 if is_sliding else valve.jump)
        direction = np.sign(gap) if moves else 0
        found.append(found[-1] + direction * min(abs(gap) - valve.play, valve.slew or np.inf))
    return np.array(found)


def drive(channel):
    """Through the valve, and then through the curve by summing its factor in small steps."""
    curve, position = channel.curve, positions(U, channel.valve)
    if curve.by == 1:
        through = (position - curve.pivot) * curve.factors(LEVELS[1])
    else:
        edges = np.linspace(-4, 4, 400_001)
        rises = np.diff(edges) * curve.factors((edges[1:] + edges[:-1]) / 2)
        through = np.interp(position, edges, np.r_[0, rises.cumsum()])
    return through - through[0]


@pytest.mark.parametrize("name", LINEAR)
def test_the_step_response_is_that_of_the_transfer_function(name):
    channel = LINEAR[name].earlier(LINEAR[name].delay)
    exact = channel.transfer_function(1.0).exact
    _, expected = signal.step((exact.num, exact.den), T=np.arange(100.0))
    assert_allclose(channel.step_response(1, 100), expected, atol=1e-6)


def test_a_second_dead_time_is_approximated():
    channel = EXAMPLES["echo"]
    exact = channel.transfer_function(1.0).exact
    _, expected = signal.step((exact.num, exact.den), T=np.arange(100.0))
    assert exact.delay == 3.4
    misses = channel.earlier(3.4).step_response(1, 100) - expected
    assert np.abs(misses).mean() < 0.03 * channel.gain


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_simulation_is_the_sum_of_the_responses_to_each_step(name):
    channel = EXAMPLES[name]
    steps = np.diff(drive(channel), prepend=0)
    expected = np.convolve(steps, channel.step_response(1, len(U)))[: len(U)]
    # A sample pairs an output with the input that was held in the row before it.
    assert_allclose(simulated(channel)[:-1], expected[1:], atol=1e-4)


@pytest.mark.parametrize("name", EXAMPLES)
def test_row_by_row_equals_a_whole_record(name):
    channel = EXAMPLES[name]
    changes = np.zeros(len(U))
    for section, path in zip(running_sections(1, 2)[0], channel.paths, strict=False):
        section.b0, section.b1, section.b2, section.a1, section.a2 = path.section()
        delayed = np.pad(LEVELS, ((0, 0), (int(path.delay), 0)))[:, : len(U)]
        for k, (own, other) in enumerate(delayed.T):
            shaped = shaped_input(channel.packed, section, own, other, True)
            changes[k] += respond(section, shaped, True)
    assert_allclose(np.cumsum(changes), simulated(channel), atol=1e-8)


@given(st.floats(0, 1), st.floats(0, 1), st.booleans(), st.floats(0, 1), st.integers(0, 1000))
def test_a_valve_moves_as_described(play, jump, slides, slew, seed):
    valve = Valve(play, jump, slides, slew)
    levels = 0.3 * np.random.default_rng(seed).normal(size=(1, len(U))).cumsum(axis=1)
    expected = simulated(LINEAR["plain"], positions(levels[0], valve)[None])
    assert_allclose(simulated(Structure.of(PLAIN, valve=valve), levels), expected, atol=1e-8)


@pytest.mark.parametrize("name", ["curved", "wavy", "split range"])
def test_a_curve_keeps_its_gains_on_another_range(name):
    channel = EXAMPLES[name]
    for level in (-0.9, 0.1, 1.4):
        moved = channel.over(-1, 1.5, pivot=0).at(level)
        assert moved.gain == pytest.approx(channel.at(level).gain, rel=0.02)


def test_a_curve_stays_within_its_gains_on_a_far_wider_range():
    channel = EXAMPLES["curved"].over(-2000, 3000, pivot=0)
    gains = channel.gain * channel.curve.factors(channel.curve.levels)
    assert 0.5 < gains.min() < gains.max() < 6


NOISES = [WHITE_NOISE, Noise(-1.2, 0.3, -0.5, 0.1), Noise(-0.8, 0, -0.3).with_cycle(40, 30)]


@pytest.mark.parametrize(
    ("name", "noise"),
    [*((name, WHITE_NOISE) for name in EXAMPLES), *(("plain", n) for n in NOISES)],
)
def test_the_derivatives_are_those_of_the_errors(name, noise):
    data = measured(EXAMPLES[name])._replace(may_start_at_rest=False)
    model = Fit.of([EXAMPLES[name]], noise)
    analysis = Analysis(data, model)
    for index, derivative in zip(model.free, analysis.derivatives, strict=True):
        step = 1e-6 * np.eye(len(model.values))[index]
        down, up = (Analysis(data, Fit(model.values + sign * step)).errors for sign in (-1, 1))
        slope = (up - down) / 2e-6
        # The level and the first state are fitted anew each time, which the derivatives leave out.
        assert np.linalg.norm(derivative - slope) < 0.15 * np.linalg.norm(slope)


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_fit_finds_the_gain_again(name):
    channel = EXAMPLES[name]
    (found,) = fit(measured(channel), Fit.of([channel.scaled(1.3)], WHITE_NOISE), 30).channels
    assert found.at(0.5).gain == pytest.approx(channel.at(0.5).gain, rel=0.03)
