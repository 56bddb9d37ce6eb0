"""Carries a model's last error into its next predictions, as far as its errors persist.

A model of the inputs' effect alone knows nothing of the load. With white noise this does nothing.
"""

from ...core.compiling import Record, Records, inline, records

MEMORY = 100
NOTICEABLE = 0.2  # Four times what `likeness` varies by under white noise.


def followers(units: int) -> Records:
    return records(units, error=0.0, errors=0, likeness=0.0, persistence=1.0)


@inline
def follow_error(follower: Record, error: float, measured: bool) -> None:
    if not measured:
        follower.error *= follower.persistence if abs(follower.error) > 1e-100 else 0.0
        return
    # Bounded, so that the large errors of a start do not outweigh all later ones.
    size = error * error + follower.error * follower.error
    if size > 1e-200:
        follower.errors += 1
        sample = 2 * error * follower.error / size
        follower.likeness += (sample - follower.likeness) / min(follower.errors, MEMORY)
        likeness = follower.likeness if follower.likeness > NOTICEABLE else 0.0
        follower.persistence = 2 * likeness / (1 + likeness**2)  # For normal errors.
    follower.error = error
