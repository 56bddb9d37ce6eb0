"""Times rivals in turns, so that a busy machine slows all of them alike."""

import time
from collections.abc import Callable

Trial = tuple[Callable[[], object], int]  # What to run, and how many samples it takes in.


def microseconds_per_sample(*trials: Trial, rounds: int = 7) -> list[float]:
    """Each one's least CPU time over the rounds. The first round also compiles."""
    best = [float("inf")] * len(trials)
    for _ in range(rounds):
        for place, (run, samples) in enumerate(trials):
            began = time.process_time()
            run()
            best[place] = min(best[place], 1e6 * (time.process_time() - began) / samples)
    return best
