"""Lines in about a fifth of their bytes, rounded to what a chart could show.

The bytes are deflated. They begin with doubles: each column's step, and then each one's first value
in steps. Then comes a 32-bit code for each value, by column: 0 for none, or else 1 more than the
zigzag code of the steps since the value before. All codes' lowest bytes come first, and so on.
adapters/page/core/unpack.js reads this too.
"""

import zlib

import numpy as np

from ...estimators.core import Floats
from .thinning import TIME

STEPS_IN_A_MOVE = 100  # At least, in a usual one. So a spike does not round the rest away.
STEPS_IN_THE_RANGE = 10_000  # At least.
LONGEST_MOVE = 2**30  # Steps, to fit a code.
PRECISION = 1e-15  # Of a double.
TIME_STEP = 1e-3  # Seconds. No period is shorter.


def steps_of(columns: Floats) -> Floats:
    """For each, a power of ten to which it may be rounded. A column holds one value at least."""
    moves = np.abs(np.diff(columns))
    has_moved = moves > 0
    logs = np.log(np.where(has_moved, moves, 1)).sum(axis=1)
    usual = np.exp(logs / np.maximum(has_moved.sum(axis=1), 1))
    wanted = np.minimum(usual / STEPS_IN_A_MOVE, np.ptp(columns, axis=1) / STEPS_IN_THE_RANGE)
    return _decimal_steps(columns, wanted)


def rounded(values: Floats) -> list[float]:
    """For JSON, whose text this halves."""
    known = values[np.isfinite(values)]
    if len(known):
        values = np.round(values, -round(np.log10(steps_of(known[None])[0])))
    return values.tolist()


def pack_lines(lines: Floats) -> bytes:
    is_known = np.isfinite(lines.T)
    columns = _filled(lines.T, is_known)
    steps = steps_of(columns)
    steps[TIME] = _decimal_steps(columns[TIME, None], np.array([TIME_STEP]))[0]
    counts = np.rint(columns / steps[:, None])
    moves = np.diff(counts, prepend=counts[:, :1]).astype(np.int32)
    codes = ((moves << 1 ^ moves >> 31) + 1) * is_known
    planes = codes.astype("<u4").reshape(-1, 1).view(np.uint8).T
    return zlib.compress(np.array([steps, counts[:, 0]], "<f8").tobytes() + planes.tobytes(), 1)


def unpack_lines(packed: bytes, width: int) -> Floats:
    """Raises zlib.error or ValueError if they are damaged."""
    data = zlib.decompress(packed)
    heading = np.frombuffer(data, "<f8", 2 * width)
    steps, firsts = heading.reshape(2, width, 1)
    planes = np.frombuffer(data, np.uint8, offset=heading.nbytes).reshape(4, -1)
    codes = planes.T.copy().view("<u4").reshape(width, -1).astype(np.int64)
    zigzags = np.maximum(codes - 1, 0)
    counts = firsts + (zigzags >> 1 ^ -(zigzags & 1)).cumsum(axis=1)
    return np.where(codes > 0, counts * steps, np.nan).T


def _decimal_steps(columns: Floats, wanted: Floats) -> Floats:
    """The powers of ten below those wanted, as far as codes and doubles can hold them."""
    longest = np.abs(np.diff(columns)).max(axis=1, initial=0) / LONGEST_MOVE
    finest = np.maximum(longest, PRECISION * np.abs(columns).max(axis=1)).clip(min=1e-100)
    return 10.0 ** np.maximum(
        np.floor(np.log10(wanted.clip(min=1e-100))), np.ceil(np.log10(finest))
    )


def _filled(columns: Floats, is_known: np.ndarray) -> Floats:
    """A missing value takes the one before, or else the first."""
    places = np.where(is_known, np.arange(columns.shape[1]), is_known.argmax(axis=1)[:, None])
    filled = np.take_along_axis(columns, np.maximum.accumulate(places, axis=1), axis=1)
    filled[~is_known.any(axis=1)] = 0
    return filled
