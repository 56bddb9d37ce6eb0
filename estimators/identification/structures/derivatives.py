"""A packed model's response and its derivatives by each parameter, for any structure."""

from ...core.compiling import Floats, Integers, subroutine
from .catalogue import section_count, section_taps
from .sections import Taps, over_a, subtract_section, times_b
from .structure import CODE, DELAY

NUDGE = 1e-4
WORK_ROWS = len(Taps._fields)


@subroutine
def subtract_response(packed: Floats, u: Floats, places: Integers, target: Floats) -> None:
    delay = int(packed[DELAY])
    for section in range(section_count(packed)):
        subtract_section(section_taps(packed, section, delay), delay, u, places, target)


@subroutine
def differentiate(
    packed: Floats, u: Floats, places: Integers, target: Floats, work: Floats, rows: Floats
) -> None:
    """As `subtract_response`, and fills `rows`, by parameter, with the derivatives of `target`.

    By the chain rule: through each tap, whose own derivatives are taken numerically.
    """
    delay = int(packed[DELAY])
    by_b0 = work[0]
    by_b1 = work[1]
    by_b2 = work[2]
    by_a1 = work[3]
    by_a2 = work[4]
    for section in range(section_count(packed)):
        taps = section_taps(packed, section, delay)
        w1 = w2 = 0.0  # The input through 1 / A(q),
        z1 = z2 = 0.0  # and the response through it.
        k = 0
        for t in range(places[-1] + 1):
            w = over_a(taps, u[t - delay] if t >= delay else 0.0, w1, w2)
            response = times_b(taps, w, w1, w2)
            if t == places[k]:
                target[k] -= response
                by_b0[k], by_b1[k], by_b2[k] = w, w1, w2
                by_a1[k], by_a2[k] = z1, z2
                k += 1
            z1, z2 = over_a(taps, response, z1, z2), z1
            w1, w2 = w, w1
        for parameter in range(CODE):
            slopes = _slopes(packed, section, parameter)
            row = rows[parameter]
            for k in range(len(places)):
                by_poles = slopes.a1 * by_a1[k] + slopes.a2 * by_a2[k]
                by_zeros = times_b(slopes, by_b0[k], by_b1[k], by_b2[k])
                row[k] = (row[k] if section else 0.0) + by_poles - by_zeros


@subroutine
def _slopes(packed: Floats, section: int, parameter: int) -> Taps:
    value, delay = packed[parameter], int(packed[DELAY])
    packed[parameter] = value + NUDGE
    up = section_taps(packed, section, delay)
    packed[parameter] = value - NUDGE
    down = section_taps(packed, section, delay)
    packed[parameter] = value
    scale = 0.5 / NUDGE
    return Taps(
        scale * (up.b0 - down.b0),
        scale * (up.b1 - down.b1),
        scale * (up.b2 - down.b2),
        scale * (up.a1 - down.a1),
        scale * (up.a2 - down.a2),
    )
