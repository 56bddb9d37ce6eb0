import numpy as np
import pytest

from duhamel.daemon.view.residuals import Predicted, check_residuals


@pytest.mark.parametrize("every", [1, 25])
def test_residual_checks_find_patterns_also_in_a_seldom_output(every):
    moves, noise = np.random.default_rng(0).normal(size=(2, 1200))

    def check(errors):
        measured = np.where(np.arange(1200) % every, np.nan, errors)
        found = check_residuals(
            Predicted(measured, *np.tile([[0.0], [-2], [2]], 1200)), {"u": moves.cumsum()}
        )
        return found["white"], found["echoes"]

    assert check(noise) == (True, [])
    assert not check(np.sin(np.arange(1200) / 100))[0]
    assert check(np.roll(moves, 3))[1] == ["u"]
