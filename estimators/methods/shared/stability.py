"""Whether a polynomial 1 + p1 q + p2 q^2 + ... is a stable filter's denominator."""

from ...core.compiling import Floats, subroutine


@subroutine
def is_stable(polynomial: Floats, radius: float, work: Floats) -> bool:
    """The Schur-Cohn test, for poles within `radius`. `work` may be `polynomial` itself."""
    scale = 1.0
    for k in range(len(polynomial)):
        scale /= radius
        work[k] = polynomial[k] * scale
    for n in range(len(polynomial) - 1, -1, -1):
        reflection = work[n]
        if not abs(reflection) < 1:
            return False
        rest = 1 / (1 - reflection**2)
        for k in range((n + 1) // 2):
            low, high = work[k], work[n - 1 - k]
            work[k] = (low - reflection * high) * rest
            work[n - 1 - k] = (high - reflection * low) * rest
    return True
