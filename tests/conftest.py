import gc
import os

import pytest
from hypothesis import settings

from duhamel.daemon.cli import OBJECTS_PER_COLLECTION

pytest_plugins = ["auto_bench", "bench", "browsing", "command_line"]

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")

# As the command does. Otherwise the collector takes a twentieth of each compile.
gc.set_threshold(OBJECTS_PER_COLLECTION)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since one is mostly waiting: for a broker, a clock or a compile."""
    return (os.process_cpu_count() or 1) + 1
