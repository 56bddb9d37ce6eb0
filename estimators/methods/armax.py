"""ARMAX: A y = B u + C e. The disturbance passes through the plant's own poles."""

from ..online.interface import Shape
from ..options import Armax
from .shared import prediction_error


def allocate(method: Armax, units: int, shape: Shape) -> prediction_error.State:
    return prediction_error.allocate(method, units, shape, noise_through_a=True)
