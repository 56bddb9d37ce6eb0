"""The configuration, the engine, the live service, the replay and the commands."""

import os

# Small matrices gain nothing from threads, and their sums would depend on the machine.
# numpy reads these when it is first imported.
for _variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
    os.environ[_variable] = "1"
