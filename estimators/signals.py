"""Test signals."""

import numpy as np

from .core.compiling import Floats

FEEDBACK = {4: 3, 5: 3, 6: 5, 7: 6, 9: 5, 10: 7}  # By the register's length.
BIT, PULSE, HOLD = 0.8, 1.0, 4.0  # In time scales.
SINES = np.array([0.23, 0.53, 1.13, 2.41])  # Radians in a time scale, with no common period.


def prbs(order: int = 7) -> Floats:
    """One period of a pseudo-random binary sequence: 2^order - 1 values, each 1 or -1."""
    if order not in FEEDBACK:
        raise ValueError(f"the order must be one of {', '.join(map(str, FEEDBACK))}")
    register, bits = [1] * order, []
    for _ in range(2**order - 1):
        bits.append(register[-1])
        register = [register[-1] ^ register[FEEDBACK[order] - 1], *register[:-1]]
    return 2.0 * np.array(bits) - 1


class Perturbation:
    """A test signal between -1 and 1, timed row by row from the plant's time scale in rows."""

    def __init__(self, shape: str, variant: int = 0) -> None:
        """Inputs that are probed together need different variants, or they would move alike."""
        self._shape, self._bits, self._pace = shape, np.roll(prbs(), -37 * variant), 1.37**-variant
        self._scales = 0.0  # How many have passed.

    def advance(self, time_scale: float) -> float:
        at = self._scales
        self._scales += 1 / max(time_scale, 2) * (1 if self._shape == "prbs" else self._pace)
        if self._shape == "prbs":
            return float(self._bits[int(at / BIT) % len(self._bits)])
        if self._shape == "sines":
            return float(np.mean(np.sin(at * SINES + np.arange(len(SINES)) ** 2)))
        turn, within = divmod(at, HOLD)
        sign = 1.0 if turn % 2 == 0 else -1.0
        return sign if self._shape == "step" or within < PULSE else 0.0
