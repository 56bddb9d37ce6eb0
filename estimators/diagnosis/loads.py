"""Standardises the healthy loads: what is left of the signals without their responses."""

from typing import NamedTuple

import numpy as np

from ..core.compiling import Flags, Floats
from .responses import BLIND, Responses
from .wander import Wander, unseen_wander

FREE = 10.0  # An input that people move may go so many times as far as they took it.


class Loads(NamedTuple):
    """The scale covers where a load may go, so that only what is far beyond that counts as wild."""

    z: Floats  # By row, standardised. So are the covariances.
    settled: Flags  # By row: it hardly shows what the inputs did unseen.
    centre: Floats
    scale: Floats
    seen: Floats  # The standard deviations in the record.
    freedom: Floats  # The covariance of the moves that people may yet make,
    wander: Wander  # and those of the offsets which the other signals may yet take.


def standardised(loads: Floats, responses: Responses, moved: Flags) -> Loads:
    steps = np.diff(loads, axis=0).var(axis=0) + 1e-100
    blindness = (responses.doubts[:, BLIND] / steps).max(axis=1)
    settled = blindness <= max(1, np.median(blindness))  # If few are, the better half must do.

    centre = loads[settled].mean(axis=0)
    spread = np.maximum(loads[settled].std(axis=0), 1e-9 * np.abs(centre) + 1e-100)
    z = (loads - centre) / spread
    freedom = np.diag(moved * FREE**2)
    wander = unseen_wander(z[settled] * ~moved)
    widths = np.sqrt(1 + (wander.either + freedom).diagonal())
    squares = np.outer(widths, widths)
    return Loads(
        z / widths,
        settled,
        centre,
        spread * widths,
        1 / widths,
        freedom / squares,
        Wander(wander.alone / squares, wander.either / squares),
    )
