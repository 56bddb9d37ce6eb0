"""Test signals."""

import numpy as np

from .compiled import Floats

FEEDBACK = {4: 3, 5: 3, 6: 5, 7: 6, 9: 5, 10: 7}  # By the register's length.


def prbs(order: int = 7) -> Floats:
    """One period of a pseudo-random binary sequence: 2^order - 1 values, each 1 or -1."""
    if order not in FEEDBACK:
        raise ValueError(f"the order must be one of {', '.join(map(str, FEEDBACK))}")
    register, bits = [1] * order, []
    for _ in range(2**order - 1):
        bits.append(register[-1])
        register = [register[-1] ^ register[FEEDBACK[order] - 1], *register[:-1]]
    return 2.0 * np.array(bits) - 1
