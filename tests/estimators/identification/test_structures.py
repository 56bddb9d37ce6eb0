"""What every structure must do. A new one adds its examples."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal

from duhamel.estimators.identification.fitting import Fit, analyse, fit, index_of, parameters
from duhamel.estimators.identification.innovations import Data
from duhamel.estimators.identification.search import WHITE_NOISE
from duhamel.estimators.identification.structures import first_order, pack, unpack_all
from duhamel.estimators.identification.structures.catalogue import STRUCTURES
from duhamel.estimators.identification.structures.sections import respond, running_sections

PLAIN = first_order(2.0, 3.4, 12.0)
EXAMPLES = {
    "plain": PLAIN,
    "inverse": PLAIN.with_other_zero(),
    "slow tail": first_order(-1.0, 1.5, 2.0).with_slow_tail(),
    "ramp": PLAIN.as_integrating(),
    "inverse ramp": PLAIN.as_integrating().with_other_zero(),
}
SAMPLES = np.arange(600)
U = np.repeat(np.random.default_rng(0).normal(size=30), 20) * (SAMPLES >= 20)


@pytest.fixture(params=EXAMPLES)
def channel(request):
    return EXAMPLES[request.param]


def data_of(output):
    return Data(output, SAMPLES, U[None], np.array([0, len(SAMPLES)]))


def test_each_has_an_example_and_is_found_by_its_code():
    channels = list(EXAMPLES.values())
    assert set(map(type, channels)) == set(STRUCTURES)
    assert list(map(type, unpack_all(pack(channels)))) == list(map(type, channels))


def test_the_step_response_is_that_of_the_transfer_function(channel):
    exact = channel.transfer_function(1.0).exact
    _, expected = signal.step((exact.num, exact.den), T=np.arange(100.0))
    assert_allclose(channel.earlier(channel.delay).step_response(1, 100), expected, atol=1e-6)


def test_a_simulation_is_the_sum_of_the_responses_to_each_step(channel):
    expected = np.convolve(np.diff(U, prepend=0), channel.step_response(1, len(U)))[: len(U)]
    # A sample pairs an output with the input that was held in the row before it.
    assert_allclose(channel.simulate(U, SAMPLES)[:-1], expected[1:], atol=1e-8)


def test_row_by_row_equals_a_whole_record(channel):
    (sections,) = running_sections(1, channel.section_count)
    for section, taps in zip(sections, channel.sections(), strict=True):
        section.b0, section.b1, section.b2, section.a1, section.a2 = taps
    delayed = np.r_[np.zeros(int(channel.delay)), U][: len(U)]
    changes = [sum(respond(section, u, True) for section in sections) for u in delayed]
    assert_allclose(np.cumsum(changes), channel.simulate(U, SAMPLES), atol=1e-8)


def test_the_derivatives_are_those_of_the_simulation(channel):
    noise = 0.01 * np.random.default_rng(1).normal(size=len(U))
    data = data_of(channel.simulate(U, SAMPLES) + noise)
    derivatives = analyse(data, Fit(parameters([channel], WHITE_NOISE))).derivatives
    for parameter in channel.free_parameters():
        step = 1e-5 * np.eye(len(channel.packed))[parameter]
        down, up = (channel.moved(sign * step).simulate(U, SAMPLES) for sign in (-1, 1))
        slope = (down - up) / 2e-5
        assert_allclose(derivatives[index_of(0, parameter)], slope - slope.mean(), atol=1e-4)


def test_a_fit_finds_the_gain_again(channel):
    noise = 0.01 * np.random.default_rng(1).normal(size=len(U))
    data = data_of(channel.simulate(U, SAMPLES) + noise)
    (found,) = fit(data, parameters([channel.scaled(1.3)], WHITE_NOISE), 0.0, 30).channels
    assert found.gain == pytest.approx(channel.gain, rel=0.03)
