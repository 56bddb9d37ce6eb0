"""Output error: y = B u / A + e. White noise is added to the output."""

from ..online.interface import Shape
from ..options import OutputError
from .shared import prediction_error


def allocate(method: OutputError, units: int, shape: Shape) -> prediction_error.State:
    return prediction_error.allocate(method, units, shape, noise_through_a=False)
