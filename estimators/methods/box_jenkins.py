"""Box-Jenkins: y = B u / A + C e / D. The disturbance has dynamics of its own."""

from ..online.interface import Shape
from ..options import BoxJenkins
from .shared import prediction_error


def allocate(method: BoxJenkins, units: int, shape: Shape) -> prediction_error.State:
    return prediction_error.allocate(method, units, shape, noise_through_a=False)
