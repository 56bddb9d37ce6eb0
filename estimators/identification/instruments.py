"""A second opinion on a loop, from what its set point's moves did alone.

Under feedback, a fit also learns from the moves that loads cause. That is right only as far as
the noise model is. No load moves the set point, so the fit that it supports is right regardless.
"""

import math

import numpy as np

from ..core.compiling import Floats, kernel
from .analysis import Analysis
from .matching import whitened_alike
from .rivals import Rival
from .structures.layout import VALVE, WIDTH

STAGES = 12  # Lags in a row, whose outputs are the instruments.
STAGES_IN_A_RESPONSE = 3  # So they cover four time scales.
DISAGREES = 18.0  # Chi-squared. With the four parameters of a path, chance passes it once in 800.


def by_the_setpoint(analysis: Analysis, setpoint: Floats) -> Rival | None:
    """The one channel by instrumental variables, if there is cause to doubt the fit."""
    data, (channel,) = analysis.data, analysis.model.channels
    stages = np.empty((STAGES, data.samples))
    stages[0] = whitened_alike(setpoint - setpoint[0], analysis.model.noise, data)
    _pass_on(stages, np.exp(-STAGES_IN_A_RESPONSE / channel.time_scale))
    instruments = stages if data.samples == len(data.places) else stages[:, data.places]

    of_paths = analysis.model.free < VALVE
    derivatives = analysis.derivatives[of_paths]
    products = instruments @ instruments.T
    products += np.diag(1e-9 * products.diagonal() + 1e-20)
    shared = instruments @ derivatives.T
    weights = np.linalg.solve(products, shared).T / analysis.variance
    information = weights @ shared + np.diag(analysis.precision[of_paths])
    step = -np.linalg.solve(information, weights @ (instruments @ analysis.errors))

    steps = np.zeros(WIDTH)
    steps[analysis.model.free[of_paths]] = step
    if analysis.is_coloured:  # The noise model is wrong, so only the set point's word counts.
        return Rival(channel.moved(steps), handicap=-math.inf)
    change = (step @ weights) @ instruments
    if step @ information @ step > DISAGREES * analysis.dispersion(change):
        return Rival(channel.moved(steps), handicap=0)
    return None


@kernel
def _pass_on(stages: Floats, pole: float) -> None:
    """Each stage after the first becomes the one before, through a lag."""
    for stage in range(1, len(stages)):
        stages[stage, 0] = 0.0
    for t in range(1, stages.shape[1]):
        for stage in range(1, len(stages)):
            value = pole * stages[stage, t - 1] + (1 - pole) * stages[stage - 1, t - 1]
            stages[stage, t] = value + 1e-100  # Subnormals are slow.
