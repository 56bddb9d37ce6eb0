"""Carries a model's last error into its next predictions, as far as its errors persist.

A model of the inputs' effect alone knows nothing of the load. With white noise this does nothing.
"""

from ...core.compiling import Record, Records, inline, records

MEMORY = 100
NOTICEABLE = 0.2  # Four times what `likeness` varies by under white noise.


def allocate_biases(units: int) -> Records:
    return records(units, error=0.0, errors=0, likeness=0.0, persistence=1.0)


@inline
def update_bias(bias: Record, error: float, measured: bool) -> None:
    if not measured:
        bias.error *= bias.persistence if abs(bias.error) > 1e-100 else 0.0
        return
    # Bounded, so that the large errors of a start do not outweigh all later ones.
    size = error * error + bias.error * bias.error
    if size > 1e-200:
        bias.errors += 1
        sample = 2 * error * bias.error / size
        bias.likeness += (sample - bias.likeness) / min(bias.errors, MEMORY)
        likeness = bias.likeness if bias.likeness > NOTICEABLE else 0.0
        bias.persistence = 2 * likeness / (1 + likeness**2)  # For normal errors.
    bias.error = error
